"""Streams that have frames and lab results to report on."""

from datetime import timedelta

import pytest

from beltlab.streams.setups import create_stream
from estimators.simulation.faces import FACE
from estimators.simulation.rubble import sieve
from tests.pictures import face, rubble
from tests.plants import MONDAY, drain

LAB_SIEVES_MM = [4, 8, 16, 45]


def send_sieved_samples(site, hours_apart, hidden_sand_pct=0, count=12):
    """Send frames of the crusher, and the lab's sieving of each."""
    rows = ["sample,sieve_mm,passing_pct"]
    for seed in range(count):
        shot = rubble(seed, 12 + seed)
        taken_at = MONDAY + timedelta(hours=hours_apart * seed)
        site.send(shot.image, f"S{seed}", taken_at, site.crusher)
        for sieve_mm, of_stones_pct in zip(
            LAB_SIEVES_MM, sieve([shot], LAB_SIEVES_MM), strict=True
        ):
            passing_pct = hidden_sand_pct + (1 - hidden_sand_pct / 100) * of_stones_pct
            rows.append(f"S{seed},{sieve_mm},{passing_pct:.1f}")
    site.lab("\n".join(rows))
    drain()


@pytest.fixture
def sieved(site):
    """A site whose crusher has samples over four days, and no calibration."""
    send_sieved_samples(site, hours_apart=7)
    return site


@pytest.fixture
def sieved_once(site):
    """A site whose crusher has only the sample S0."""
    send_sieved_samples(site, hours_apart=0, count=1)
    return site


@pytest.fixture
def calibrated(site):
    """A site whose lab finds a fifth of sand, which lies hidden under the stones."""
    send_sieved_samples(site, hours_apart=1, hidden_sand_pct=20)
    assert site.train(site.crusher).version.deployments.exists()
    return site


@pytest.fixture
def cabinet(site):
    """A stream with a trained model of copper."""
    stream = create_stream(site.plant, "Cabinet", ["copper"], roi=FACE)
    rows = ["sample,copper_pct"]
    for copper_pct in range(84, 100):
        code = f"C{copper_pct}"
        site.send(face(copper_pct), code, MONDAY + timedelta(minutes=copper_pct), stream)
        lab_error = -0.3 if copper_pct % 2 else 0.3
        rows.append(f"{code},{copper_pct + lab_error}")
    site.lab("\n".join(rows))
    site.train(stream)
    return stream
