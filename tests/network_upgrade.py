"""A crusher's stream on a server that is upgraded from outline network 1 to network 2."""

import itertools
from contextlib import contextmanager
from datetime import timedelta
from functools import cache

import pytest
import safetensors.numpy
from django.utils import timezone

from beltlab.estimates import answering
from beltlab.estimates.models import Estimate, Rollup
from beltlab.estimates.rollups import mark_stale
from beltlab.pipeline.samples import compare_all_samples
from beltlab.pipeline.timetable import ask_for_renewals
from beltlab.quality.models import Comparison
from beltlab.registry.deployments import DeploymentHistory
from beltlab.streams.models import Stream
from beltlab.streams.setups import create_stream
from beltlab.training.renewal_state import renewal_of
from beltlab.training.runs import start_run
from estimators.files.disk import Blob
from estimators.psd import first_network
from estimators.simulation.rubble import sieve
from tests.pictures import rubble
from tests.plants import MONDAY, drain
from tests.sampled_streams import sample_numbers

SIEVES_MM = (4, 8, 16, 31.5)
SAMPLES = 12


def stones(number):
    return rubble(number, 11 + number * 5 % 12, side=256, depth_mm=5)


@cache
def released_weights():
    """Give the weights of network 1, a little changed, as fine-tuning would leave them."""
    tensors = safetensors.numpy.load_file(f"{first_network.__path__[0]}/weights.safetensors")
    for name, tensor in tensors.items():
        if name.endswith("bias"):
            tensors[name] = (tensor * 1.02).astype(tensor.dtype)
    return Blob(safetensors.numpy.save(tensors))


@contextmanager
def before_the_upgrade():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(answering, "NEWEST_NETWORK", 1)
        patch.setattr("beltlab.training.renewal_state.NEWEST_NETWORK", 1)
        yield


def upgrade():
    ask_for_renewals()
    drain()


class Crusher:
    """A particle size stream."""

    def __init__(self, site, name="Crusher", **setup):
        self.site = site
        self.numbers = sample_numbers(site)
        stream = create_stream(site.plant, name, ["psd"], material="Rock", mm_per_px=0.6, **setup)
        self.pk = stream.pk

    @property
    def stream(self):
        return Stream.objects.get(pk=self.pk)

    @property
    def live(self):
        return DeploymentHistory(self.stream, "psd").live(None)

    @property
    def challenger(self):
        return DeploymentHistory(self.stream, "psd").challenger(None)

    @property
    def stage(self):
        return renewal_of(self.stream, self.stream.material_id).stage

    def sample(self, count, at=MONDAY):
        rows = ["sample,sieve_mm,passing_pct"]
        for number in itertools.islice(self.numbers, count):
            photo = stones(number)
            self.site.send(photo.image, f"S{number}", at + timedelta(seconds=number), self.stream)
            passing = zip(SIEVES_MM, sieve([photo], SIEVES_MM), strict=True)
            # The lab finds fines that no network sees, so a calibration always helps.
            rows += [f"S{number},{size},{25 + 0.75 * pct:.1f}" for size, pct in passing]
        self.site.lab("\n".join(rows))
        drain()

    def train(self, **options):
        run = start_run(self.stream, "psd", "the test", **options)
        drain()
        run.refresh_from_db()
        assert run.state == "done", run.message
        return run.version

    def estimate(self, at=None):
        frame = self.site.send(stones(102).image, at=at or timezone.now(), stream=self.stream)
        drain()
        return frame.estimates.get(of_record=True)

    def lose_images(self):
        self.stream.frames.update(image="", image_gone=True)

    def promote_by_itself(self):
        Stream.objects.filter(pk=self.pk).update(promotes_itself=True)

    def heartbeat(self, **report):
        url = f"/api/v1/streams/{self.pk}/heartbeat/"
        return self.site.api().post(url, report, content_type="application/json").json()


def stored_history():
    return {
        "estimates": list(Estimate.objects.order_by("pk").values()),
        "comparisons": list(Comparison.objects.order_by("pk").values()),
        "roll-ups": list(Rollup.objects.order_by("span", "starts_at").values_list("summary")),
    }


def work_out_again(crusher):
    """Rebuild its roll-ups and comparisons."""
    mark_stale(crusher.stream, crusher.stream.frames.values_list("captured_at", flat=True))
    compare_all_samples(crusher.stream.pk)
    drain()
