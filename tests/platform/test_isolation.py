"""Every address, tried by each role and by those who must not reach it. See `routes.txt`."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest
from django.test import Client
from django.urls import get_resolver

from beltlab.accounts.models import Plant, Role
from tests.attempts import NAMES_OF_OUR_PLANT, attempt
from tests.furnished import furnish

ROLES_BY_LETTER = dict(zip("omlsvd", Role, strict=True))
NO_SUCH_METHOD = "-"
PUBLIC = "*"
ANY_MEMBER = "+"
NAMES_OF_OUR_TENANT = rb"\bours[ -]"
SHARED_BY_PLANTS = ("products/<int:pk>/",)


class RouteRules(NamedTuple):
    """A line of the table. A rule is the letters of the roles that are let in, or a sign."""

    get: str
    post: str
    route: str

    @property
    def names_a_row(self):
        return "<int:pk>" in self.route or "{" in self.route

    @property
    def pattern(self):
        """The route as Django's URL patterns spell it."""
        if self.route.startswith("^"):
            return self.route
        return self.route.lstrip("/").split("?")[0]

    def url(self, ids):
        if self.route.startswith("^"):
            return "/password/reset/key/1-x/"  # The one route that is a regular expression.
        kind_of_row = re.search(r"([\w-]+)/<int:pk>", self.route)
        if kind_of_row:
            path = self.route.replace("<int:pk>", str(ids[kind_of_row[1]]))
        else:
            path = self.route.format(**ids)
        path = re.sub(r"<slug:\w+>", "scale", path)
        return "/" + path.lstrip("/")


def read_table():
    lines = Path(__file__).with_name("routes.txt").read_text().splitlines()
    return [RouteRules(*line.split()) for line in lines if line and not line.startswith("#")]


def all_patterns(patterns, prefix=""):
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from all_patterns(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)


def test_the_table_knows_every_address():
    in_table = [rules.pattern for rules in read_table()]
    assert sorted(in_table) == sorted(all_patterns(get_resolver().url_patterns))


class Visitors:
    """Everyone who tries the addresses: with tokens for the API, or else with cookies."""

    def __init__(self, site, outsider, is_api):
        sign_in = site.api if is_api else site.browser
        self.members = {}
        for letter, role in ROLES_BY_LETTER.items():
            if role != Role.DEVICE:
                self.members[letter] = sign_in(role)
            elif is_api:
                self.members[letter] = sign_in(role, site.plant)
        self.of_another_plant = sign_in(Role.OWNER, Plant.objects.create(name="Elsewhere"))
        self.of_another_tenant = outsider.api() if is_api else outsider.browser()
        # A device's token opens no page, and a cookie no part of the API.
        wrong_credentials = site.browser() if is_api else site.api(Role.DEVICE, site.plant)
        self.strangers = [Client(), wrong_credentials]


def faults_for_members(visitors, rules, method, url):
    rule = getattr(rules, method)
    if rule in (NO_SUCH_METHOD, PUBLIC):
        return
    for letter, client in visitors.members.items():
        answer = attempt(client, method, url)
        if rule == ANY_MEMBER:
            is_right = answer.status < 500
        elif letter in rule:
            is_right = answer.status in (200, 201, 302, 400, 415) and not answer.is_sent_to_sign_in
        else:
            is_right = answer.status == 403 and not answer.writes
        if not is_right:
            yield f"gave {letter} {answer.status}"


def faults_for_others(visitors, rules, method, url):
    if method == "post" and rules.route.endswith(("sign-out/", "logout/")):
        return  # They must stay signed in for the other addresses.
    not_found = (404, 405) if getattr(rules, method) == NO_SUCH_METHOD else (404,)
    is_of_one_plant = rules.route not in SHARED_BY_PLANTS
    others = [
        ("another plant", visitors.of_another_plant, NAMES_OF_OUR_PLANT, is_of_one_plant),
        ("another tenant", visitors.of_another_tenant, NAMES_OF_OUR_TENANT, True),
    ]
    for who, client, our_names, is_foreign in others:
        answer = attempt(client, method, url)
        if re.search(our_names, answer.body):
            yield f"gave {who} data"
        if rules.names_a_row and is_foreign:
            if answer.status not in not_found:
                yield f"gave {who} {answer.status}"
            if answer.writes:
                yield f"let {who} write"


def faults_for_strangers(visitors, rules, method, url):
    is_public = PUBLIC in (rules.get, rules.post)
    for client in visitors.strangers:
        answer = attempt(client, method, url)
        is_turned_away = answer.status in (401, 405) or answer.is_sent_to_sign_in
        if not is_turned_away and not is_public:
            yield f"gave a stranger {answer.status}"
        if b"ours " in answer.body:
            yield "gave a stranger data"
        if answer.writes:
            yield "let a stranger write"


@pytest.mark.parametrize("is_api", [False, True], ids=["pages", "api"])
def test_each_address_answers_those_who_may_use_it_and_nobody_else(
    site, outsider, is_api, monkeypatch
):
    monkeypatch.setattr("beltlab.reports.issuing.as_pdf", lambda document, footer: b"%PDF")
    ids = furnish(site)
    visitors = Visitors(site, outsider, is_api)
    table = [rules for rules in read_table() if rules.route.startswith("api/") == is_api]
    faults = []
    for rules in table:
        url = rules.url(ids)
        for method in ("get", "post"):
            for find_faults in (faults_for_members, faults_for_others, faults_for_strangers):
                for fault in find_faults(visitors, rules, method, url):
                    faults.append(f"{method} {url} {fault}")
    assert faults == []
