"""A crusher whose product names a largest size, and photos on either side of it."""

import base64
import hashlib
import zlib
from datetime import timedelta

from django.utils import timezone

from beltlab.products.batches import start_batch
from beltlab.products.versions import write_limits
from beltlab.streams.models import Batch
from estimators.imaging.measuring import measure_frame
from estimators.psd.quantity import PSD
from tests.furnished import owner_of
from tests.pictures import encoded, rubble
from tests.plants import drain

LARGEST_MM = 30


def fine():
    """Make a photo whose stones are under 20 mm, at the crusher's scale."""
    return rubble(2, 9, depth_mm=2).image


def lumpy(number=0):
    """Make a photo whose largest stone is about 40 mm, at the crusher's scale.

    Each number gives another file, as from a camera that is not frozen.
    """
    image = rubble(1, 35, depth_mm=9).image.copy()
    image[0, :number] ^= 1
    return image


def run_batch(site, limits=(), largest_mm=LARGEST_MM, stream=None):
    """Start a batch on the crusher, as if it had run for a day."""
    product = write_limits("Ballast", PSD, limits, "", owner_of(site), largest_mm).product
    batch = start_batch(stream or site.crusher, "the test", "Heap", product)
    Batch.objects.filter(pk=batch.pk).update(starts_at=timezone.now() - timedelta(days=1))
    return Batch.objects.get(pk=batch.pk)


def send_and_measure(site, image, ago=timedelta(0), stream=None):
    """Send a frame, and let the workers finish."""
    frame = site.send(image, at=timezone.now() - ago, stream=stream or site.crusher)
    drain()
    return frame


def answer_of(frame):
    return frame.estimates.get(of_record=True).answer


def heartbeat(site):
    url = f"/api/v1/streams/{site.crusher.pk}/heartbeat/"
    return site.api().post(url, {}, content_type="application/json").json()


def send_only_features(site, image, at):
    """Send only a frame's features, as an agent with --local does."""
    file = encoded(image)
    measured = measure_frame(image, site.crusher.current_setup.camera, ["psd"])
    compressed = zlib.compress(measured.features["psd"])
    frame = {
        "captured_at": at.isoformat(),
        "sha256": hashlib.sha256(file).hexdigest(),
        "size_bytes": len(file),
        "recipe": heartbeat(site)["recipe"],
        "features": {"psd": base64.b64encode(compressed).decode()},
    }
    url = f"/api/v1/streams/{site.crusher.pk}/features/"
    site.api().post(url, {"frames": [frame]}, content_type="application/json")
    drain()
