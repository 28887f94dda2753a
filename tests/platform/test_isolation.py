"""Every address and every job, tried by each role and by those who must not reach it."""

import re
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from django.core.exceptions import ObjectDoesNotExist
from django.core.files.base import ContentFile
from django.db import connection, reset_queries, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver

from beltlab.accounts.models import Plant, Role
from beltlab.accounts.tenancy import TenancyError
from beltlab.backups.ownership import tenant_rows
from beltlab.jobs.kinds import JOB_KINDS
from beltlab.lab.models import Sample
from beltlab.streams.setups import create_stream
from tests.furnished import furnish

TABLE = [
    line.split()
    for line in Path(__file__).with_name("routes.txt").read_text().splitlines()
    if line and not line.startswith("#")
]
ROLES = dict(zip("omlsvd", Role, strict=True))
OF_THE_PLANT = rb"ours( works| film belt| crusher| melt| token|-member|-guest)"
SHARED_BY_PLANTS = ("products/<int:pk>/",)
HOUSEKEEPING = ("django_session", 'accounts_token" SET "last_used_at', "SAVEPOINT")


def routes(patterns, prefix=""):
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)


def address(route, ids):
    named = re.search(r"([\w-]+)/<int:pk>", route)
    path = route.replace("<int:pk>", str(ids[named[1]])) if named else route.format(**ids)
    path = re.sub(r"<slug:\w+>", "scale", path.lstrip("/"))
    return "/password/reset/key/1-x/" if route.startswith("^") else f"/{path}"


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def attempt(client, method, url, data=None):
    """The answer, all that it says, and what it wrote."""
    reset_queries()
    with undone(), CaptureQueriesContext(connection) as queries:
        answer = getattr(client, method)(url, data)
        said = b"".join(answer.streaming_content) if answer.streaming else answer.content
    changes = [q["sql"] for q in queries if q["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    client.cookies.pop("messages", None)
    return answer, said, [sql for sql in changes if not any(part in sql for part in HOUSEKEEPING)]


def rows_of(site):
    return [list(rows.order_by("pk").values()) for rows in tenant_rows(site.organisation.pk)]


def test_the_table_knows_every_address():
    known = [
        route.lstrip("/") if route[0] == "^" else route.lstrip("/").split("?")[0]
        for *_, route in TABLE
    ]
    assert sorted(known) == sorted(routes(get_resolver().url_patterns))


@pytest.mark.parametrize("api", [False, True], ids=["pages", "api"])
def test_each_address_answers_those_who_may_use_it_and_nobody_else(
    site, outsider, api, monkeypatch
):
    monkeypatch.setattr("beltlab.reports.issuing.as_pdf", lambda document, footer: b"%PDF")
    ids, elsewhere = furnish(site), Plant.objects.create(name="Elsewhere")
    enter = (
        (lambda where, *grant: where.api(*grant))
        if api
        else (lambda where, *grant: where.browser(*grant))
    )
    members = {
        letter: enter(site, role, site.plant if role == Role.DEVICE else None)
        for letter, role in ROLES.items()
        if api or role != Role.DEVICE
    }
    others = {
        "another plant": enter(site, Role.OWNER, elsewhere),
        "another tenant": enter(outsider),
    }
    # A device's token opens no page, and a cookie no part of the API.
    strangers = [Client(), site.browser() if api else site.api(Role.DEVICE, site.plant)]
    faults = []
    for *rules, route in (row for row in TABLE if row[2].startswith("api/") == api):
        url, names_a_row = address(route, ids), "<int:pk>" in route or "{" in route
        for method, rule in zip(("get", "post"), rules, strict=True):

            def expect(holds, who, answer, method=method, url=url):
                faults.extend([] if holds else [f"{method} {url} gave {who} {answer.status_code}"])

            for letter, client in members.items() if rule not in "-*" else ():
                answer, _, wrote = attempt(client, method, url)
                if rule == "+":
                    expect(answer.status_code < 500, letter, answer)
                elif letter in rule:
                    is_let_in = "sign-in" not in answer.get("Location", "")
                    expect(
                        answer.status_code in (200, 201, 302, 400, 415) and is_let_in,
                        letter,
                        answer,
                    )
                else:
                    expect(answer.status_code == 403 and not wrote, letter, answer)
            for who, client in others.items():
                if method == "post" and route.endswith(("sign-out/", "logout/")):
                    continue
                answer, said, wrote = attempt(client, method, url)
                is_tenant = who == "another tenant"
                expect(
                    not re.search(rb"\bours[ -]" if is_tenant else OF_THE_PLANT, said),
                    f"{who} data,",
                    answer,
                )
                if names_a_row and (is_tenant or route not in SHARED_BY_PLANTS):
                    expect(
                        answer.status_code in ((404, 405) if rule == "-" else (404,)) and not wrote,
                        who,
                        answer,
                    )
            for client in strangers:
                answer, said, wrote = attempt(client, method, url)
                is_turned_away = answer.status_code in (401, 405) or "sign-in" in answer.get(
                    "Location", ""
                )
                expect(
                    (is_turned_away or "*" in rules) and b"ours " not in said and not wrote,
                    "a stranger",
                    answer,
                )
    assert faults == []


def test_a_foreign_id_in_a_query_or_a_form_reaches_nothing(site, outsider):
    ids, elsewhere = furnish(site), Plant.objects.create(name="Elsewhere")
    visitors = [
        (site, elsewhere, create_stream(elsewhere, "Own", ["mass"])),
        (outsider, None, outsider.belt),
    ]
    plant, stream, frame = ids["plants"], ids["streams"], ids["frames"]
    for home, grant, own in visitors:
        browser, api = home.browser(Role.OWNER, grant), home.api(Role.OWNER, grant)
        with home.scope():
            sample = Sample.objects.create(plant=own.plant, code="own").pk
        queries = [f"plant={plant}", f"stream={stream}"]
        reads = [
            f"/api/v1/{name}/?{query}"
            for name in ("estimates", "comparisons", "agreement")
            for query in queries
        ]
        reads += [f"/against-lab/?{query}" for query in (*queries, f"version={ids['models']}")]
        reads += [
            f"/{path}/?plant={plant}"
            for path in ("samples", "alerts", "api/v1/alerts", "organisation/audit")
        ]
        reads += [
            f"/api/v1/estimates/?model_version={ids['models']}",
            f"/api/v1/agreement/?version={ids['models']}",
        ]
        reads += [
            f"/{path}/?{key}={ids[key + 's']}"
            for path in ("against-lab", "api/v1/agreement")
            for key in ("material", "lab")
        ]
        for url in reads:
            assert (api if "/api/" in url else browser).get(url).status_code == 404, url
        for url in (
            f"/admin/streams/?plant__id__exact={plant}",
            f"/admin/models/?stream__plant__id__exact={plant}",
            f"/admin/training-runs/add/?stream={stream}&sisters={stream}",
            f"/lab/?plant={plant}",
            f"/streams/{own.pk}/?before={frame}",
        ):
            assert not re.search(OF_THE_PLANT, browser.get(url, follow=True).content), url

        run = {"quantity": "mass", "recipe": "auto", "seed": 0}
        window = {"starts_at": "2026-03-02T09:00", "ends_at": "2026-03-02T10:00", "reason": "test"}
        writes = [
            ("/organisation/", {"email": "new@example.org", "role": "viewer", "plant": plant}),
            ("/organisation/tokens/", {"name": "new", "role": "viewer", "plant": plant}),
            ("/organisation/webhooks/", {"url": "https://127.0.0.1/", "plant": plant}),
            ("/account/accept/", {"invitation": ids["invitations"]}),
            ("/reports/", {"plant": plant, "every": "day"}),
            ("/lab/", {"plant": plant, "file": ContentFile(b"sample,mass_g\nA,1", "a.csv")}),
            (f"/samples/{sample}/match/", {"frame": frame, "reason": "test"}),
            (f"/samples/{sample}/match/", {"other": ids["samples"], "reason": "test"}),
            (f"/samples/{sample}/match/", {"stream": stream, **window}),
            ("/admin/training-runs/add/", {"stream": stream, **run}),
            ("/admin/training-runs/add/", {"stream": own.pk, "sisters": stream, **run}),
            (f"/products/{ids['products']}/", {"0-low_pct": 1, "0-high_pct": 2}),
            (f"/against-lab/?plant={plant}", {}),
        ]
        if home is outsider:
            writes += [
                (
                    "/admin/training-runs/add/",
                    {"stream": own.pk, "material": ids["materials"], **run},
                ),
                (f"/streams/{own.pk}/batches/start/", {"product": ids["products"]}),
                (f"/api/v1/streams/{own.pk}/batches/", {"product": ids["products"]}),
            ]
        for url, data in writes:
            answer, said, wrote = attempt(api if "/api/" in url else browser, "post", url, data)
            assert answer.status_code < 500 and not wrote, url
            assert not re.search(OF_THE_PLANT, said), url
        # The same forms do write with one's own ids, so those refusals had the right reason.
        for url, data in (
            ("/reports/", {"plant": own.plant_id, "every": "day"}),
            ("/admin/training-runs/add/", {"stream": own.pk, **run}),
        ):
            assert attempt(browser, "post", url, data)[2], url


SUBJECTS = {
    "frames": (
        "estimate",
        "outline",
        "estimate late",
        "outline late",
        "estimate again",
        "outline again",
        "compare frame",
    ),
    "streams": (
        "catch up",
        "roll up",
        "roll up more",
        "regroup",
        "retain",
        "assess",
        "assess news",
        "watch",
        "match again",
        "renew outlines",
    ),
    "samples": ("compare", "compare window", "measure sample"),
    "deliveries": ("mail alert", "mail alert later", "call webhook", "call webhook later"),
    "training-runs": ("train",),
    "models": ("replay",),
    "statuses": ("review",),
    "reprocessings": ("reprocess",),
    "schedules": ("issue report",),
    "reports": ("mail report",),
}


def test_a_job_of_another_tenant_cannot_touch_its_subject(site, outsider):
    assert sorted(name for names in SUBJECTS.values() for name in names) == sorted(JOB_KINDS)
    ids = furnish(site)
    before = rows_of(site), rows_of(outsider)
    for kind, names in SUBJECTS.items():
        for name in names:
            for step in (lambda pk, k=JOB_KINDS[name]: k.work([pk])(), JOB_KINDS[name].give_up):
                with (
                    outsider.scope(),
                    suppress(ObjectDoesNotExist, TenancyError),
                    transaction.atomic(),
                ):
                    step(ids[kind])
    assert (rows_of(site), rows_of(outsider)) == before
