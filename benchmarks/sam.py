"""SAM 2.1 tiny, prompted the quickest way, on the photos whose outlines no SAM has drawn.

Takes minutes, and needs the extra `pretrained`.
"""

import time
from pathlib import Path

from benchmarks.data_sets import (
    LINE_CAMERA,
    LINE_FRAME,
    LINE_FRAME_MASK,
)
from benchmarks.frame_speed import sustained_s
from benchmarks.outlines import read_outlined, scored
from benchmarks.timing import (
    report,
    report_ratio,
)
from estimators.compute.pretrained import load_pretrained
from estimators.files.images import decode, read_mask
from estimators.imaging.camera import NEWEST_NETWORK
from estimators.psd.estimator import outline
from estimators.psd.outlining import sam
from estimators.psd.outlining.learning.public_sets import kept_for_scoring, outlined_photos
from estimators.psd.outlining.quick_sam import outline_quickly
from estimators.psd.outlining.scoring import Score, match, score


def run(data: Path, scratch: Path) -> None:
    load_pretrained(sam.NAME, "Sam2Model")
    _on_the_line_frame(data)
    # The shipped networks have learnt from these. `pretrain --score` gives their figure.
    pebbles = read_outlined(outlined_photos(data / "real/pebbles"))
    report("pebbles: SAM", str(score(outline_quickly, pebbles)))
    rubble = read_outlined(kept_for_scoring(data / "real/cdw_belt")[::4])
    report(f"cdw_belt, {len(rubble)} photos: SAM", str(score(outline_quickly, rubble)))
    report(f"cdw_belt, {len(rubble)} photos: Beltlab", str(scored(rubble, NEWEST_NETWORK)))


def _on_the_line_frame(data: Path) -> None:
    jpeg = (data / LINE_FRAME).read_bytes()
    image = decode(jpeg)
    tile = (slice(sam.TILE_PX), slice(sam.TILE_PX))
    true_labels = read_mask(data / LINE_FRAME_MASK)[tile]
    start = time.perf_counter()
    theirs = outline_quickly(image[tile]).labels
    tiles_s = 16 * (time.perf_counter() - start)
    report_ratio("4096 px frame", sustained_s(jpeg), "SAM, 16 times one tile", tiles_s)
    ours = outline(image, LINE_CAMERA).in_pixels(image, LINE_CAMERA)[tile]
    report("that tile: SAM", str(Score([match(theirs, true_labels)])))
    report("that tile: Beltlab", str(Score([match(ours, true_labels)])))
