"""What the names of an export's classes mean: which are stones, and which are not."""

import re
import unicodedata
from collections.abc import Collection
from enum import IntEnum
from pathlib import Path

from estimators.errors import BadInput
from estimators.files.delimited import read_table
from estimators.files.disk import naming, read_file

CLASSES_FILE = "outline-classes.csv"
MOST_BYTES = 2**20


class Meaning(IntEnum):
    """What an outline holds. The numbers are the grey values of a `ground_mask`."""

    OTHER = 0
    """No stone, as all that lies outside the outlines."""
    FINES = 1
    BELT = 2
    CROWD = 3
    """Stones that are not outlined one by one. Nothing is learnt or scored there."""
    STONE = 4


TRAMP_WORDS = (
    "wood wooden timber metal steel rebar wire bolt plastic rubber foreign tramp "
    "holz metall bois madera madeira дерево металл"
)
# The first line that has one of a name's words decides: "rock pile" is a crowd, "ore on belt" a
# stone. English comes first, then German, French, Spanish, Portuguese and Russian.
WORDS = (
    (Meaning.OTHER, "no non not shadow kein nicht pas não не"),
    (
        Meaning.CROWD,
        "crowd group cluster pile heap ignore ignored void unsure unlabeled unlabelled",
    ),
    (Meaning.CROWD, "haufen tas pila pilha куча"),
    (Meaning.FINES, "fines dust feinanteil feingut finos мелочь"),
    (Meaning.STONE, "stone rock particle fragment boulder pebble cobble lump ore gravel aggregate"),
    (Meaning.STONE, "oversize coal gangue waste pellet granite basalt limestone concrete brick"),
    (Meaning.STONE, "stein steine erz pierre roche piedra roca pedra rocha камень руда"),
    (Meaning.FINES, "fine sand mud soil staub sable arena areia песок"),
    (Meaning.BELT, "belt conveyor band gurt förderband bande convoyeur cinta correa faja correia"),
    (Meaning.BELT, "лента конвейер"),
    (Meaning.OTHER, "background bg hole ball ruler scale person hand water hintergrund фон"),
    (Meaning.OTHER, TRAMP_WORDS),
)


def comparable(name: str) -> str:
    """Drop the differences that nobody means: of case, outer spaces, and the coding of accents."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def meanings_of(class_names: Collection[str], told: dict[str, Meaning]) -> dict[str, Meaning]:
    """Give each class its meaning: the one that the user told, or else what its name says.

    A name that says nothing is taken for stones. Beside a class that is named as stones it may be
    anything, so nothing is learnt from it.
    """
    by_name = {name: _named_meaning(name) for name in class_names}
    unknown = Meaning.CROWD if Meaning.STONE in by_name.values() else Meaning.STONE
    meanings = {}
    for name, meaning in by_name.items():
        if meaning is None:
            meaning = unknown
        meanings[name] = told.get(comparable(name), meaning)
    return meanings


def _named_meaning(class_name: str) -> Meaning | None:
    if not class_name:
        return Meaning.STONE
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", class_name)
    words = set(re.findall(r"[^\W\d_]{2,}", comparable(spaced)))
    words |= {word.removesuffix("s") for word in words}
    for meaning, line in WORDS:
        if not words.intersection(line.split()):
            continue
        if meaning == Meaning.STONE and words.intersection(TRAMP_WORDS.split()):
            return Meaning.CROWD  # "Metal ore" is stone and "rock bolt" is not, so learn neither.
        return meaning
    return None


def read_classes(path: Path) -> dict[str, Meaning]:
    """Read the meanings that a user tells, by the classes' names in lower case."""
    choices = {meaning.name.lower(): meaning for meaning in Meaning}
    told = {}
    with naming(path.name):
        table = read_table(read_file(path, MOST_BYTES), "class")
        if "meaning" not in table.columns:
            raise BadInput("It needs the columns class and meaning.")
        for row in table.rows:
            meaning = row.cells["meaning"]
            if meaning.lower() not in choices:
                raise BadInput(f"Row {row.number}: '{meaning}' is none of {', '.join(choices)}.")
            told[comparable(row.cells["class"])] = choices[meaning.lower()]
    return told
