"""The status words and purposes whose meaning is beyond doubt. Any other status is a question."""

import re

from beltlab.lab_reader.language.words import plain

_VALID = re.compile(
    r"valid|ok|okay|good|final|approved|accepted|released|validated|verified|completed?|done"
    r"|gultig|freigegeben|i o|valide|validee?|valid[oa]|aprobad[oa]|accepte"
)
_INVALID = re.compile(
    r"invalid[a-z]*|(not|non|no|nicht) (valid[a-z]?|gultig)|ungultig|void[a-z]*|cancel[a-z]*"
    r"|reject[a-z]*|rejetee?|rechazad[oa]|failed|aborted|discarded|retracted|storn[a-z]*"
    r"|annul[a-z]*|anulad[oa]|exclu[a-z]*|verworfen"
)
_YES = ("yes", "y", "ja", "oui", "si", "true", "wahr", "vrai", "1")
_NO = ("no", "n", "nein", "non", "false", "falsch", "faux", "0")
_CHECK_STANDARD = re.compile(
    r"(check |calibration |reference )?(standard|std|crm|qc|control|controle|etalon|patron)"
    r"( (sample|standard|check))?( [a-z]{0,3} ?\d[a-z\d ]*)?|(kontroll|referenz)[a-z]*"
)


def status_of(text: str, heading: str) -> str:
    """Give "valid" or "invalid", or "" for a word that could be either."""
    words = plain(text)
    asks_whether_valid = _VALID.fullmatch(plain(heading)) is not None
    if _VALID.fullmatch(words) or (asks_whether_valid and words in _YES):
        return "valid"
    if _INVALID.fullmatch(words) or (asks_whether_valid and words in _NO):
        return "invalid"
    return ""


def is_check_standard(purpose: str) -> bool:
    return _CHECK_STANDARD.fullmatch(plain(purpose)) is not None
