"""What a new stream can look at: each sensible pair of a quantity and a kind of stream."""

from typing import NamedTuple

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.streams.models import Stream
from beltlab.streams.quantities import label_of
from estimators.quantities import QUANTITIES
from estimators.quantity import Form


class Scene(NamedTuple):
    form: Form
    kind: Stream.Kind
    title: StrOrPromise
    note: StrOrPromise


_SCENES = (
    Scene(Form.CURVE, Stream.Kind.BELT, _("Stones on a belt"), _("A fixed camera, all shift long")),
    Scene(Form.MASS, Stream.Kind.BELT, _("Loose pieces on a belt"), _("Film or scrap, in kg/h")),
    Scene(Form.CONTENT, Stream.Kind.CABINET, _("Cut faces of metal"), _("In a light cabinet")),
    Scene(Form.CURVE, Stream.Kind.STOCKPILE, _("A stockpile"), _("Hand-held, with a ball in view")),
    Scene(Form.CURVE, Stream.Kind.BENCH, _("Stones on a bench"), _("One sample at a time")),
    Scene(Form.MASS, Stream.Kind.BENCH, _("Loose pieces on a bench"), _("One sample at a time")),
)


class Subject(NamedTuple):
    scene: Scene
    quantity: str

    @property
    def key(self) -> str:
        return f"{self.scene.kind}-{self.quantity}"

    @property
    def label(self) -> str:
        return label_of(self.quantity)

    @property
    def drawing(self) -> str:
        """The id of its load's drawing in `scenes.svg`."""
        if self.scene.kind == Stream.Kind.STOCKPILE:
            return "heap"
        return self.scene.form.name.lower()


def subjects() -> list[Subject]:
    return [
        Subject(scene, name)
        for scene in _SCENES
        for name, quantity in QUANTITIES.items()
        if quantity.form == scene.form
    ]


def further_quantities(stream: Stream) -> list[str]:
    """Name what a stream of its kind can measure, and it does not yet."""
    of_its_kind = [each.quantity for each in subjects() if each.scene.kind == stream.kind]
    return [name for name in of_its_kind if name not in stream.quantities]
