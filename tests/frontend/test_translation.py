"""Templates are ready to be translated."""

import re
from pathlib import Path

import frontend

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
THE_SAME_EVERYWHERE = {"Beltlab", "CSV", "Cu", "Excel", "GB", "PDF", "RMSE", "UTC", "kg", "mm"}


def test_every_word_in_a_template_is_marked_for_translation():
    templates = list(Path(frontend.__file__).parent.rglob("*.html"))
    assert len(templates) > 50
    for template in templates:
        text = NOT_TEXT.sub(" ", template.read_text())
        text = HTML_TAG.sub(" ", text)
        words = set(re.findall(r"[A-Za-z]{2,}", text))
        assert words <= THE_SAME_EVERYWHERE, template
