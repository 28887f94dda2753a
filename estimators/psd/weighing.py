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
from estimators.values.arrays import Image

G_PER_MM3 = 2.3e-3
"""Only to express masses as volumes; it cancels out of every percentage."""


@lru_cache(maxsize=4)
def particle_model(file: Blob) -> ParticleModel:
    model = modelfile.loads(PARTICLES, file)[0]
    assert isinstance(model, ParticleModel)
    return model


def weigh_particles(
    region: Image, cells: Cells, pixel_mm: tuple[float, float], file: Blob
) -> Particles:
    model, read = particle_model(file), [np.zeros((2, 0))]
    stones = (StoneFeatures(cutout=stone, pixel_mm=pixel_mm) for stone in cut_out(region, cells))
    while batch := list(islice(stones, 256)):
        read.append(np.array(model.read(batch)))
    retained_on_mm, mass_g = np.hstack(read)
    # Midway between the sieve that retains a stone and the next, which it passed.
    edges = np.append(model.classes_mm, model.classes_mm[-1] * 2**0.5)
    above = edges[np.searchsorted(edges, retained_on_mm) + 1]
    size_mm = np.sqrt(np.maximum(retained_on_mm, above / 2) * above)
    return shapes_of(cells, pixel_mm).sized(size_mm, mass_g / G_PER_MM3)
