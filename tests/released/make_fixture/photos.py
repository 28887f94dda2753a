"""The photos, their truth, and the options that describe their cameras."""

from functools import cache

import numpy as np

from estimators.simulation import faces
from estimators.simulation.film import FIELD_MM, film_frame
from estimators.simulation.rubble import Load, Look, rubble_frame, sieve
from tests.pictures import encoded

SIEVES_MM = (2, 4, 5.6, 8, 11.2, 16, 22.4, 31.5)
SAMPLES = 14
PSD = ["--mm-per-px", "0.6"]
MASS = ["--mm-per-px", str(FIELD_MM / 200)]
COPPER = ["--roi", ",".join(map(str, faces.FACE)), "--card", ",".join(map(str, faces.CARD))]


@cache
def stones(seed):
    load = Load(11 + seed * 5 % 14 * 0.8, 1.8, 40, 5, (0.7, 0.8))
    return rubble_frame(np.random.default_rng(seed), (384, 384), 0.6, load, Look())


@cache
def film(seed):
    return film_frame(np.random.default_rng(seed), (150, 200), 2 + seed % 11)


def copper_pct(seed):
    return 86 + seed * 5 % 14 * 0.9


@cache
def photo(quantity, seed):
    if quantity == "psd":
        return encoded(stones(seed).image, "JPEG", quality=80)
    if quantity == "mass":
        return encoded(film(seed).image, "JPEG", quality=92)
    face = faces.cut_face(np.random.default_rng(seed), copper_pct(seed))
    return encoded(face, "JPEG", quality=92)


def seeds_of(quantity, sample):
    """List the seeds of a sample's photos. Those a multiple of 14 apart show the same grading."""
    if quantity == "psd":
        return [sample, sample + 140]
    return [sample]


def passing(sample):
    """Give a sample's percent passing each of `SIEVES_MM`, as a lab writes it."""
    frames = [stones(seed) for seed in seeds_of("psd", sample)]
    return [f"{pct:.1f}" for pct in sieve(frames, SIEVES_MM)]


def amount(quantity, seed):
    """Give a photo's mass or copper content, as a lab writes it."""
    value = film(seed).mass_g if quantity == "mass" else copper_pct(seed)
    return f"{value:.2f}"
