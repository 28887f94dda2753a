"""One run of `estimate`: every option is checked first, and then the estimates come one by one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from beltlab.library.camera import setup_parts
from beltlab.library.estimates import Estimate, estimate_of
from beltlab.library.inputs import InputPhoto, listed, photos_in
from beltlab.library.model_choice import choose_model
from beltlab.library.one_core import MOST_PIXELS_ON_ONE_CORE, on_one_core
from beltlab.library.options import EstimateOptions, check_choice, check_keywords, optional_path
from beltlab.library.origins import ArrayOrigin, FileOrigin, Origin
from beltlab.library.output_folders import OutputFolders
from beltlab.library.reference import corrector
from estimators.compute.threads import in_threads
from estimators.errors import BadInput, Refusal
from estimators.files.photos import KINDS, setup_for
from estimators.learning.models import Model
from estimators.learning.samples import Pending, estimate_sample
from estimators.psd.model import UNCALIBRATED, CurveModel
from estimators.values.answers import Answer, CurveAnswer, Refused
from estimators.values.arrays import Image
from estimators.values.features import Features


@dataclass(frozen=True)
class _Measured:
    """A photo's features, or why it has none. A stored exception would keep the image alive."""

    origin: Origin | None
    features: Features | None = None
    reason: str = ""
    is_bad_input: bool = False

    def features_or_refusal(self) -> Features:
        if self.features is None:
            raise Refusal(self.reason)
        return self.features


class Estimation:
    def __init__(
        self,
        kind: str,
        given: object,
        model: object,
        mm_per_px: float | None,
        options: EstimateOptions,
    ) -> None:
        """Raise `BadInput` for anything that is wrong with the run as a whole."""
        check_choice("kind", kind, KINDS)
        check_keywords(options, EstimateOptions.__annotations__)
        camera = setup_parts(mm_per_px, options)
        self._quantity = KINDS[kind]
        self._by_sample = options.get("by_sample")
        self._folders = OutputFolders(
            overlays=optional_path("overlays", options.get("overlays")),
            masks=optional_path("masks", options.get("masks")),
            stones=optional_path("stones", options.get("stones")),
        )
        self._model = choose_model(self._quantity, model, options)

        items = listed(given)
        self.photos = photos_in(items)
        paths = [Path(item) for item in items if isinstance(item, str | PathLike)]
        self._folders.refuse_to_overwrite([each.photo for each in self.photos], paths)
        remembered = self._model.method.setup
        self._setups = {each: setup_for(camera, each.photo, remembered) for each in self.photos}
        self._corrected = corrector(self._quantity, self._model, camera, options)
        self.errors: list[str] = []
        """Names each photo so far that could not be used, with the cause. Those are refused."""

    def estimates(self, advance: Callable[[], None] = lambda: None) -> Iterator[Estimate[Any]]:
        """Yield one for each photo or sample, in order. `advance` is called after each photo."""
        kind = self._quantity.name
        frames_by_sample: dict[str, list[Pending]] = defaultdict(list)
        for given, measured in zip(self.photos, self._measure_all(), strict=True):
            photo = given.photo
            if measured.is_bad_input:
                self.errors.append(f"{photo.name}: {measured.reason}")
            if self._by_sample:
                frames_by_sample[photo.sample].append(measured.features_or_refusal)
            else:
                answer = _answer(self._model, [measured.features_or_refusal])
                yield estimate_of(kind, answer, image=photo.name, origin=measured.origin)
            advance()
        for sample, frames in frames_by_sample.items():
            yield estimate_of(kind, _answer(self._model, frames), sample=sample)

    def raise_errors(self) -> None:
        """Raise `BadInput` if any photo could not be used."""
        if not self.errors:
            return
        message = self.errors[0]
        if len(self.errors) > 1:
            message += f" {len(self.errors) - 1} more could not be used."
        raise BadInput(message)

    def _measure_all(self) -> Iterator[_Measured]:
        if len(self.photos) == 1:
            # Networks keep buffers for each thread, which a loop of calls would set up each time.
            yield self._measure(self.photos[0])
            return
        for future in in_threads(self._measure, self.photos):
            yield future.result()

    def _measure(self, given: InputPhoto) -> _Measured:
        setup = self._setups[given]
        origin: Origin | None = None
        try:
            image = given.read(setup.decoding)
            if given.pixels is None:
                origin = FileOrigin.of(given.photo.path, image, setup)
            else:
                origin = ArrayOrigin.of(image, setup)
            with self._cores_for(image):
                features = self._folders.measure(self._quantity, given.photo, image, setup)
            return _Measured(origin, self._corrected(features))
        except Refusal as reason:
            return _Measured(origin, reason=str(reason))
        except BadInput as error:
            return _Measured(origin, reason=str(error), is_bad_input=True)

    def _cores_for(self, image: Image) -> AbstractContextManager[None]:
        height, width = image.shape[:2]
        is_small = height * width <= MOST_PIXELS_ON_ONE_CORE
        if self._quantity.is_curve and len(self.photos) == 1 and is_small:
            return on_one_core()
        return nullcontext()


def _answer(model: Model, frames: Sequence[Pending]) -> Answer:
    try:
        return estimate_sample(model, frames).as_answer()
    except Refusal as reason:
        return Refused(reason=str(reason), largest_mm=_largest_mm(model, frames))


def _largest_mm(model: Model, frames: Sequence[Pending]) -> float | None:
    """Find the largest stone, which a calibration's refusal must not hide."""
    if not isinstance(model, CurveModel):
        return None
    try:
        answer = estimate_sample(UNCALIBRATED, frames).as_answer()
    except Refusal:
        return None
    assert isinstance(answer, CurveAnswer)
    return answer.largest_mm
