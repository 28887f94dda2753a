"""`--local` against the server's own views: its network, its store of them, and missing extras."""

import threading
import zlib

import httpx
import numpy as np
import pytest

from beltlab.agent.config import CameraConfig
from beltlab.agent.link import NotAllowed, ServerLink
from beltlab.agent.local import LocalMeasurer
from beltlab.agent.spool import Spool
from beltlab.agent.spool_rows import CapturedImage, SpoolNote, SpoolState
from beltlab.agent.state import SharedState
from beltlab.streams import attachments
from estimators.errors import BadInput
from estimators.files import images
from estimators.imaging.camera import Setup
from estimators.mass.quantity import MASS
from estimators.psd.estimator import measure
from estimators.psd.model import UNCALIBRATED
from estimators.psd.outlining.weights import networks_from, weights_of
from estimators.psd.quantity import PSD
from tests.network_upgrade import released_weights
from tests.pictures import encoded, rubble
from tests.spooling import NOON

IMAGE = rubble(9001, depth_mm=6).image


class Plant:
    """An agent's measuring part, whose requests go straight to the views."""

    def __init__(self, site, folder):
        self.setup = site.crusher.current_setup
        self.spool = Spool(folder / "spool.sqlite3", 10**8)
        self.downloads = 0
        self.server_is_old = False
        self._api = site.api()

    def change_setup(self, **fields):
        type(self.setup).objects.filter(pk=self.setup.pk).update(**fields)

    def start_and_measure(self, key):
        link = ServerLink("http://127.0.0.1", stream=1, token="blt_x")
        link._http._transport = httpx.MockTransport(self._answer)
        link._http._mounts = {}
        self.spool.write_notes({SpoolNote.MEASURING_KEY: f"{self.setup.pk}-{key}"})
        self.spool.add(CapturedImage(encoded(IMAGE), NOON, "modified", "frame.png"), None)
        camera = CameraConfig(stream=1, source=".", local=True)
        state = SharedState(camera, self.spool, once=False, stop=threading.Event())
        assert LocalMeasurer(state, link).step()
        measurement = self.spool.newest_frame(SpoolState.MEASURED).measurement
        return PSD.unpack(zlib.decompress(measurement.features["psd"]))

    def _answer(self, request):
        self.downloads += request.url.path.endswith("/graphs/")
        query = {} if self.server_is_old else dict(request.url.params)
        answer = self._api.get(request.url.path, query)
        return httpx.Response(answer.status_code, content=answer.content)


@pytest.fixture
def plant(site, tmp_path):
    plant = Plant(site, tmp_path)
    plant.change_setup(mm_per_px=0.6)
    yield plant
    plant.spool.close()


def answer(features):
    return UNCALIBRATED.estimate([features]).as_answer()


def taught_weights():
    """Give weights of network 2 that find clearly fewer stones than the shipped ones."""
    networks = networks_from(None)
    networks.strictness.fill_(0.1)
    for network in networks.both:
        network.head.conv.bias.data[0:16:4] -= 1
    return weights_of(networks)


@pytest.mark.parametrize(
    ("network", "make_weights"), [(1, None), (1, released_weights), (2, None), (2, taught_weights)]
)
def test_it_measures_as_the_server_does_with_any_network_and_weights(plant, network, make_weights):
    weights = make_weights() if make_weights else None
    if weights:
        plant.change_setup(outline_weights=attachments.store(weights))
    features = plant.start_and_measure(f"psd{network}")
    in_plant = answer(features)
    on_server = answer(measure(IMAGE, Setup(0.6, outline_weights=weights, network=network)))
    assert features.network == network
    assert np.allclose(in_plant.value, on_server.value, atol=0.01 if network == 1 else 1.5)
    assert in_plant.particles == pytest.approx(on_server.particles, rel=0.03)
    if make_weights is taught_weights:
        assert in_plant.particles < 0.93 * answer(measure(IMAGE, Setup(0.6))).particles


def test_a_network_is_fetched_again_only_if_its_file_is_damaged(plant):
    first = answer(plant.start_and_measure("psd2"))
    assert answer(plant.start_and_measure("psd2")) == first
    assert plant.downloads == 1

    (path,) = plant.spool.graphs_folder.iterdir()
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    assert answer(plant.start_and_measure("psd2")) == first
    assert plant.downloads == 2


def test_it_measures_though_it_cannot_keep_the_network(plant):
    plant.spool.graphs_folder.write_text("A file in the folder's place")
    assert answer(plant.start_and_measure("psd2")).particles > 50


@pytest.mark.parametrize(
    ("key", "sam"), [("psd2", True), (f"mass{MASS.extractor}-pretrained", False)]
)
def test_frames_wait_for_the_large_extra(plant, monkeypatch, key, sam):
    monkeypatch.setattr("estimators.compute.pretrained.is_installed", lambda: False)
    plant.change_setup(sam=sam)
    with pytest.raises(NotAllowed, match=r"\[local,pretrained\]"):
        plant.start_and_measure(key)
    assert plant.spool.count(SpoolState.NEW) == 1


def test_frames_wait_for_a_server_that_gives_no_network(plant):
    plant.server_is_old = True
    with pytest.raises(NotAllowed, match="Upgrade the server"):
        plant.start_and_measure("psd2")
    assert plant.spool.count(SpoolState.NEW) == 1


def test_without_its_extra_a_heic_image_names_it(monkeypatch):
    monkeypatch.setattr(images, "FORMATS", ["JPEG"])
    with pytest.raises(BadInput, match="extra 'heic'"):
        images.verify(b"\0\0\0\x18ftypheic" + bytes(40))
