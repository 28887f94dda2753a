"""Streams that a test feeds with photos and their lab results, and trains."""

import itertools
from datetime import timedelta

import numpy as np
from django.utils import timezone

from beltlab.pipeline.timetable import ask_for_reviews
from beltlab.quality.models import StreamStatus
from beltlab.quality.trust_wording import trust_in_words
from beltlab.registry.deployments import DeploymentHistory
from beltlab.streams.models import Stream
from beltlab.streams.setups import create_stream, material_named
from beltlab.training.runs import start_run
from estimators.simulation.faces import FACE
from tests.pictures import face
from tests.plants import MONDAY, drain


def sample_numbers(site):
    """Give the site's counter of samples, which its streams share so that no code repeats."""
    if not hasattr(site, "sample_numbers"):
        site.sample_numbers = itertools.count()
    return site.sample_numbers


class Cabinet:
    """A copper stream whose lab can be made to read otherwise than its model has learnt."""

    def __init__(self, site, name="Cabinet"):
        self.site = site
        self.numbers = sample_numbers(site)
        with site.scope():
            self.stream = create_stream(site.plant, name, ["copper"], material="Scrap", roi=FACE)

    def sample(self, count, bias=0.0, lamp=1.0, at=MONDAY):
        """Send photos with lab results, which read `bias` points too high."""
        rows = ["sample,copper_pct"]
        for number in itertools.islice(self.numbers, count):
            # The golden ratio spreads the contents, and never gives one photo twice.
            content = round(80 + 15 * (number * 0.618034 % 1), 2)
            code = f"S{number}"
            rng = np.random.default_rng(number)
            image = face(content, lamp=(lamp,) * 3)
            taken_at = min(at + timedelta(minutes=number), timezone.now())
            self.site.send(image, code, taken_at, self.stream)
            rows.append(f"{code},{content + bias + rng.normal(0, 0.2):.2f}")
        self.site.lab("\n".join(rows))
        drain()

    def train(self, **options):
        run = start_run(self.stream, "copper", "the test", **options)
        drain()
        run.refresh_from_db()
        return run.version

    def review(self):
        """Let the results settle, so that the stream is reviewed."""
        StreamStatus.objects.exclude(news_since=None).update(news_until=MONDAY)
        ask_for_reviews()
        drain()

    def add_batch(self, material, day, days=1):
        """With `days=None`, it never ends."""
        starts_at = MONDAY + timedelta(day)
        ends_at = starts_at + timedelta(days) if days else None
        batch = self.stream.batches.create(
            material=material_named(material), starts_at=starts_at, ends_at=ends_at
        )
        self.stream = Stream.objects.get(pk=self.stream.pk)
        return batch

    @property
    def live(self):
        return DeploymentHistory(self.stream, "copper").live(self.stream.material_id)

    @property
    def trust(self):
        return trust_in_words(self.stream.statuses.get()).words
