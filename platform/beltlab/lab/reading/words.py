"""What a heading means, in English, German, French and Spanish."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

LONGEST_HEADING = 200

ELEMENTS = re.findall(
    "[A-Z][a-z]?",
    "AgAlAsAuBBaBeBiBrCCaCdCeClCoCrCsCuFFeGaGeHfHgInKLaLiMgMnMoNaNbNdNiPPbPdPrPtRbSSbScSeSiSnSrTa"
    "TeThTiTlUVWYZnZr",
)
ELEMENT_NAMES = {
    "Cu": "copper|kupfer(gehalt)?|cuivre|cobre|cu",
    "Zn": "zin[ck]",
    "Pb": "lead|blei|plomb|plomo",
    "Sn": "tin|zinn|etain|estano",
    "Fe": "iron|eisen|fer|hierro",
    "Ni": "nickel|niquel",
    "Al": "alumini?um|aluminio",
    "Mn": "manganese?|mangan|manganeso",
}


def _any(words: str) -> re.Pattern[str]:
    """Whole words. A `*` stands for the rest of a German compound or of an inflection."""
    spelt_out = re.sub(r"(?<!\.)\*", "[a-z]{0,20}", words)
    return re.compile(rf"\b(?:{spelt_out})\b")


_SAMPLE = r"samples?|probe(?:n)?|echantillon|ech|prelevement|muestra|specimen"
_LOT = (
    r"heat|melt|schmelze|charge|coulee|colada|lote?|batch|bale|ballen|balle|bala|fardo|bag|big bag"
    r"|ticket|wiegeschein|beleg|load|pesee|pesada"
)
_NUMBER = r"no|nr|n|num|number|nummer|numero"
_CODE = r"id|code|codigo|ref|reference|referencia|kennung|ident[a-z]*|label|key"
_NAME = r"name|bezeichnung|nom|nombre|designation|denominacion"
_OF = r"(?:de |d |du |la |l |of |der |del )*"


def _named(thing: str, by: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?:lab |client |field )?(?:(?:{thing})n? ?(?:{by})|(?:{by}) {_OF}(?:{thing}))"
    )


SAMPLE_HEADINGS = (
    _named(_SAMPLE, _CODE),
    re.compile(_SAMPLE),
    _named(_SAMPLE, _NAME),
    _named(_SAMPLE, _NUMBER),
    _named(_LOT, f"{_CODE}|{_NUMBER}|{_NAME}|"),
    re.compile(rf"(?:lab |internal |labor ?)?(?:{_CODE}|{_NAME})|lab(?:or)? ?(?:{_NUMBER})|info"),
)
"""From the surest to the least sure."""
SURE = 5
"""Ranks below this one name a sample wherever they stand."""

_SAMPLING = (
    r"sampled|sampling|*entnahme*|probenahme*|entnommen|prelev*|muestreo|toma|collect*|taken"
)
_WHEN = r"date|*datum|fecha|time|*zeit*|heure|hora|on|at|am|le|timestamp|datetime"
_MASS = r"mass|*masse|masa|weight|wt|*gewicht|poids|peso|*waage|menge|quantity|cantidad|tonnage"

_BURN = r"burn|spark|run|rep|replicat*|reading|shot|abfunkung|funken?|messung|mesure|lectura"
_BURN += r"|medicion|medida|essai|ensayo|test|versuch|trial|quema|etincel*"

ROLES = tuple(
    (role, _any("|".join(words)))
    for role, *words in (
        (
            "ignore",
            r"ignore|error|err|*fehler|erreur|incertitud*|uncert*|*unsicherheit|sigma|sd|^std$",
            r"std ?dev|stdev|dev|deviation|*abweichung|stabw|ecart|desv*|rsd|cv|vk|toleran*",
            r"spec|specs|specif*|especif*|limit*|*grenz*|soll*|richtwert*|target|certified",
            r"^nominal(?! (size|aperture|opening))|envelope|fuseau|huso|require*|lower|upper",
            r"min|max|minim*|maxim*|mini|maxi|cps|kcps|counts|iraw|inet|intensi*|recovery|diff",
            r"lod|loq|mdl|dl|^(bg|ng|nwg|lq|ld|rl|pql)$|compound|ratio|modul*|depth|tiefe",
            r"^d \d+|^1 q 3|diff?eren(ces?|z|cia)",
            r"^(method[eo]?|metodo|mode|program*|operator|operateur|bediener|user|typ|type|alloy"
            r"|grade|material|werkstoff|product|comments?|remarks?|bemerkung*|notes?)( name)?$",
        ),
        ("starts", r"starts?|started|beginn?|debut|inicio|^(von|from|desde)$|startzeit"),
        ("ends", r"ends?|ended|ende|^(fin|bis|until|hasta)$|(heure|hora) de fin|endzeit"),
        (
            "sampled",
            rf"({_SAMPLING})\b.*\b({_WHEN})|({_WHEN})\b.*\b({_SAMPLING})|^({_SAMPLING})$",
            r"sample (date|time)|probe ?n? ?datum|*nahme(datum|zeit*)",
        ),
        ("date", r"date|*datum|fecha|timestamp|datetime|zeitstempel"),
        ("time", r"^(time|uhrzeit|zeit|heure|hora)$"),
        (
            "moisture",
            r"moisture|water content|wassergehalt|feuchte(gehalt)?$|feuchte pct",
            r"humidite|teneur en eau|humedad",
        ),
        ("basis", r"^(mass )?(basis|base|bezug)$"),
        (
            "washed_out",
            r"(wash*|lavage|lavado) loss|loss (by|on|in) wash*|washed out|abschlamm*|waschverlust",
            r"(perte|perdida) .*lava*",
        ),
        (
            "washed",
            r"(after|post|nach|apres|despues|tras) .*(wash*|*waschen|*waschung|lava*)",
            r"^(?!.*\b(before|vor|avant|antes)\b).*\b(washed|lavee?|lavad[oa]|gewaschen*)",
        ),
        (
            "passing",
            r"passing|passed|pass|finer|under(size)?|below|less than|^q 3 pct|*durchgang*|summenlinie|kornsumme",
            r"passants?|tamisats?|pasa|pasantes?|cernido",
        ),
        ("retained", r"retained|retain|ret|oversize|^p 3 pct|*rue?ckstand*|refus|retenu*|retenid*"),
        (
            "tare",
            r"tare|tara*|leergewicht|siebgewicht|empty|vide|vacio",
            r"^((weight|mass|wt) of (the )?sieve|sieve (mass|weight|wt))( g)?$",
            r"^(masse|poids|peso) d[eu]l? tami[sz]( g)?$",
        ),
        ("gross", r"gross|brutto*|brut|bruto|(sieve|sieb|tami[sz]) (and|und|et|y|plus) *"),
        ("net", r"net|netto*|neto"),
        ("total", r"^(total|totals|totale?s|sum|summe|somme|suma|gesamt)( g| kg| pct)?$"),
        ("mass", rf"(?!mass fraction)({_MASS})"),
        (
            "size",
            r"sieves?|mesh|screen|sizes?|apertures?|opening|diamet*|fraction|microns?",
            r"*sieb*|maschenweite|korn*|durchmesser|fraktion",
            r"tamis|maille|ouverture|taille|granulometr*",
            r"tamiz|tamices|malla|abertura|tamano|fraccion",
        ),
        (
            "element",
            r"^(elements?|elementos?|analyte?|analito|parameter|parametr[eo]|oxide?s?|metall?"
            r"|component|komponente|compose|determinand|constituent)( (name|label|symbol))?$",
        ),
        ("unit", r"^([a-z]+ )?(units?|einheit(en)?|unites?|unidad(es)?|uom)$|^me$"),
        ("stream", r"^(stream|belt|band|bande|cinta|conveyor|forderband)$"),
        ("purpose", r"^(purpose|sample type|proben(art|typ)|type d echantillon|tipo de muestra)$"),
        ("status", r"^status$"),
        ("test", r"^repeat test$"),
        ("burn", rf"^({_BURN})( ({_NUMBER}))?( \d+)?$"),
        ("mean", r"mean|average|avg|mittel*|mw|durchschnitt|moyenne|moy|media|promedio"),
        (
            "value",
            r"results?|values?|conc*|content|amount|w x|mass fraction|massenanteil|*gehalt|*werte?|ergebnis*|anteil",
            r"resultats?|valeurs?|teneur|resultados?|valor(es)?|contenido|ley",
            r"^(individual|partial|partiel|parcial|einzel*)( pct)?$",
        ),
    )
)
"""The first that is found in a heading gives its role."""

UNITS = tuple(
    (unit, _any(words))
    for unit, words in (
        ("solution", r"[mun]?g m?l"),
        ("ppm", r"ppm|mg kg|ug g|g t|gpt"),
        ("ppb", r"ppb|ug kg|ng g"),
        ("permille", r"permille|g kg|mg g"),
        ("pct", r"pct|percent*|*prozent*|pourcent*|porcent*|perc"),
        ("kg", r"kgs?|kilo*"),
        ("lb", r"lbs?|pounds?"),
        ("mg", r"(?<!^)mg$"),
        ("g", r"(?<!\d )(g|gr|gm|gms)(?! \d)|grams?|gramm*|gramos?"),
        ("t", r"(?<!\d )t(?! \d)|tn|tonnes?|tonnen|toneladas?"),
        ("mm", r"mm|millimet*|milimet*"),
        ("um", r"um|mum|microns?|micromet*|mikro*|micras?"),
        ("cm", r"cm"),
        ("in", r"in$|inch(es)?|zoll|pulg*|pouces?"),
        ("phi", r"phi"),
    )
)
_AROUND_A_UNIT = _any(
    r"in|en|wt|w|m|mass|masse|masa|gew|ma|by|weight|peso|ts|tm|ms|dw|unit|einheit"
)
_CUMULATIVE = _any(r"cum*|kum*|acum*|accum*|summ*|*summe")
_DRY, _WET = (
    _any(r"dry|dried|trocken*|sec|seche|sec[oa]"),
    _any(r"wet|moist|feucht*|nass*|humed[oa]|humide"),
)
_COPPER_OXIDES = {"cuo": "CuO", "cu 2 o": "Cu2O"}
_FORMULA = re.compile(r"\d{0,3} ?([A-Z][A-Za-z]?)(\d?O\d?)?(?![A-Za-z])")
_ELEMENT_NAMES = {symbol: _any(names) for symbol, names in ELEMENT_NAMES.items()}

_SUMMARY = re.compile(
    r"(grand |sub ?|zwischen|sous |tages|daily |gesamt)?(total[a-z]*|sum|summe|somme|suma|gesamt)\b.*"
    r"|((spec|specification|limit|soll(wert)?|grenzwert|limite|fuseau|huso|target) )?"
    r"((min|max)(imum|imo|i)?|lower|upper|low|high|(inf|sup)(erior|erieure?)?)( (spec|limit|soll))?"
    r"|count|number|anzahl|range|spannweite|median[ae]?|variance|etendue|rango"
    r"|(rel )?(std|st|standard) ?(dev|deviation|abw|abweichung)|stabw|rsd|cv|vk|ecart type"
    r"|desv[a-z]* (estandar|est|tipica|std)|limits?|spec|specification"
    r"|lod|loq|(detection|reporting) limits?|limite? (of|de) .*|[a-z]+ ?grenze"
    r"|nominal|target|soll(wert)?|richtwerte?|tolerance|error"
)
BELOW_A_SUMMARY = re.compile(r"std|sd|s|n|r")
"""Elsewhere these are samples' codes."""
MEAN = re.compile(
    r"(?:(.*?)[\s:_(/-]+)?(?:mean|average|avg|mittel(?:wert)?|durchschnitt|moyenne|media|promedio|Ø)"
    r"[.:)]*(?: \(?(?:of|n ?=).*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Meaning:
    role: str = ""
    unit: str = ""
    rank: int = 0
    """Of a sample's heading, its place in `SAMPLE_HEADINGS`."""
    element: str = ""
    """The symbol or the oxide's formula, where the role is `content`."""
    cumulative: bool = False
    basis: str = ""
    mean: bool = False


NOTHING = Meaning()


def plain(text: str) -> str:
    """Lower-case words and numbers without accents, with single spaces between them."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text[:LONGEST_HEADING].replace("º", "°"))
    text = unicodedata.normalize("NFKD", text).casefold()
    for sign, word in (("%", "pct"), ("‰", "permille"), ("±", "error"), ("+/-", "error")):
        text = text.replace(sign, f" {word} ")
    text = text.replace("#", " no ").replace("+", " plus ").replace("μ", "u").replace("φ", "phi")
    return " ".join(re.findall(r"[a-z]+|\d+", text.encode("ascii", "ignore").decode()))


@lru_cache(maxsize=8192)
def meaning(text: str) -> Meaning:
    words = plain(text)
    if not re.search("[a-z]", words):
        return NOTHING
    unit = next((unit for unit, pattern in UNITS if pattern.search(words)), "")
    if (len(text) == 1 and text.isupper()) or re.search(r"\bg (or|oder|ou|o) pct", words):
        unit = ""
    bare = plain(re.sub(r"[(\[].*?[)\]]", "", text))
    for rank, pattern in enumerate(SAMPLE_HEADINGS):
        if pattern.fullmatch(bare):
            return Meaning("sample", rank=rank)
    roles = [role for role, pattern in ROLES if pattern.search(words)]
    role, element = next(iter(roles), ""), _element(text, words)
    if element and role in ("", "mass", "total", "mean", "value", "burn"):
        role, unit = "content", "" if unit == "mg" else unit
    elif unit and role in ("", "mass") and _is_only_a_unit(words):
        role = "unit only" if role == "" or unit == "pct" else role
    elif role in ("passing", "retained") and _names_sizes(words, unit):
        role = "size"
    elif role == "" and _CUMULATIVE.search(words):
        role = "value"
    basis = "dry" if _DRY.search(words) else "wet" if _WET.search(words) else ""
    return Meaning(role, unit, 0, element, bool(_CUMULATIVE.search(words)), basis, "mean" in roles)


def _element(text: str, words: str) -> str:
    for spelling, formula in _COPPER_OXIDES.items():
        if re.search(rf"\b{spelling}\b", words):
            return formula
    if len(words.split()) > 7:
        return ""
    if found := _FORMULA.match(text.lstrip("%[( ")):
        symbol = found[1].capitalize()
        if symbol in ELEMENTS:
            return symbol + (found[2] or "")
    return next((s for s, names in _ELEMENT_NAMES.items() if names.search(words)), "")


def _names_sizes(words: str, unit: str) -> bool:
    """'Retained on, mm' heads sizes, though 'Retained on 4 mm' heads a result."""
    sized = unit in ("mm", "um") or (not unit and "size" in words.split())
    return sized and not re.search(r"\d", words)


def _is_only_a_unit(words: str) -> bool:
    for _, pattern in UNITS:
        words = pattern.sub("", words)
    return not _AROUND_A_UNIT.sub("", words).strip()


def is_copper(found: Meaning) -> bool:
    return found.role == "content" and found.element in ("Cu", "CuO", "Cu2O")


def is_summary(text: str) -> bool:
    """Whether it stands in place of a code in a row that is no sample."""
    return _SUMMARY.fullmatch(plain(text).removesuffix(" pct")) is not None
