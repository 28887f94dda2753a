import re
from pathlib import Path

import frontend

NOT_TEXT = re.compile(
    r"\{% block width %\}\w*|"
    r"\{% blocktranslate.*?endblocktranslate %\}|<(pre|code)\b.*?</\1>|\{%.*?%\}|\{\{.*?\}\}|&\w+;",
    re.S,
)
THE_SAME_EVERYWHERE = {"Beltlab", "CSV", "Cu", "Excel", "GB", "PDF", "RMSE", "UTC", "kg", "mm"}


def test_every_word_in_a_template_is_marked_for_translation():
    templates = list(Path(frontend.__file__).parent.rglob("*.html"))
    assert len(templates) > 50
    for template in templates:
        text = re.sub(r"<[^<>]*>", " ", NOT_TEXT.sub(" ", template.read_text()))
        assert set(re.findall(r"[A-Za-z]{2,}", text)) <= THE_SAME_EVERYWHERE, template
