"""Imports, undoing, corrections and typed results in any order, against a plain model.

The model keeps a list of what happened to a sample. What holds is the last entry that is left once
the undone files are struck out.
"""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import uuid4

import pytest
from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from beltlab.lab import revising
from beltlab.lab.importing import enter_result
from beltlab.lab.models import LabResult, Sample, valid_results
from beltlab.lab.uploads import LabUpload
from beltlab.lab_reader.results import Reading, Rejected, Taken
from beltlab.streams.setups import create_stream
from tests.lab_results import use_tiny_chunks

CODES = "AB"
BELTS = ("North", "South")
STANDARD = "check-standard"
RETRACTED = None


@dataclass(frozen=True)
class Row:
    mass_g: int
    place: tuple[int, str] | None
    """The hour of sampling, and the belt."""
    is_standard: bool


@dataclass
class Entry:
    value: object
    senders: list
    """The files that said so, the first of which brought it. None stands for a person."""


@dataclass
class ModelSample:
    tests: list[list[Entry]] = field(default_factory=list)
    places: list[Entry] = field(default_factory=list)
    old_places: list[Entry] = field(default_factory=list)
    """Those that a log listed again after they had been corrected."""
    purposes: list[Entry] = field(default_factory=list)


@dataclass(eq=False)
class File:
    text: str
    source: object = None
    passed_over_rows: bool = False
    is_undone: bool = False
    is_overtaken: bool = False


def standing(entries):
    return [
        entry
        for entry in entries
        if any(sender is None or not sender.is_undone for sender in entry.senders)
    ]


def last_of(entries, otherwise=None):
    left = standing(entries)
    return left[-1].value if left else otherwise


def place_of(sample):
    old_places = standing(sample.old_places)
    return last_of(sample.places, old_places[0].value if old_places else None)


def purpose_of(sample):
    return last_of(sample.purposes, "routine")


def current_tests(sample):
    return [test for test in sample.tests if last_of(test) is not RETRACTED]


def known_entry(sample, mass_g, corrects):
    """Find the entry that a file's row repeats. A log may also repeat what a file once brought."""
    for test in current_tests(sample):
        if last_of(test) == mass_g:
            return standing(test)[-1]
    if corrects:
        return None
    for test in sample.tests:
        for entry in test:
            bringer = entry.senders[0]
            if entry.value == mass_g and bringer and not bringer.is_undone:
                return entry
    return None


def was_said(entries, value):
    return any(entry.value == value for entry in standing(entries))


def is_refused(sample, row, corrects, is_typed=False):
    if corrects:
        return False
    is_known = not is_typed and known_entry(sample, row.mass_g, corrects)
    if current_tests(sample) and not is_known:
        return True
    if row.place is None or place_of(sample) in (None, row.place):
        return False
    return is_typed or not was_said(sample.places + sample.old_places, row.place)


def take_in(sample, row, corrects, sender):
    """Add the row to the sample's history. Returns whether its value was known."""
    known = known_entry(sample, row.mass_g, corrects) if sender else None
    contradicts = row.place is not None and place_of(sample) not in (None, row.place)
    if row.place:
        places = sample.old_places if contradicts and not corrects else sample.places
        places.append(Entry(row.place, [sender]))

    is_changed_since = purpose_of(sample) != STANDARD and was_said(sample.purposes, STANDARD)
    if row.is_standard and not (known and not corrects and is_changed_since):
        sample.purposes.append(Entry(STANDARD, [sender]))

    if known and not (contradicts and corrects):
        known.senders.append(sender)
        return True
    if not current_tests(sample):
        sample.tests.append([])
        sample.tests[-1].append(Entry(row.mass_g, [sender]))
    else:
        current_tests(sample)[0].append(Entry(row.mass_g, [sender]))
    return False


def time_of(row):
    return f"2026-03-02 {row.place[0]}:00:30"


def as_file(rows):
    lines = ["sample,mass_g,sampled_at,stream,purpose"]
    for code, row in rows.items():
        time, belt = ("", "")
        if row.place:
            time, belt = time_of(row), row.place[1]
        lines.append(f"{code},{row.mass_g},{time},{belt},{'standard' if row.is_standard else ''}")
    return "\n".join(lines)


masses = st.sampled_from([100, 150, 200])
places = st.none() | st.tuples(st.sampled_from([10, 11]), st.sampled_from(BELTS))
rows = st.builds(Row, masses, places, st.booleans())
codes = st.sampled_from(CODES)
files = st.dictionaries(codes, rows, min_size=1)
yes_or_no = st.booleans()
picks = st.integers(0, 11)


class History(RuleBasedStateMachine):
    def __init__(self, site):
        super().__init__()
        self.site = site
        self.savepoint = transaction.savepoint()
        self.samples = {code: ModelSample() for code in CODES}
        self.files = []
        self.sent = []
        self.seen = {}

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @rule(data=st.data())
    def take_a_step(self, data):
        """One rule for all. Given several, Hypothesis spends whole runs without a file."""
        send = (self.send_a_file, files, yes_or_no)
        steps = [send, send, (self.type_a_result, codes, rows, yes_or_no)]
        if self.sent:
            steps.append((self.send_a_file_again, picks, yes_or_no))
            steps.append((self.send_a_grown_log, picks, rows))
        if any(not file.is_undone for file in self.files):
            steps += [(self.undo, picks)] * 2
        if self.seen:
            steps.append((self.correct_or_retract, picks, st.none() | masses))
            steps.append((self.change_a_purpose, picks))
        step, *arguments = data.draw(st.sampled_from(steps))
        step(*data.draw(st.tuples(*arguments)))

    def send_a_file(self, rows, corrects):
        self.sent.append(rows)
        file = File(as_file(rows))
        options = {"changed": "correction", "reason": "mended"} if corrects else {}
        if corrects and self.has_several_tests(rows):
            return
        same = [each for each in self.files if each.text == file.text and not each.is_undone]
        if same and not corrects and not same[-1].is_overtaken:
            assert self.site.lab(file.text) == same[-1].source
            return
        if any(is_refused(self.samples[code], row, corrects) for code, row in rows.items()):
            with pytest.raises(Rejected):
                self.site.lab(file.text, **options)
            return

        file.source = self.site.lab(file.text, **options)
        were_known = [take_in(self.samples[code], rows[code], corrects, file) for code in rows]
        file.passed_over_rows = any(were_known)
        if same and file.source == same[-1].source:
            file.is_undone = True  # No second import was made, so it must have had no news.
        else:
            assert file.source.added == were_known.count(False)
            self.files.append(file)

    def send_a_file_again(self, pick, corrects):
        self.send_a_file(self.sent[pick % len(self.sent)], corrects)

    def send_a_grown_log(self, pick, row):
        """List an earlier file's first row again, beside any row of the other code."""
        code, old_row = next(iter(self.sent[pick % len(self.sent)].items()))
        self.send_a_file(dict.fromkeys(CODES, row) | {code: old_row}, corrects=False)

    def undo(self, pick):
        files = [file for file in self.files if not file.is_undone]
        undone = files[pick % len(files)]
        revising.undo_import(undone.source, "Ann", "wrong file")
        undone.is_undone = True
        for file in files:
            file.is_overtaken = file.passed_over_rows

    def type_a_result(self, code, row, corrects):
        if self.has_several_tests([code]):
            return
        taken = Taken(datetime.fromisoformat(time_of(row)), 1) if row.place else None
        reading = Reading(
            code,
            "scale",
            mass_g=row.mass_g,
            taken=taken,
            stream=row.place[1] if row.place else "",
            check_standard=row.is_standard,
        )
        upload = LabUpload("Ann", changed="correction" if corrects else "", reason="mended")
        if is_refused(self.samples[code], row, corrects, is_typed=True):
            with pytest.raises(Rejected):
                enter_result(self.site.plant, reading, upload, uuid4())
            return
        enter_result(self.site.plant, reading, upload, uuid4())
        take_in(self.samples[code], row, corrects, None)

    def correct_or_retract(self, pick, mass_g):
        tests = [(code, test) for code in CODES for test in enumerate(self.samples[code].tests)]
        code, (number, test) = tests[pick % len(tests)]
        result = LabResult.objects.filter(sample__code=code, replaces=None).order_by("pk")[number]
        while hasattr(result, "replaced_by"):
            result = result.replaced_by
        if mass_g:
            revising.correct(result, Reading(code, "scale", mass_g=mass_g), "Ann", "misread")
        elif last_of(test) is not RETRACTED:
            revising.retract(result, "Ann", "spilt")
        else:
            return
        test.append(Entry(mass_g, [None]))

    def change_a_purpose(self, pick):
        code = sorted(self.seen)[pick % len(self.seen)]
        purpose = "routine" if purpose_of(self.samples[code]) == STANDARD else STANDARD
        revising.set_purpose(Sample.objects.get(code=code), purpose, "Ann", "it was")
        self.samples[code].purposes.append(Entry(purpose, [None]))

    def has_several_tests(self, codes):
        """Such a sample is corrected on its page alone."""
        return any(len(current_tests(self.samples[code])) > 1 for code in codes)

    @invariant()
    def results_are_what_the_history_says(self):
        expected = [
            (code, last_of(test)) for code in CODES for test in current_tests(self.samples[code])
        ]
        assert sorted(valid_results().values_list("sample__code", "mass_g")) == sorted(expected)

    @invariant()
    def samples_are_what_the_history_says_and_each_change_has_its_line(self):
        stored = list(Sample.objects.select_related("stream"))
        assert len(stored) == len({sample.code for sample in stored})
        for sample in stored:
            place = None
            if sample.sampled_at:
                place = (
                    sample.sampled_at.astimezone(self.site.plant.zone).hour,
                    sample.stream.name,
                )
                assert sample.starts_at < sample.sampled_at < sample.ends_at
            else:
                assert not (sample.sampled_on or sample.stream or sample.starts_at)
            details = (place, sample.purpose)
            model = self.samples[sample.code]
            assert details == (place_of(model), purpose_of(model))

            lines = sample.changes.count()
            details_before, lines_before = self.seen.get(sample.code, (details, lines))
            assert (details != details_before) == (lines > lines_before)
            self.seen[sample.code] = (details, lines)


@pytest.mark.parametrize(("in_chunks", "examples"), [(False, 28), (True, 6)])
def test_results_and_samples_follow_from_what_was_not_undone(
    site, monkeypatch, in_chunks, examples
):
    if in_chunks:
        use_tiny_chunks(monkeypatch, rows=1)
    for name in BELTS:
        create_stream(site.plant, name, ["mass"])
    run_state_machine_as_test(
        lambda: History(site), settings=settings(max_examples=examples, stateful_step_count=25)
    )
