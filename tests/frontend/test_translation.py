"""All text is ready to be translated, and the catalogues fit it."""

import re
from pathlib import Path

import polib
import pytest

import frontend
from beltlab.languages.catalogue import TRANSLATED, catalogue_of
from beltlab.languages.extracting import (
    SourceMessage,
    messages_in,
    messages_in_python,
    messages_in_template,
    placeholders_of,
    update,
)

NOT_TEXT = re.compile(
    r"\{% block width %\}\w*"  # A CSS class.
    r"|\{% blocktranslate.*?endblocktranslate %\}"
    r"|<(pre|code)\b.*?</\1>"
    r"|\{%.*?%\}"
    r"|\{\{.*?\}\}"
    r"|\{#.*?#\}"
    r"|&\w+;",
    re.S,
)
HTML_TAG = re.compile(r"<[^<>]*>")
READ_ALOUD = re.compile(r'\b(?:alt|aria-label|placeholder|title)="([^"]*)"')
THE_SAME_EVERYWHERE = {"Beltlab", "CSV", "Cu", "Excel", "GB", "PDF", "RMSE", "UTC", "kg", "mm"}


def test_every_word_in_a_template_is_marked_for_translation():
    templates = list(Path(frontend.__file__).parent.rglob("*.html"))
    assert len(templates) > 50
    for template in templates:
        text = NOT_TEXT.sub(" ", template.read_text())
        text = " ".join([HTML_TAG.sub(" ", text), *READ_ALOUD.findall(text)])
        words = set(re.findall(r"[A-Za-z]{2,}", text))
        assert words <= THE_SAME_EVERYWHERE, template


@pytest.mark.parametrize("language", TRANSLATED)
def test_each_message_is_translated(language):
    """`python3 manage.py messages` adds the new ones to the catalogue, to be filled in."""
    entries = catalogue_of(language).translated_entries()
    known = {SourceMessage(entry.msgid, entry.msgid_plural, entry.msgctxt) for entry in entries}
    assert messages_in(Path(frontend.__file__).parents[1]).keys() - known == set()


@pytest.mark.parametrize("language", TRANSLATED)
def test_each_translation_keeps_its_placeholders(language):
    entries = catalogue_of(language).translated_entries()
    assert entries
    for entry in entries:
        if entry.msgid_plural:
            pairs = zip(
                (entry.msgid, entry.msgid_plural), entry.msgstr_plural.values(), strict=True
            )
        else:
            pairs = [(entry.msgid, entry.msgstr)]
        for english, translation in pairs:
            assert placeholders_of(translation) == placeholders_of(english), english


def test_messages_are_found_in_templates():
    template = """
        {% translate "It's 90 % sure" %} {{ plant|default:_("All plants") }}
        {% translate "Open" context "alert" %}
        {% blocktranslate trimmed count count=frames %}
          {{ count }} frame
        {% plural %}
          {{ count }} frames
        {% endblocktranslate %}
    """
    assert list(messages_in_template(template)) == [
        SourceMessage("It's 90 %% sure"),
        SourceMessage("All plants"),
        SourceMessage("Open", context="alert"),
        SourceMessage("%(count)s frame", "%(count)s frames"),
    ]


def test_messages_are_found_in_python_but_not_what_is_for_programmers():
    source = '''
def check(frame, size_mm):
    """Check the frame."""
    log.warning("A frame is checked.")
    label = _("Frame")
    if frame.is_soft:
        raise Refusal("out of focus")
    raise BadInput(f"{frame.name} has a stone of {size_mm:.1f} mm. Send another.")
'''
    marked = [SourceMessage("Frame"), SourceMessage("out of focus")]
    sentence = SourceMessage("{name} has a stone of {size_mm:.1f} mm. Send another.")
    assert list(messages_in_python(source, with_sentences=False)) == marked
    assert list(messages_in_python(source, with_sentences=True)) == [*marked, sentence]


def test_an_update_keeps_translations_adds_what_is_new_and_drops_what_is_gone():
    catalogue = polib.pofile('msgid "Kept"\nmsgstr "Bleibt"\n\nmsgid "Gone"\nmsgstr "Weg"\n')
    update(catalogue, {SourceMessage("Kept"): ["a.py"], SourceMessage("New {name}"): ["b.py"]})
    entries = [(entry.msgid, entry.msgstr, entry.flags) for entry in catalogue]
    assert entries == [("Kept", "Bleibt", []), ("New {name}", "", ["python-brace-format"])]
