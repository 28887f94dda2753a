"""Single stones as a kind of `estimate` and `train`. No stream measures them, so they are not
among `QUANTITIES`; a curve can be built from their classes and masses."""

from dataclasses import replace

from estimators.mass.quantity import MASS

PARTICLES = replace(MASS, name="particles")
