"""Measuring a frame of stones. torch is imported only once there is a frame to outline."""

from estimators.errors import Refusal
from estimators.files import modelfile
from estimators.files.disk import Blob
from estimators.imaging.camera import Setup
from estimators.imaging.edges import Sharpness, sharpness_of
from estimators.imaging.gate import as_taken, sharpness_in
from estimators.imaging.image_drift import log_trait
from estimators.imaging.overlay import Overlay
from estimators.learning.estimator import Estimator
from estimators.learning.models import Method
from estimators.particles.kind import PARTICLES
from estimators.psd.cells import Cells
from estimators.psd.features import SurfaceFeatures
from estimators.psd.fitting import fit
from estimators.psd.model import UNCALIBRATED, CurveModel
from estimators.psd.networks import Segment, network_of, outline_with_network
from estimators.psd.overlay import overlay_of
from estimators.psd.particles import Particles, size_particles
from estimators.psd.quantity import PSD
from estimators.psd.sight import check_sight
from estimators.psd.summarising import check_explained, summarise
from estimators.translation import gettext_noop
from estimators.values.arrays import Image

NO_SCALE = gettext_noop(
    "no scale: give the camera's millimetres per pixel, or mark a ball or a ruler on this photo, "
    "on its page or with --ball or --ruler"
)


def outline(image: Image, setup: Setup, segment: Segment | None = None) -> Cells:
    """Outline the stones in the set-up's region of a whole image."""
    region = setup.region(setup.corrected(image))
    return outline_region(region, setup.for_image(image), segment)


def outline_region(region: Image, setup: Setup, segment: Segment | None = None) -> Cells:
    if setup.sam:
        from estimators.psd.outlining.sam import outline_with_sam

        cells = outline_with_sam(region)
    else:
        cells = outline_with_network(region, setup, segment)
    return cells.within(setup.placement)


def particles_in(region: Image, cells: Cells, setup: Setup) -> Particles:
    """Size the outlined stones: by the set-up's particle model, or else by their geometry."""
    assert setup.pixel_mm
    cells = cells.within(setup.placement)
    if setup.particle_model is None:
        return size_particles(cells, setup.pixel_mm, network_of(setup))
    from estimators.psd.weighing import weigh_particles

    return weigh_particles(region, cells, setup.pixel_mm, setup.particle_model)


def measure(
    image: Image, setup: Setup, cells: Cells | None = None, segment: Segment | None = None
) -> SurfaceFeatures:
    """Reduce a whole image that has passed the gate to its features, or raise `Refusal`.

    Pass `cells` if the frame has been outlined already, or `segment` to outline without torch.
    """
    setup = setup.for_image(image)
    image = setup.corrected(image)
    region = setup.region(image)
    if setup.pixel_mm is None:
        raise Refusal(NO_SCALE)
    if cells is None:
        cells = outline_region(region, setup, segment)
    sharpness = sharpness_in(image, setup)
    check_sight(region, cells, sharpness, as_taken(image, setup))
    check_explained(cells)
    return features_of(region, cells, setup, sharpness)


def features_of(
    region: Image, cells: Cells, setup: Setup, sharpness: Sharpness | None = None
) -> SurfaceFeatures:
    """Size a region's stones and sum them up, without any check of the picture."""
    if setup.pixel_mm is None:
        raise Refusal(NO_SCALE)
    sharpness = sharpness or sharpness_of(region)
    cells = cells.within(setup.placement)
    particles = particles_in(region, cells, setup)
    # The published method adds up only the stones that show.
    whole_load = setup.particle_model is None
    network = network_of(setup)
    return summarise(region, cells, particles, sharpness, setup.pixel_mm, network, whole_load)


def overlay(
    region: Image, setup: Setup, cells: Cells | None = None, touched: Image | None = None
) -> Overlay:
    """Show a region's stones. Pass `cells` if it has been outlined already."""
    cells = (cells or outline_region(region, setup)).within(setup.placement)
    stones = particles_in(region, cells, setup) if setup.pixel_mm else None
    return overlay_of(cells, stones, touched)


def check_frame(frame: SurfaceFeatures, method: Method) -> None:
    """Raise `Refusal` for a frame that a calibration must not learn from."""
    if not frame.is_loaded:
        raise Refusal("it shows an empty belt")


def load_curve_model(data: bytes) -> CurveModel:
    """Open a file of `train psd`, `train segmenter` or `train particles`."""
    if modelfile.quantity_of(data) == PARTICLES.name:
        return _curve_model_of_particles(Blob(data))
    model = modelfile.loads(PSD, data)[0]
    assert isinstance(model, CurveModel)
    return model


def _curve_model_of_particles(file: Blob) -> CurveModel:
    """Make an uncalibrated model that sizes and weighs each stone with this particle model."""
    from estimators.psd.weighing import particle_model

    model = particle_model(file)
    setup = Setup(particle_model=file, network=model.method.setup.network)
    return CurveModel(
        method=Method(model.method.recipe, setup),
        summary=model.summary,
        sieves_mm=tuple(sieve_mm for sieve_mm in model.classes_mm if sieve_mm > 0),
    )


def image_traits(frame: SurfaceFeatures) -> dict[str, float]:
    """Name the logarithms of the texture's measures, by which a changed camera is noticed."""
    traits = {}
    for number, value in enumerate(log_trait(frame.texture), 1):
        traits[f"{gettext_noop('texture')} {number}"] = value
    return traits


ESTIMATOR = Estimator(
    measure=measure,
    fit=fit,
    features_type=SurfaceFeatures,
    model_type=CurveModel,
    check_frame=check_frame,
    image_traits=image_traits,
    overlay=overlay,
    untrained=UNCALIBRATED,
)
