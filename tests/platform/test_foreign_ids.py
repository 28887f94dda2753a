"""Ids of another plant or tenant, sent in query strings and forms rather than in the path."""

import re

from django.core.files.base import ContentFile

from beltlab.accounts.models import Plant, Role
from beltlab.lab.models import Sample
from beltlab.streams.setups import create_stream
from tests.attempts import NAMES_OF_OUR_PLANT, attempt
from tests.furnished import furnish

RUN = {"quantity": "mass", "recipe": "auto", "seed": 0}
WINDOW = {"starts_at": "2026-03-02T09:00", "ends_at": "2026-03-02T10:00", "reason": "test"}


class Neighbour:
    """An owner with a stream and a sample of their own, and no part in the furnished plant."""

    def __init__(self, site, plant, stream):
        self.browser = site.browser(Role.OWNER, plant)
        self.api = site.api(Role.OWNER, plant)
        self.stream = stream
        with site.scope():
            self.sample = Sample.objects.create(plant=stream.plant, code="own")

    def client_for(self, url):
        return self.api if "/api/" in url else self.browser


def test_a_foreign_id_in_a_query_or_a_form_reaches_nothing(site, outsider):
    ids = furnish(site)
    elsewhere = Plant.objects.create(name="Elsewhere")
    of_another_plant = Neighbour(site, elsewhere, create_stream(elsewhere, "Own", ["mass"]))
    of_another_tenant = Neighbour(outsider, None, outsider.belt)
    for neighbour in (of_another_plant, of_another_tenant):
        check_filters_answer_404(neighbour, ids)
        check_pages_show_nothing(neighbour, ids)
        check_nothing_is_written(neighbour, forms_with_ids_of_the_plant(neighbour, ids))
        check_own_ids_do_write(neighbour)
    forms = forms_with_ids_of_the_tenant(of_another_tenant, ids)
    check_nothing_is_written(of_another_tenant, forms)


def check_filters_answer_404(neighbour, ids):
    plant = f"plant={ids['plants']}"
    stream = f"stream={ids['streams']}"
    version = f"version={ids['models']}"
    material = f"material={ids['materials']}"
    lab = f"lab={ids['labs']}"
    queries_by_path = {
        "/api/v1/estimates/": [plant, stream, f"model_version={ids['models']}"],
        "/api/v1/comparisons/": [plant, stream],
        "/api/v1/agreement/": [plant, stream, version, material, lab],
        "/against-lab/": [plant, stream, version, material, lab],
        "/api/v1/alerts/": [plant],
        "/alerts/": [plant],
        "/samples/": [plant],
        "/organisation/audit/": [plant],
    }
    for path, queries in queries_by_path.items():
        for query in queries:
            url = f"{path}?{query}"
            assert neighbour.client_for(url).get(url).status_code == 404, url


def check_pages_show_nothing(neighbour, ids):
    plant = ids["plants"]
    stream = ids["streams"]
    urls = [
        f"/admin/streams/?plant__id__exact={plant}",
        f"/admin/models/?stream__plant__id__exact={plant}",
        f"/admin/training-runs/add/?stream={stream}&sisters={stream}",
        f"/lab/?plant={plant}",
        f"/streams/{neighbour.stream.pk}/?before={ids['frames']}",
    ]
    for url in urls:
        page = neighbour.browser.get(url, follow=True)
        assert not re.search(NAMES_OF_OUR_PLANT, page.content), url


def forms_with_ids_of_the_plant(neighbour, ids):
    plant = ids["plants"]
    stream = ids["streams"]
    match_url = f"/samples/{neighbour.sample.pk}/match/"
    return [
        ("/organisation/", {"email": "new@example.org", "role": "viewer", "plant": plant}),
        ("/organisation/tokens/", {"name": "new", "role": "viewer", "plant": plant}),
        ("/organisation/webhooks/", {"url": "https://127.0.0.1/", "plant": plant}),
        ("/account/accept/", {"invitation": ids["invitations"]}),
        ("/reports/", {"plant": plant, "every": "day"}),
        ("/lab/", {"plant": plant, "file": ContentFile(b"sample,mass_g\nA,1", "a.csv")}),
        (match_url, {"frame": ids["frames"], "reason": "test"}),
        (match_url, {"other": ids["samples"], "reason": "test"}),
        (match_url, {"stream": stream, **WINDOW}),
        ("/admin/training-runs/add/", {"stream": stream, **RUN}),
        ("/admin/training-runs/add/", {"stream": neighbour.stream.pk, "sisters": stream, **RUN}),
        (f"/products/{ids['products']}/", {"0-low_pct": 1, "0-high_pct": 2}),
        (f"/against-lab/?plant={plant}", {}),
    ]


def forms_with_ids_of_the_tenant(neighbour, ids):
    """Materials and products are shared by a tenant's plants."""
    own = neighbour.stream.pk
    return [
        ("/admin/training-runs/add/", {"stream": own, "material": ids["materials"], **RUN}),
        (f"/streams/{own}/batches/start/", {"product": ids["products"]}),
        (f"/api/v1/streams/{own}/batches/", {"product": ids["products"]}),
    ]


def check_nothing_is_written(neighbour, forms):
    for url, data in forms:
        answer = attempt(neighbour.client_for(url), "post", url, data)
        assert answer.status < 500, url
        assert not answer.writes, url
        assert not re.search(NAMES_OF_OUR_PLANT, answer.body), url


def check_own_ids_do_write(neighbour):
    """Show that the refusals of the same forms had the right reason."""
    forms = [
        ("/reports/", {"plant": neighbour.stream.plant_id, "every": "day"}),
        ("/admin/training-runs/add/", {"stream": neighbour.stream.pk, **RUN}),
    ]
    for url, data in forms:
        assert attempt(neighbour.browser, "post", url, data).writes, url
