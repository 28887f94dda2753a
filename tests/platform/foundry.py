"""A foundry that makes melts, and a verdict as each place shows it."""

from django.utils import timezone

from beltlab.alerts.models import Alert
from beltlab.products.batches import end_batch, start_batch
from beltlab.products.judging import verdict_on_frame
from beltlab.products.limits import Limit
from beltlab.streams.models import Stream
from tests.pictures import face
from tests.plants import drain
from tests.reporting import batch_section, first_section, product_of, rows_of
from tests.sampled_streams import Cabinet

BIRCH = Limit(None, 90, 100)
IN = "In limits"
OUT = "Out of limits"
UNTRUSTED = "No verdict: model not trusted"


class Foundry(Cabinet):
    """A cabinet with a live model, which makes melts to one grade."""

    def __init__(self, site):
        super().__init__(site)
        self.sample(12)
        self.train()
        self.grade = product_of(list(BIRCH)).product
        self.browser = site.browser()

    def start(self, name="Melt", product=None):
        stream = Stream.objects.get(pk=self.stream.pk)
        return start_batch(stream, "the test", name, product or self.grade)

    def photo(self, content, code="", at=None, **look):
        stream = Stream.objects.get(pk=self.stream.pk)
        return self.site.send(face(content, **look), code, at or timezone.now(), stream)

    def melt(self, content, code="", name="Melt"):
        """Make a whole melt with one photo."""
        batch = self.start(name)
        self.photo(content, code)
        drain()
        end_batch(batch, "the test")
        drain()
        return batch

    def assay(self, code, content, **delivery):
        self.site.lab(f"sample,copper_pct\n{code},{content}", **delivery)
        drain()

    def on_frame(self, frame):
        return verdict_on_frame(frame.estimates.get(of_record=True), BIRCH)

    @property
    def latest_value(self):
        url = f"/api/v1/streams/{self.stream.pk}/heartbeat/"
        return self.site.api().post(url, {}, "application/json").json()["values"]["copper"]

    @property
    def on_overview(self):
        rows = rows_of(first_section(self.site, "overview/"), "streams")
        return next(row["Limits"] for row in rows if row["Stream"] == "Cabinet")


def from_api(site, batch):
    listed = site.api().get(f"/api/v1/streams/{batch.stream_id}/batches/").json()["results"]
    return next(row["verdict"] for row in listed if row["id"] == batch.pk)


def verdict_everywhere(site, batch):
    """Give the verdict, after checking that the API, the batch's report and the list agree."""
    words = from_api(site, batch)["words"]
    day = batch.starts_at.astimezone(site.plant.zone).date()
    section = first_section(site, f"streams/{batch.stream_id}/report/?since={day}&until={day}")
    listed = {row["Batch"]: row["Verdict"] for row in rows_of(section, "batches")}
    assert batch_section(site, batch)["verdicts"] == [words]
    assert listed[batch.name] == words
    return words


def limit_alerts():
    return Alert.objects.filter(kind="limits")
