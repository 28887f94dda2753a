"""The labels of rows that are no samples: totals, means, spreads and limits."""

import re

from beltlab.lab_reader.words import LONGEST_HEADING, plain

_TOTAL = (
    r"(grand |sub ?|zwischen|sous |tages|daily |gesamt)?"
    r"(total(s|e|es)?|totaux|sum|summe|somme|suma|gesamt)"
)
_SPREAD = (
    r"(rel[a-z]* )?(std|st|standard) ?(dev|deviation|abw|abweichung)( n 1)?|stabw|rsd|rel sd|s ?rel"
    r"|ecart type|desv[a-z]* (estandar|est|tipica|std)|variance|median[ae]?"
    r"|variationskoeffizient|coef[a-z]* (of |de )?varia[a-z]*"
)
_CARRIED = r"(carried|brought) forward|ue?bertrag|a reporter|suma y sigue"
_STATISTIC = re.compile(f"{_TOTAL}|{_SPREAD}|{_CARRIED}")
_PERIODS_TOTAL = re.compile(rf"{_TOTAL}:? \w\w+\W+\w", re.IGNORECASE)
_SUMMARY = re.compile(
    rf"{_TOTAL}\b.*|{_SPREAD}|{_CARRIED}|count|number|anzahl|range|spannweite|etendue|rango|cv|vk"
    r"|((spec|specification|limit|soll(wert)?|grenzwert|limite|fuseau|huso|target) )?"
    r"((min|max)(imum|imo|i)?|lower|upper|low|high|(inf|sup)(erior|erieure?)?)( (spec|limit|soll))?"
    r"|limits?|spec|specification|lsl|usl"
    r"|lod|loq|(detection|reporting) limits?|limite? (of|de) .*|[a-z]+ ?grenze"
    r"|nominal|target|soll(wert)?|richtwerte?|tolerance|error"
    r"|(certified|nominal|reference) values?|nennwert|referenzwert"
)
_BELOW_A_SUMMARY = re.compile(r"std|sd|s|n|r")
_MEAN = re.compile(
    r"(?:(?:overall|grand|total|valeur|gesamt) ?|(.*?)[\s:_(/-]+)?"
    r"(?:(?:mean|average|avg)(?: value)?|mittel(?:wert)?|durchschnitt|moyenne|media|promedio"
    r"|valor medio|Ø|x\u0304|<x>|x-?bar)"
    r"[.:)]*(?: \(?(?:of|n ?=).*)?",
    re.IGNORECASE,
)


def is_numbered(text: str) -> bool:
    """'Max 2' and 'Total 5' are codes, whatever their words. 'Total March 2026' is none."""
    return text[-1:].isdigit() and not _PERIODS_TOTAL.match(text)


def is_summary(text: str) -> bool:
    """Whether it stands in place of a code in a row that is no sample."""
    is_infinity = text in ("inf", "-inf")  # As programs write it. A French lower limit is 'Inf.'
    return not is_infinity and _SUMMARY.fullmatch(plain(text).removesuffix(" pct")) is not None


def is_total(text: str) -> bool:
    """With or without what it is the total of."""
    return re.match(rf"{_TOTAL}\b", plain(text)) is not None


def is_statistic(text: str) -> bool:
    """A summary's label that nobody would give to a sample."""
    is_latin = all(letter < "\u0250" for letter in text)
    return (is_latin and _STATISTIC.fullmatch(plain(text)) is not None) or whose_mean(text) == ""


def continues_a_summary(text: str) -> bool:
    """Anywhere but below a summary, these are samples' codes."""
    return _BELOW_A_SUMMARY.fullmatch(plain(text)) is not None


def whose_mean(text: str) -> str | None:
    """'A1' for 'A1 mean', '' for 'Mean', and None for anything that is no mean."""
    found = _MEAN.fullmatch(text) if len(text) <= LONGEST_HEADING else None
    return (found[1] or "") if found else None
