"""Two organisations, so that every test has an outsider whose data it must not touch."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core.cache import cache
from django.core.files.base import ContentFile
from django.test import Client

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Organisation, Plant, Role
from beltlab.accounts.tenancy import tenant
from beltlab.accounts.tokens import issue_token
from beltlab.frames.intake import receive
from beltlab.jobs.models import Job
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.lab.importing import import_file
from beltlab.lab.uploads import LabUpload
from beltlab.lab_reader.grids import read_grids
from beltlab.lab_reader.proposing.proposal import propose
from beltlab.streams.setups import create_stream
from beltlab.training.runs import start_run
from tests.pictures import encoded, film

MONDAY = datetime(2026, 3, 2, 8, tzinfo=UTC)


def drain():
    worker = Worker()
    while worker.step() or skip_waits():
        pass
    assert not list(Job.across_tenants.exclude(error="").values_list("error"))


class Site:
    def __init__(self, name):
        self.organisation = Organisation.objects.create(name=name)
        with self.scope():
            self.plant = Plant.objects.create(name=f"{name} works", time_zone="Europe/Berlin")
            self.belt = create_stream(self.plant, f"{name} film belt", ["mass"])
            self.crusher = create_stream(self.plant, f"{name} crusher", ["psd"], mm_per_px=0.6)

    def scope(self):
        return tenant(self.organisation.pk)

    def api(self, role=Role.OWNER, plant=None):
        with self.scope():
            token = issue_token("test", role, plant)
        return Client(headers={"Authorization": f"Bearer {token}"})

    def browser(self, role=Role.OWNER, plant=None):
        with self.scope():
            user, _ = add_member(
                f"{role}{plant and plant.pk}@{self.organisation}.example", role, plant
            )
        client = Client()
        client.force_login(user)
        return client

    def send(self, image, code="", at=MONDAY, stream=None):
        with self.scope():
            return receive(stream or self.belt, ContentFile(encoded(image), "f.png"), at, code)[0]

    def lab(self, text, **delivery):
        """Import the text as it is proposed to be read."""
        proposal = propose(read_grids(text.encode()), delivery.get("answers", {}))
        if not proposal.is_self_describing:
            delivery.setdefault("mapping", proposal.mapping)
        with self.scope():
            file = ContentFile(text.encode(), "lab.csv")
            return import_file(self.plant, file, LabUpload("the test", **delivery))[0]

    def weigh(self, seeds):
        for seed in seeds:
            self.send(film(seed).image, f"S{seed}", MONDAY + timedelta(minutes=seed))
        self.lab("sample,mass_g\n" + "\n".join(f"S{s},{film(s).mass_g:.2f}" for s in seeds))

    def train(self, stream=None):
        stream = stream or self.belt
        with self.scope():
            run = start_run(stream, stream.quantities[0], "the test")
            drain()
            run.refresh_from_db()
        return run


@pytest.fixture
def outsider(db, commits_store_no_files):
    cache.clear()
    return Site("other")


@pytest.fixture
def site(outsider):
    """The test runs inside this one's tenant."""
    ours = Site("ours")
    with ours.scope():
        yield ours
