"""All the tables."""

from beltlab.tables.comparisons import COMPARISONS
from beltlab.tables.estimates import ESTIMATES
from beltlab.tables.particles import PARTICLES
from beltlab.tables.rollups import ROLLUPS
from beltlab.tables.size_classes import SIZE_CLASSES

TABLES = (ESTIMATES, ROLLUPS, SIZE_CLASSES, COMPARISONS, PARTICLES)
