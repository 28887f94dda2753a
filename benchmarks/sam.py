"""SAM 2.1 on one tile of the 4096 px frame. Takes minutes, and needs the extra `pretrained`."""

import time
from pathlib import Path

from benchmarks.frame_speed import LINE, sustained_s
from benchmarks.timing import report, report_ratio
from estimators.images import decode, read_mask
from estimators.pretrained import load_pretrained
from estimators.psd.estimator import outline
from estimators.psd.outlining import sam
from estimators.psd.outlining.scoring import match


def run(data: Path, scratch: Path) -> None:
    path, corner = data / "simulated/line_frame/f0.jpg", (slice(sam.TILE_PX),) * 2
    image, true = decode(path.read_bytes()), read_mask(path.with_name("f0_mask.png"))[corner]
    load_pretrained(sam.NAME, "Sam2Model")
    start = time.perf_counter()
    theirs = sam.outline_with_sam(image[corner]).labels
    tiles_s = 16 * (time.perf_counter() - start)
    report_ratio("4096 px frame", sustained_s(path.read_bytes()), "SAM, 16 times one tile", tiles_s)
    ours = outline(image, LINE).in_pixels(image, LINE)[corner]
    report("that tile: F1", f"{match(ours, true).f1:.3f}; SAM {match(theirs, true).f1:.3f}")
