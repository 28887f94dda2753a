"""Measuring a frame of stones. torch is imported only once there is a frame to outline."""

from estimators.errors import Refusal
from estimators.files import modelfile
from estimators.files.disk import Blob
from estimators.imaging.camera import Setup
from estimators.imaging.image_drift import log_trait
from estimators.imaging.screening import check_focus_on_bare_belt, examine, is_noise
from estimators.learning.estimator import Estimator
from estimators.learning.models import Method
from estimators.particles.kind import PARTICLES
from estimators.psd.cells import Cells, Cover
from estimators.psd.features import SurfaceFeatures
from estimators.psd.fitting import fit
from estimators.psd.model import UNCALIBRATED, CurveModel
from estimators.psd.networks import FIRST_NETWORK, network_of
from estimators.psd.particles import Particles, size_particles
from estimators.psd.quantity import PSD
from estimators.psd.summarising import check_explained, summarise
from estimators.values.arrays import Image

BARE_BELT = 0.98
"""Of the region."""


def outline(image: Image, setup: Setup) -> Cells:
    return _outline(setup.region(setup.corrected(image)), setup)


def _outline(region: Image, setup: Setup) -> Cells:
    if setup.sam:
        from estimators.psd.outlining.sam import outline_with_sam

        return outline_with_sam(region)
    if network_of(setup) == FIRST_NETWORK:
        from estimators.psd.first_network import segmenter

        return segmenter.segmenter_with(setup.outline_weights)(region)
    from estimators.psd.outlining.segmenter import segmenter_with

    return segmenter_with(setup.outline_weights)(region)


def sized(region: Image, cells: Cells, setup: Setup) -> Particles:
    assert setup.pixel_mm
    if setup.particle_model is None:
        return size_particles(cells, setup.pixel_mm, network_of(setup))
    from estimators.psd.weighing import weigh_particles

    return weigh_particles(region, cells, setup.pixel_mm, setup.particle_model)


def measure(image: Image, setup: Setup, cells: Cells | None = None) -> SurfaceFeatures:
    """Pass `cells` if the frame has been outlined already."""
    region = setup.region(setup.corrected(image))
    if setup.pixel_mm is None:
        raise Refusal("no scale: sizes need the millimetres per pixel")
    health = examine(region)
    health.check_exposure()
    if is_noise(region):
        raise Refusal("the image is only noise: check the camera and its cable")
    cells = cells or _outline(region, setup)
    if cells.share_of(Cover.BELT) > BARE_BELT:
        check_focus_on_bare_belt(region)
    else:
        health.check_focus()
    check_explained(cells)
    particles = sized(region, cells, setup)
    whole_load = setup.particle_model is None
    return summarise(region, cells, particles, setup.pixel_mm, network_of(setup), whole_load)


def check_frame(frame: SurfaceFeatures, method: Method) -> None:
    if not frame.is_loaded:
        raise Refusal("it shows an empty belt")


def load_curve_model(data: bytes) -> CurveModel:
    """From a file of `train psd`, `train segmenter` or `train particles`."""
    if modelfile.quantity_of(data) != PARTICLES.name:
        model = modelfile.loads(PSD, data)[0]
        assert isinstance(model, CurveModel)
        return model
    from estimators.psd.weighing import particle_model

    stones = particle_model(file := Blob(data))
    sieves_mm = tuple(sieve for sieve in stones.classes_mm if sieve > 0)
    method = Method(
        stones.method.recipe, Setup(particle_model=file, network=stones.method.setup.network)
    )
    return CurveModel(method=method, summary=stones.summary, sieves_mm=sieves_mm)


def image_traits(frame: SurfaceFeatures) -> dict[str, float]:
    traits = {}
    for number, value in enumerate(log_trait(frame.texture), 1):
        traits[f"texture {number}"] = value
    return traits


ESTIMATOR = Estimator(
    measure=measure,
    fit=fit,
    features_type=SurfaceFeatures,
    model_type=CurveModel,
    check_frame=check_frame,
    image_traits=image_traits,
    untrained=UNCALIBRATED,
)
