"""A copper stream, before and after its first model."""

from datetime import timedelta

import pytest

from tests.plants import MONDAY
from tests.sampled_streams import Cabinet


@pytest.fixture
def cabinet(site):
    return Cabinet(site)


@pytest.fixture
def shifted(cabinet):
    """Its first model is live, and since the next day the lab has read two points more."""
    cabinet.sample(20)
    cabinet.train()
    cabinet.sample(12, bias=2, at=MONDAY + timedelta(1))
    return cabinet
