"""Recognising a series of sieves among other numbers, and guessing its unit."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from beltlab.lab_reader.language.sizes import (
    MESH_MM,
    Label,
    inch_fraction,
    size_label,
    speaks_of_mesh,
)
from beltlab.lab_reader.language.words import length_unit_in
from beltlab.lab_reader.proposing.drafts import Draft
from estimators.files.decimals import read_ungrouped

COARSEST_MM = 400
FINEST_SIEVE_UM = 20
LASER_CLASSES = 15
_USUAL_DIGITS = re.compile(
    "1|106|112|118|12|125|127|132|14|149|15|16|17|18|19|191|2|212|22|224|236|238|25|254|265|28|297|3"
    "|31|315|32|335|35|355|375|38|381|4|42|425|45|475|476|5|53|56|59|6|62|625|63|635|67|7|71|74|75"
    "|8|84|85|9|95"
)
"""The leading digits of the sieves in ISO, ASTM and older series."""
_GROUPED = re.compile(r"[1-9]\d?[.,]\d\d0")
_SIGNED = re.compile(r"-?\d{1,2}([.,]\d{1,3})?")


def labels_of(texts: Sequence[str]) -> list[Label]:
    return [label for label in map(size_label, texts) if label and not label.is_pan]


def rough_sizes(labels: Sequence[Label]) -> list[float]:
    """Give their numbers, and 0 for a pan. Beside 250 µm, a 2,000 is no 2."""
    is_fine = any(label.roughly >= 200 for label in labels)
    sizes = []
    for label in labels:
        is_grouped = is_fine and not label.is_pan and _GROUPED.fullmatch(label.numbers[0])
        sizes.append(label.roughly * (1000 if is_grouped else 1))
    return sizes


def have_units(texts: Sequence[str]) -> bool:
    labels = labels_of(texts)
    with_unit = [label for label in labels if label.unit or inch_fraction(label.numbers[0])]
    return len(labels) >= 2 and 2 * len(with_unit) > len(labels)


def look_like_sieves(texts: Sequence[str]) -> bool:
    """Tell a series of sieves without a heading from results or row numbers."""
    if have_units(texts) or _are_phi_steps(texts):
        return True
    labels = labels_of(texts)
    sizes = list(dict.fromkeys(filter(None, rough_sizes(labels))))  # "< 0.063" follows "0.063".
    ascending = sorted(sizes)
    has_pan = len(labels) < len(list(filter(size_label, texts)))
    if len(sizes) + has_pan < 3 or sizes not in (ascending, ascending[::-1]):
        return False
    # Rows, bags and plots are numbered like this.
    if {2, 3} <= set(sizes) and all(size == round(size) for size in sizes):
        return has_pan
    if all(more - less == 1 for less, more in pairwise(ascending)):
        return has_pan
    steps = [more / less for less, more in pairwise(ascending)]
    if len(sizes) > LASER_CLASSES or (len(sizes) > 5 and ascending[-1] > 50 * ascending[0]):
        return ascending[-1] > 20 * ascending[0] and median(steps) < 5
    usual = [
        size for size in sizes if _USUAL_DIGITS.fullmatch(re.sub(r"\.|0*e.*", "", f"{size:e}"))
    ]
    return (
        len(usual) >= 0.75 * len(sizes)
        and ascending[-1] >= 4 * ascending[0]
        and min(steps, default=2) > 1.1
    )


def _are_phi_steps(texts: Sequence[str]) -> bool:
    """Tell whether they pass through zero in even steps, as no size in millimetres does."""
    numbers = [read_ungrouped(text) for text in texts if _SIGNED.fullmatch(text)]
    if len(numbers) < 5 or min(numbers) >= 0 or max(numbers) <= 0:
        return False
    return numbers == sorted(numbers) or numbers == sorted(numbers, reverse=True)


def guess_size_unit(draft: Draft, texts: Sequence[str], heading: str) -> None:
    """Set the unit of those sizes that have none of their own, if it is stated or evident."""
    labels = labels_of(texts)
    bare = [each for each in labels if not each.unit and not inch_fraction(each.numbers[0])]
    sizes = [label.roughly for label in bare if label.roughly] or [1]
    is_american = any(
        each.unit in ("in", "mesh") or inch_fraction(each.numbers[0]) for each in labels
    )
    are_classes = any(len(label.numbers) == 2 for label in labels)
    are_meshes = all(size in MESH_MM or (is_american and size <= 4) for size in sizes)

    titled = [title.unit for title in draft.titles if title.unit in ("mm", "um", "phi")]
    stated = length_unit_in(heading) or next(iter(titled), "")
    if "tyler" in heading.lower():
        stated = "tyler"
    are_too_large_for_inches = stated == "in" and max(sizes) > 6
    if are_meshes and (are_too_large_for_inches or (not stated and speaks_of_mesh(heading))):
        stated = "mesh"
    if stated or not bare:
        draft.set(size_unit=stated)
        return

    is_laser = len(sizes) > 2 * LASER_CLASSES and max(sizes) > 130
    is_large = min(sizes) >= FINEST_SIEVE_UM or max(sizes) > COARSEST_MM or is_laser
    fits = {
        "mm": max(sizes) <= COARSEST_MM and not (is_american and are_meshes and not are_classes),
        "um": is_large and not is_american,
        "mesh": are_meshes,
    }
    fitting = ["phi"] if _are_phi_steps(texts) else [unit for unit in fits if fits[unit]]
    if len(fitting) == 1:
        draft.assume("size_unit", fitting[0], "The file does not give the sieves' unit.")
