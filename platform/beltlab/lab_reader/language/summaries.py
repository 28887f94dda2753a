"""The labels of rows that are no samples: totals, means, spreads and limits."""

import re

from beltlab.lab_reader.language.words import LONGEST_HEADING, plain

_TOTAL = (
    r"(grand |sub ?|zwischen|sous |tages|daily |gesamt)?"
    r"(total(s|e|es)?|totaux|sum|summe|somme|suma|gesamt)"
)
_STATISTIC = re.compile(
    rf"{_TOTAL}|(carried|brought) forward|ue?bertrag|a reporter|suma y sigue"
    r"|(rel[a-z]* )?(std|st|standard) ?(dev|deviation|abw|abweichung)( n 1)?|stabw|rsd|rel sd"
    r"|s ?rel|ecart type|desv[a-z]* (estandar|est|tipica|std)|variance|median[ae]?"
    r"|variationskoeffizient|coef[a-z]* (of |de )?varia[a-z]*"
)
_TOTAL_OF_PERIOD = re.compile(rf"{_TOTAL}:? \w\w+\W+\w", re.IGNORECASE)
_LIMIT_OR_EXTREME = re.compile(
    rf"{_TOTAL} \D*|count|number|anzahl|range|spannweite|etendue|rango|cv|vk|sd"
    r"|((spec|specification|limit|soll(wert)?|grenzwert|limite|fuseau|huso|target) )?"
    r"((min|max)(imum|imo|i)?|lower|upper|low|high|(inf|sup)(erior|erieure?)?)( (spec|limit|soll))?"
    r"|limits?|spec|specification|lsl|usl"
    r"|lod|loq|mdl|(lower |upper )?(detection|reporting) limits?|limite? (of|de) .*|[a-z]+ ?grenze"
    r"|nominal|target|soll(wert)?|richtwerte?|tolerance|error"
    r"|(certified|nominal|reference) values?|nennwert|referenzwert"
)
_MEAN = re.compile(
    r"(?:(?:overall|grand|total|valeur|gesamt) ?|(.*?)[\s:_(/-]+)?"
    r"(?:(?:mean|average|avg)(?: value)?|mittel(?:wert)?|durchschnitt|moyenne|media|promedio"
    r"|valor medio|Ø|x\u0304|<x>|x-?bar)"
    r"[.:)]*(?: \(?(?:of|n ?=).*)?",
    re.IGNORECASE,
)
_ORDINARY_CODE = re.compile(r"[A-Za-z]{0,4}[-_./\d]*\d")
"""Most codes are like this, and need no closer look."""


def is_statistic(text: str) -> bool:
    """Tell whether it is a summary's label that nobody would give to a sample."""
    if _ORDINARY_CODE.fullmatch(text):
        return False
    words = plain(text).removesuffix(" pct")
    return bool(_STATISTIC.fullmatch(words) or _TOTAL_OF_PERIOD.match(text))


def is_limit_or_extreme(text: str) -> bool:
    """Tell whether it is a label such as "Max" or "Target", which could also be a code."""
    if text[-1:].isdigit():
        return False
    return _LIMIT_OR_EXTREME.fullmatch(plain(text).removesuffix(" pct")) is not None


def whose_mean(text: str) -> str | None:
    """Give "A1" for "A1 mean", "" for "Mean", and None for anything that is no mean."""
    if len(text) > LONGEST_HEADING or _ORDINARY_CODE.fullmatch(text):
        return None
    found = _MEAN.fullmatch(text)
    if found is None:
        return None
    return found[1] or ""


def is_summary(text: str) -> bool:
    return is_statistic(text) or is_limit_or_extreme(text) or whose_mean(text) == ""
