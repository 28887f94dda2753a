"""The words of labs' headings in English, German, French and Spanish, as `words.plain` has them."""

import re

ELEMENTS = re.findall(
    "[A-Z][a-z]?",
    "AgAlAsAuBBaBeBiBrCCaCdCeClCoCrCsCuFFeGaGeHfHgInKLaLiMgMnMoNaNbNdNiPPbPdPrPtRbSSbScSeSiSnSrTa"
    "TeThTiTlUVWYZnZr",
)


def any_of(words: str) -> re.Pattern[str]:
    """Whole words. A `*` stands for the rest of a German compound or of an inflection."""
    spelt_out = re.sub(r"(?<!\.)\*", "[a-z]{0,20}", words)
    return re.compile(rf"\b(?:{spelt_out})\b")


ELEMENT_NAMES = {
    "Cu": any_of("copper|kupfer(gehalt)?|cuivre|cobre|cu"),
    "Zn": any_of("zin[ck]"),
    "Pb": any_of("lead|blei|plomb|plomo"),
    "Sn": any_of("tin|zinn|etain|estano"),
    "Fe": any_of("iron|eisen|fer|hierro"),
    "Ni": any_of("nickel|niquel"),
    "Al": any_of("alumini?um|aluminio"),
    "Mn": any_of("manganese?|mangan|manganeso"),
}

_SAMPLE = r"samples?|probe(?:n)?|echantillon|ech|prelevement|muestra|specimen"
_LOT = (
    r"heat|melt|schmelze|charge|coulee|colada|lote?|batch|bale|ballen|balle|bala|fardo|bag|big bag"
    r"|ticket|docket|wiegeschein|lieferschein|beleg|load|pesee|bon|pesada|albaran"
)
_NUMBER = r"no|nr|n|num|number|nummer|numero"
_CODE = r"ids?|code|codigo|ref|reference|referencia|kennung|ident[a-z]*|label|key"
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
SURE_RANK = 5
"""Ranks below this one name a sample wherever they stand."""

_SAMPLING = (
    r"sampled|sampling|*entnahme*|probenahme*|entnommen|prelev*|muestreo|toma|collect*|taken"
)
_WHEN = r"date|*datum|fecha|time|*zeit*|heure|hora|on|at|am|le|timestamp|datetime"
_MASS = (
    r"(bio)?mass|*masse|masa|weight|wt|*gewicht|poids|peso|*waage|menge|quantity|cantidad|tonnage"
)

_BURN = r"burn|spark|run|rep|replicat*|reading|shot|abfunkung|funken?|messung|mesure|lectura"
_BURN += r"|medicion|medida|essai|ensayo|test|versuch|trial|quema|etincel*"
_VESSEL = (
    r"container|dish|bucket|bag|tin|tray|beaker|crucible|pan|schale|behalter|eimer|recipiente?"
)
_QUALIFIER = r"qualifiers?|flags?|prefix|sign|vorzeichen"

TOPICS = tuple(
    (topic, any_of("|".join(words)))
    for topic, *words in (
        (
            "ignore",
            r"ignore|error|err|*fehler|erreur|incertitud*|uncert*|*unsicherheit|sigma|sd|^std$",
            r"std ?dev|stdev|dev|deviation|*abweichung|stabw|ecart|desv*|rsd|cv|vk|toleran*",
            r"spec|specs|specif*|especif*|limit*|*grenz*|soll*|richtwert*|target|certified",
            r"^nominal(?! (size|aperture|opening))|envelope|fuseau|huso|require*|lower|upper",
            r"min|max|minim*|maxim*|mini|maxi|cps|kcps|counts|iraw|inet|intensi*|recovery",
            r"diff(?! (vol|num|surf))",
            r"factor|slope|offset|lod|loq|mdl|dl|^(bg|ng|nwg|lq|ld|rl|pql)$|compound|ratio|modul*|depth|tiefe",
            r"lsl|usl|jmf|expected|nennwert*|referenzwert*|zertifi*|certifiee?s?|certificad[oa]s?",
            r"(reference|assigned|crm|true) values?",
            r"(valeurs?|teneur|valor) (nominale?|cible|de referenc*)",
            rf"^[a-z][a-z]? (std|[23] s)( pct| ppm)?$|cu eq*|(k?g|t) (h|m [23]|cm 3)|{_QUALIFIER}",
            r"(at|atom*|mol) pct|^d \d+|^1 q 3|diff?eren(ces?|z|cia)",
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
            r"passing|passed|pass|finer|under(size)?|below|less than|^q 3 pct",
            r"*durchgang*|summenlinie|kornsumme",
            r"passants?|tamisats?|pasa|pasantes?|cernido",
        ),
        (
            "retained",
            r"retained|retain|ret|coarser|oversize|^p 3 pct|*rue?ckstand*|refus|retenu*|retenid*",
        ),
        (
            "tare",
            r"tare|tara*|leergewicht|siebgewicht|empty|vide|vacio",
            r"^((weight|mass|wt) of (the )?sieve|sieve (mass|weight|wt))( g)?$",
            r"^(masse|poids|peso) d[eu]l? tami[sz]( g)?$",
            rf"^(({_MASS}) (of |du |del )?({_VESSEL})|({_VESSEL}) ({_MASS}))( k?g)?$",
        ),
        (
            "gross",
            r"gross|brutto*|brut|bruto",
            rf"(sieve|sieb|tami[sz]|{_VESSEL}) (and|und|et|y|plus) *|({_VESSEL})and*",
        ),
        ("net", r"nett?|netto*|neto"),
        ("total", r"^(total|totals|totale?s|sum|summe|somme|suma|gesamt)( g| kg| pct)?$"),
        ("mass", rf"(?!mass fraction)({_MASS})"),
        (
            "size",
            r"^x$|sieves?|mesh|screen|sizes?|apertures?|opening|diamet*|fraction|microns?",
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
        ("status", r"^(status|valid|gultig|valide|valido)$"),
        ("test", r"^repeat test$"),
        ("burn", rf"^({_BURN})( ({_NUMBER}))?( \d+)?$"),
        ("mean", r"mean|average|avg|mittel*|mw|durchschnitt|moyenne|moy|media|promedio"),
        (
            "value",
            r"^y$|volume|vol|freq*|results?|values?|conc*|content|amount|w x|mass fraction",
            r"massenanteil|*gehalt|*werte?|ergebnis*|anteil",
            r"^(measured|found|actual|ist|gemessen|mesuree?s?|medido|obtenido)( pct| ppm)?$",
            r"resultats?|valeurs?|teneur|resultados?|valor(es)?|contenido|ley",
            r"^(individual|partial|partiel|parcial|einzel*)( pct)?$",
        ),
    )
)
"""The first that is found in a heading gives its topic."""

UNITS = tuple(
    (unit, any_of(words))
    for unit, words in (
        ("solution", r"[mun]?g (m?l|dm 3)"),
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
AROUND_A_UNIT = any_of(
    r"in|en|wt|w|m|mass|masse|masa|gew|ma|by|weight|peso|ts|tm|ms|dw|unit|einheit"
)
CUMULATIVE = any_of(r"coarser|cum*|kum*|acum*|accum*|summ*|*summe")
DRY = any_of(r"dry|dried|trocken*|sec|seche|sec[oa]")
WET = any_of(r"wet|moist|feucht*|nass*|humed[oa]|humide")
QUALIFIER = any_of(_QUALIFIER)
HINTS_AT_CODES = any_of(rf"{_SAMPLE}|id|code|label|ident*")
