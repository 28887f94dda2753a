"""What a file may leave open, and the sender's answers, as `--assume KEY=VALUE` gives them."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from beltlab.lab_reader.mapping import Mapping, Role, Table
from beltlab.lab_reader.results import Question
from estimators.errors import BadInput

Answers = dict[str, str]

OPTIONS: dict[str, dict[str, str]] = {
    "values": {
        "passing": "Percent passing each sieve",
        "retained": "Mass retained on each sieve",
        "retained_pct": "Percent retained on each sieve",
        "upper_edge": "Amount of each class, beside its upper edge: it passed that sieve",
        "cumulative": "Mass retained on each sieve and all coarser ones",
        "cumulative_pct": "Percent retained on each sieve and all coarser ones",
    },
    "size_unit": {
        "mm": "Millimetres",
        "um": "Micrometres",
        "cm": "Centimetres",
        "in": "Inches",
        "mesh": "US mesh numbers",
        "tyler": "Tyler mesh numbers",
        "phi": "Phi",
    },
    "unit": {
        "mg": "Milligrams",
        "g": "Grams",
        "kg": "Kilograms",
        "t": "Tonnes",
        "lb": "Pounds",
        "pct": "Percent",
        "permille": "Per mille, or g/kg",
        "ppm": "ppm, or mg/kg",
        "ppb": "ppb",
    },
    "decimal": {"point": "1.234 is a little over one", "comma": "1,234 is a little over one"},
    "dates": {"dmy": "The day comes first", "mdy": "The month comes first"},
    "time": {"tested": "The time of the test", "sampled": "The time of sampling"},
    "alike": {"different": "Different samples", "same": "One sample, spelt in two ways"},
    "hidden": {"read": "Read them too", "skip": "Leave them out"},
    # The keys of these go on, after a colon, with the word that they are about.
    "status:": {"valid": "The test counts", "invalid": "The test is invalid"},
    "purpose:": {"routine": "An ordinary sample", "check_standard": "A check standard"},
    "row:": {"result": "Results", "skip": "No results: pass over them", "pan": "The pan"},
}
FREE = (
    *("sample", "sheet", "copper", "stream", "leave_out"),
    *("cell:", "label:", "clock:", "changed:", "which:"),
)
"""Answers whose values are checked where they are used."""
TABLE_KEYS = ("values", "size_unit", "unit")


def question(key: str, text: str, among: Iterable[str] = ()) -> Question:
    options = OPTIONS[_topic(key)]
    return Question(key, text, {option: options[option] for option in among or options})


def _topic(key: str) -> str:
    topic, colon, _subject = key.partition(":")
    return topic + colon


def check_answers(answers: Answers) -> None:
    for key, value in answers.items():
        options = OPTIONS.get(_topic(key))
        if options and value not in options:
            raise BadInput(f"'{key}' cannot be '{value}'. Choose from {', '.join(options)}.")
        if not options and _topic(key) not in FREE:
            raise BadInput(f"There is no answer '{key}'. There are {', '.join([*OPTIONS, *FREE])}.")
    if not re.fullmatch(r"all|[\d, ]*", answers.get("leave_out", "")):
        raise BadInput("leave_out takes 'all' or row numbers, such as 7,9.")


def parse_answers(pairs: Iterable[str]) -> Answers:
    answers = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise BadInput(f"'{pair}' is no answer. Write it like values=passing.")
        answers[key.strip()] = value.strip()
    check_answers(answers)
    return answers


def about(answers: Answers, topic: str) -> Answers:
    """Pick the answers whose key starts with the topic, by the rest of their key."""
    return {key[len(topic) :]: value for key, value in answers.items() if key.startswith(topic)}


def rows_to_leave_out(answers: Answers) -> set[str]:
    """Give the row numbers as text, or "all"."""
    return set(re.findall(r"all|\d+", answers.get("leave_out", "")))


def with_answers(mapping: Mapping, answers: Answers) -> Mapping:
    """Put the answers about the layout into the mapping. None overrides what the file states."""
    return replace(
        mapping,
        tables=tuple(_table_with_answers(table, answers) for table in mapping.tables),
        decimal=answers.get("decimal", mapping.decimal),
        dates=answers.get("dates", mapping.dates),
        copper=answers.get("copper", mapping.copper),
        statuses={**mapping.statuses, **about(answers, "status:")},
        purposes={**mapping.purposes, **about(answers, "purpose:")},
    )


def _table_with_answers(table: Table, answers: Answers) -> Table:
    for key in TABLE_KEYS:
        is_open = key in table.assumed or not getattr(table, key)
        if key in answers and is_open:
            value = Role(answers[key]) if key == "values" else answers[key]
            table = replace(table, **{key: value}, assumed=tuple(sorted({*table.assumed, key})))
    if answers.get("time") == "sampled" and not table.columns_with(Role.SAMPLED):
        columns = [
            replace(column, role=Role.SAMPLED) if column.role == Role.DATE else column
            for column in table.columns
        ]
        table = replace(table, columns=tuple(columns))
    if "sheet" in answers:
        table = replace(table, sheet=answers["sheet"], only_this_sheet=True)
    return replace(table, row_words={**table.row_words, **about(answers, "row:")})
