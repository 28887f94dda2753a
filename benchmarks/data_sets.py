"""Photos and cameras of the test sets that several benchmarks use. Paths are inside DATA."""

from estimators.imaging.camera import Box, Setup

LINE_FRAME = "simulated/line_frame/f0.jpg"
"""4096 pixels a side."""
LINE_FRAME_MASK = "simulated/line_frame/f0_mask.png"
LINE_MM_PER_PX = 0.37
LINE_CAMERA = Setup(mm_per_px=LINE_MM_PER_PX)
REAL_STONE_PHOTOS = ("real/blasted_full/22.jpg", "real/plant_ore/01_00000.jpg")

SHRIMP_LABELS = "real/shrimp/labels.csv"
"""125 weighed photos of 640 x 360 pixels."""

CUT_FACES = "simulated/cut_faces"
CABINET = Setup(roi=Box(40, 40, 160, 160), card=Box(250, 90, 60, 60))
"""The camera of `CUT_FACES`."""
