"""Measuring frames in the plant, with the code that the server's workers use."""

import base64
import json
import re
import zlib
from dataclasses import replace
from functools import cache

from beltlab.agent.link import Link, NotAllowed
from beltlab.agent.spool import Spooled
from beltlab.agent.state import State
from estimators.compute.threads import THREADS, in_threads
from estimators.errors import BadInput
from estimators.files.images import decode
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import Measurement, measure_frame
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES


class Measurer:
    def __init__(self, state: State, link: Link) -> None:
        self._state, self._setup = state, cache(link.setup)

    def step(self) -> bool:
        """Whether there was anything to measure. Under overload the newest still come first."""
        spool = self._state.spool
        frames, usual = spool.newest("new", 2 * THREADS), spool.note("recipe")
        if not (frames and usual):
            return False
        # The server names another recipe for a frame from before a change of the set-up.
        recipes = [
            json.loads(frame.measured)["recipe"] if frame.measured else usual for frame in frames
        ]
        tasks = [
            (frame, recipe, *self._understood(recipe))
            for frame, recipe in zip(frames, recipes, strict=True)
        ]
        for frame, done in zip(
            frames, in_threads(lambda task: self._measure(*task), tasks), strict=True
        ):
            spool.move([frame], "measured", done.result())
            self._state.to_send.set()
        return True

    def _understood(self, recipe: str) -> tuple[Setup, list[str]]:
        number, *parts = recipe.split("-")
        extractors = {name: int(n) for name, n in re.findall(r"([a-z]+)(\d+)", " ".join(parts))}
        if not all(_can_measure(name, extractor) for name, extractor in extractors.items()):
            raise NotAllowed(
                "This agent measures differently from the server. Give both one version."
            )
        camera = replace(self._setup(number), pretrained="pretrained" in parts)
        if PSD.name in extractors:
            camera = replace(camera, network=extractors[PSD.name])
        return camera, list(extractors)

    def _measure(self, frame: Spooled, recipe: str, camera: Setup, quantities: list[str]) -> str:
        try:
            found = measure_frame(decode(self._state.spool.image(frame)), camera, quantities)
        except BadInput as reason:
            found = Measurement({}, dict.fromkeys(quantities, str(reason)))
        packed = {
            name: base64.b64encode(zlib.compress(data)).decode()
            for name, data in found.features.items()
        }
        return json.dumps(
            {
                "recipe": recipe,
                "features": packed,
                "refusals": found.refusals,
                "trouble": found.trouble,
            }
        )


def _can_measure(quantity: str, extractor: int) -> bool:
    """Particle size has every network so far. The other quantities have one way each."""
    if quantity == PSD.name:
        return 1 <= extractor <= QUANTITIES[quantity].extractor
    return quantity in QUANTITIES and extractor == QUANTITIES[quantity].extractor
