"""Simulated photos, as files."""

import io
from functools import cache
from pathlib import Path

import numpy as np
import PIL.Image

from estimators.simulation.faces import cut_face
from estimators.simulation.film import film_frame
from estimators.simulation.rubble import Load, SceneStyle, rubble_frame
from estimators.simulation.singles import single_stone


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    options.setdefault("compress_level", 1)
    PIL.Image.fromarray(image).save(buffer, format, **options)
    return buffer.getvalue()


@cache
def film(seed, pieces=None):
    if pieces is None:
        pieces = 2 + seed % 11
    return film_frame(np.random.default_rng(seed), (150, 200), pieces)


@cache
def rubble(seed, d63_mm=20, side=320, depth_mm=3):
    load = Load(d63_mm, uniformity=2.0, top_mm=45, depth_mm=depth_mm, sinking=(0.7, 0.8))
    return rubble_frame(np.random.default_rng(seed), (side, side), 0.6, load, SceneStyle())


def face(copper_pct, defect=None, lamp=(1, 1, 1)):
    rng = np.random.default_rng(int(copper_pct * 100))
    return cut_face(rng, copper_pct, defect, lamp)


@cache
def single(seed):
    return single_stone(np.random.default_rng(seed))


def save(name, image):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(encoded(image))
    return name
