import cv2
import mahotas
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from estimators.mass.haralick import haralick
from estimators.mass.paper import MODELS, paper_features
from tests.pictures import film


@given(st.integers(0, 99), st.integers(3, 140), st.integers(3, 40), st.integers(4, 256))
def test_haralick_features_equal_those_of_mahotas(seed, rows, columns, levels):
    grey = np.random.default_rng(seed).integers(0, levels, (rows, columns), np.uint8)
    expected = mahotas.features.haralick(grey, return_mean=True)
    np.testing.assert_allclose(haralick(grey), expected, rtol=1e-6, atol=1e-7)


def test_area_and_moments_are_those_of_the_papers_table():
    grey = cv2.cvtColor(film(1).image, cv2.COLOR_RGB2GRAY)
    values = grey.ravel().astype(float)
    moments = [values.mean(), values.std(), stats.skew(values), stats.kurtosis(values) + 3]
    assert paper_features(grey)[:5] == pytest.approx([(values >= 40).sum(), *moments])


def test_a_flat_image_has_finite_features():
    assert np.isfinite(paper_features(np.full((9, 9), 30, np.uint8))).all()


@pytest.mark.parametrize("name", MODELS)
def test_each_of_the_papers_models_learns_a_trend(name):
    x = np.random.default_rng(0).normal(size=(80, 2))
    y = x[:, 0]
    regression = MODELS[name](x[:60], y[:60])
    predicted = regression.predict(x[60:])
    assert np.corrcoef(predicted, y[60:])[0, 1] > 0.8
