"""Measuring frames in the plant, with the code that the server's workers use."""

import zlib
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from importlib.util import find_spec

from beltlab.agent.frame_queue import FrameQueue, MeasuringFailed
from beltlab.agent.graph_store import FILES_KEPT, load_segmenter
from beltlab.agent.link import NotAllowed, ServerLink
from beltlab.agent.spool import FrameLost
from beltlab.agent.spool_rows import SpooledFrame, SpoolNote, SpoolState
from beltlab.agent.state import SharedState
from beltlab.agent_messages import MeasuringKey, PackedMeasurement
from estimators.compute import pretrained
from estimators.compute.threads import THREADS, in_threads
from estimators.imaging.camera import Setup
from estimators.imaging.measuring_files import measure_file
from estimators.mass.quantity import MASS
from estimators.particles.estimator import NetworkReader
from estimators.psd.networks import Segment
from estimators.psd.quantity import PSD
from estimators.psd.weighing import particle_model
from estimators.quantities import QUANTITIES

FRAMES_AT_A_TIME = 2 * THREADS


@dataclass(frozen=True)
class _Method:
    """How the frames of one measuring key are measured."""

    measuring_key: str
    setup: Setup
    quantities: list[str]
    segment: Segment | None


class LocalMeasurer:
    def __init__(self, state: SharedState, link: ServerLink) -> None:
        self._state = state
        self._link = link
        self._queue = FrameQueue(state.spool)
        self._fetch_setup = cache(link.fetch_setup)  # A version of a set-up never changes.
        self._segmenter = lru_cache(FILES_KEPT)(self._load_segmenter)

    def step(self) -> bool:
        """Measure the newest few frames, also under overload. Say whether there were any."""
        spool = self._state.spool
        frames = self._queue.next_frames(FRAMES_AT_A_TIME, SpoolState.NEW)
        current_key = spool.note(SpoolNote.MEASURING_KEY)
        if not frames or not current_key:
            return False
        # One key at a time, since the agent may be able to follow one and not another.
        measuring_key = _key_of(frames[0], current_key)
        frames = [frame for frame in frames if _key_of(frame, current_key) == measuring_key]
        try:
            method = self._method_for(measuring_key)
        except Exception:
            for frame in frames:
                self._queue.postpone(frame)
            raise
        self._measure_all(method, frames)
        return True

    def _measure_all(self, method: _Method, frames: list[SpooledFrame]) -> None:
        """A frame that fails stays new, since the cause may pass, as a lack of memory does."""
        failures = []
        futures = in_threads(partial(self._measure, method), frames)
        for frame, future in zip(frames, futures, strict=True):
            self._state.unmeasured.discard(frame.time_us)
            try:
                measurement = future.result()
            except FrameLost:
                continue  # The spool has reported it.
            except Exception as error:
                self._queue.postpone(frame)
                self._state.unmeasured.add(frame.time_us)
                failures.append(f"{frame.name} waits. Measuring it failed: {error!r}")
                continue
            self._state.spool.move([frame], SpoolState.MEASURED, measurement)
            self._state.to_send.set()
        if failures:
            raise MeasuringFailed(failures[0])

    def _method_for(self, measuring_key: str) -> _Method:
        key = MeasuringKey.parse(measuring_key)
        for quantity, extractor in key.extractors.items():
            if not _can_measure(quantity, extractor):
                raise NotAllowed(
                    "This agent measures differently from the server. Give both one version."
                )
        network = key.extractors.get(PSD.name)
        setup = self._fetch_setup(key.setup_id, network).as_setup()
        setup = replace(setup, pretrained=key.pretrained, network=network or setup.network)
        _check_libraries(setup, list(key.extractors))
        segment = None
        if network and not setup.sam:
            segment = self._segmenter(key.setup_id, network)
        return _Method(measuring_key, setup, list(key.extractors), segment)

    def _load_segmenter(self, setup_id: int, network: int) -> Segment:
        name = self._fetch_setup(setup_id, network).graphs
        if not name:
            raise NotAllowed(
                "The server is too old to give this agent its outline network. "
                "Upgrade the server, or run the agent without --local."
            )
        fetch = partial(self._link.fetch_graphs, setup_id, network)
        return load_segmenter(self._state.spool.graphs_folder / name, network, fetch)

    def _measure(self, method: _Method, frame: SpooledFrame) -> PackedMeasurement:
        data = self._state.spool.image(frame)
        measurement, image_size = measure_file(
            data, method.setup, method.quantities, segment=method.segment
        )
        return PackedMeasurement(
            measuring_key=method.measuring_key,
            features={name: zlib.compress(data) for name, data in measurement.features.items()},
            refusals=measurement.refusals,
            trouble=measurement.trouble,
            image_size=image_size,
        )


def _key_of(frame: SpooledFrame, current_key: str) -> str:
    # The server names another key for a frame from before a change of the set-up.
    asked_for = frame.measurement
    return asked_for.measuring_key if asked_for else current_key


def _can_measure(name: str, extractor: int) -> bool:
    quantity = QUANTITIES.get(name)
    if quantity is None:
        return False
    if quantity.is_curve:
        # Every outline network so far is still shipped. Other quantities have one way each.
        return 1 <= extractor <= quantity.extractor
    return extractor == quantity.extractor


def _check_libraries(setup: Setup, quantities: list[str]) -> None:
    """Let the frames wait for a missing extra. Measured without it, they would be refused."""
    if pretrained.is_installed():
        return
    if MASS.name in quantities and setup.pretrained:
        raise _lacking_extra("mass model uses a pretrained network")
    if PSD.name in quantities and setup.sam:
        raise _lacking_extra("stones are outlined by SAM")
    if PSD.name in quantities and _weighs_by_network(setup) and not find_spec("torch"):
        raise _lacking_extra("particle model is the published network")


def _weighs_by_network(setup: Setup) -> bool:
    if setup.particle_model is None:
        return False
    return isinstance(particle_model(setup.particle_model).reader, NetworkReader)


def _lacking_extra(cause: str) -> NotAllowed:
    return NotAllowed(
        f"This stream's {cause}, which needs the large extra 'pretrained'. Run the install command "
        "of its set-up page with [local,pretrained] in the brackets, or run the agent without "
        "--local. The frames wait in the spool."
    )
