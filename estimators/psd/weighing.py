"""The published way to a curve: cut every stone out, classify and weigh it, and add up."""

from functools import lru_cache
from itertools import islice

import numpy as np

from estimators.files import modelfile
from estimators.files.disk import Blob
from estimators.particles.cutouts import cut_out
from estimators.particles.estimator import ParticleModel, StoneFeatures
from estimators.particles.kind import PARTICLES
from estimators.psd.cells import Cells
from estimators.psd.particles import Particles, shapes_of
from estimators.values.arrays import Floats, Image

G_PER_MM3 = 2.3e-3
"""Only to express masses as volumes; it cancels out of every percentage."""
STONES_AT_ONCE = 256
"""Only this many cut-outs are in memory at a time."""


@lru_cache(maxsize=4)
def particle_model(file: Blob) -> ParticleModel:
    model = modelfile.loads(PARTICLES, file)[0]
    assert isinstance(model, ParticleModel)
    return model


def weigh_particles(
    region: Image, cells: Cells, pixel_mm: tuple[float, float], file: Blob
) -> Particles:
    """Size and weigh each outlined stone with the particle model in `file`."""
    model = particle_model(file)
    stones = (StoneFeatures(cutout=stone, pixel_mm=pixel_mm) for stone in cut_out(region, cells))
    retained_on_mm: Floats = np.zeros(0)
    mass_g: Floats = np.zeros(0)
    while batch := list(islice(stones, STONES_AT_ONCE)):
        batch_retained_on_mm, batch_mass_g = model.read(batch)
        retained_on_mm = np.append(retained_on_mm, batch_retained_on_mm)
        mass_g = np.append(mass_g, batch_mass_g)
    size_mm = _middle_of_class_mm(retained_on_mm, model.classes_mm)
    return shapes_of(cells, pixel_mm).sized(size_mm, mass_g / G_PER_MM3)


def _middle_of_class_mm(retained_on_mm: Floats, classes_mm: tuple[float, ...]) -> Floats:
    """Give the size midway between the sieve that retains each stone and the next coarser one."""
    # The coarsest class has no sieve above it, so it ends one step of a usual series further on.
    sieves_mm = np.append(classes_mm, classes_mm[-1] * 2**0.5)
    passed_mm = sieves_mm[np.searchsorted(sieves_mm, retained_on_mm) + 1]
    # No class counts as wider than a doubling. The pan's would reach down to 0.
    from_mm = np.maximum(retained_on_mm, passed_mm / 2)
    return np.sqrt(from_mm * passed_mm)
