"""What someone asks to have trained, on the command line or on the server."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from estimators.errors import BadInput
from estimators.files.photos import KINDS
from estimators.imaging.camera import NEWEST_NETWORK, Setup
from estimators.learning.models import Example, Method
from estimators.mass.appearance import is_available
from estimators.particles.kind import PARTICLES
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity
from estimators.reports.content import ReportPart

SEGMENTER = "segmenter"
"""The kind of training that fine-tunes the outline networks."""


class OptionConflict(BadInput):
    """An option does not go with the others. The message names it as the command line does."""

    def __init__(self, option: str, message: str) -> None:
        super().__init__(message)
        self.option = option


@dataclass(frozen=True)
class TrainingRequest:
    """What to train, and how. The names are those of the command's options."""

    kind: str
    """The name of a quantity or of `PARTICLES`, or `SEGMENTER`."""
    recipe: str = "auto"
    seed: int = 0
    steps: int | None = None
    augment: bool = False
    grid_search: bool = False
    no_pretrained: bool = False
    target: str | None = None
    sieves: Sequence[float] | None = None
    start: Setup | None = None
    """What an earlier model, or a stream, remembers of the camera."""
    camera: Mapping[str, object] = field(default_factory=dict)
    """Parts of a `Setup`, by name, that overrule both that and the labels file."""

    def __post_init__(self) -> None:
        """Raise `BadInput` for options that do not go together."""
        is_quantity = self.kind in QUANTITIES
        is_curve = self.quantity.is_curve
        is_paper = self.recipe == "paper"
        is_particle_network = self.kind == PARTICLES.name and is_paper
        if self.target and (is_curve or not is_quantity):
            raise BadInput("--target is only for mass and copper.")
        if self.sieves and not (is_curve and is_quantity):
            raise BadInput("--sieves is only for psd.")
        if self.steps and self.kind != SEGMENTER:
            raise OptionConflict("steps", "--steps is only for segmenter.")
        if is_paper and is_curve:
            raise OptionConflict("recipe", "--recipe paper is only for mass, copper and particles.")
        if self.augment and not is_particle_network:
            raise OptionConflict("augment", "--augment is only for the paper's particles.")
        if self.grid_search and not is_particle_network:
            raise OptionConflict("grid_search", "--grid-search is only for the paper's particles.")

    @property
    def quantity(self) -> Quantity:
        """The one whose kind of model the training gives."""
        if self.kind == SEGMENTER:
            return PSD
        return KINDS[self.kind]

    def method(self, setup: Setup) -> Method:
        """Give the method that the model will remember, for images under that set-up."""
        setup = replace(setup, pretrained=self._uses_pretrained(), network=NEWEST_NETWORK)
        setup = replace(setup, sketch_only=False)
        is_own_column = self.target == self.quantity.column
        return Method(
            recipe=self.recipe,
            setup=setup,
            target=None if is_own_column else self.target,
            seed=self.seed,
            augment=self.augment,
            grid_search=self.grid_search,
        )

    def _uses_pretrained(self) -> bool:
        if self.no_pretrained or self.recipe != "auto":
            return False
        if self.kind not in QUANTITIES or not self.quantity.is_mass:
            return False
        return is_available()


def paper_report(
    request: TrainingRequest, examples: Sequence[Example], defective: Sequence[bool] = ()
) -> Iterator[ReportPart]:
    """Yield what the published method reports, if it is that which was trained."""
    report = request.quantity.estimator.paper_report
    if request.recipe != "paper" or report is None:
        return
    if not defective:
        defective = [False] * len(examples)
    yield from report(examples, defective, request.seed)
