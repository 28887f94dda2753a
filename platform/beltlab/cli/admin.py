"""Commands for whoever runs the machine: streams, tokens and people."""

import json
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from beltlab.cli.database import open_database
from estimators.errors import BadInput
from estimators.files import modelfile
from estimators.files.disk import naming, read_file

if TYPE_CHECKING:
    from beltlab.accounts.models import Organisation
    from beltlab.streams.models import Stream


@contextmanager
def _all_or_nothing() -> Iterator[None]:
    open_database()
    from django.core.exceptions import ValidationError
    from django.db import transaction

    try:
        with transaction.atomic():
            yield
    except ValidationError as error:
        raise BadInput(" ".join(error.messages)) from None


def setup_given(arguments: Namespace) -> dict[str, Any]:
    from beltlab.streams.setups import SETUP_FIELDS

    given = vars(arguments) | {"sieves_mm": arguments.sieves}
    return {name: given[name] for name in SETUP_FIELDS if given.get(name) is not None}


def find_organisation(name: str) -> "Organisation":
    from beltlab.accounts.models import Organisation

    if not (organisation := Organisation.objects.filter(name=name).first()):
        raise BadInput(f"There is no organisation '{name}'. 'provision' creates one.")
    return organisation


@contextmanager
def find_stream(arguments: Namespace) -> Iterator["Stream"]:
    """The one that --org, --plant and --stream name, inside its tenant."""
    open_database()
    from django.core.exceptions import ValidationError

    from beltlab.accounts.tenancy import tenant
    from beltlab.streams.models import Stream

    with tenant(find_organisation(arguments.org).pk):
        stream = Stream.objects.filter(plant__name=arguments.plant, name=arguments.stream).first()
        if stream is None:
            raise BadInput(f"There is no stream '{arguments.stream}' in '{arguments.plant}'.")
        try:
            yield stream
        except ValidationError as error:
            raise BadInput(" ".join(error.messages)) from None


@_all_or_nothing()
def provision(arguments: Namespace) -> None:
    from beltlab.accounts.audit import OPERATOR
    from beltlab.accounts.models import Organisation, Plant, Role, validate_time_zone
    from beltlab.accounts.tenancy import tenant
    from beltlab.accounts.tokens import issue_token
    from beltlab.streams.attachments import parts_of_model
    from beltlab.streams.setups import add_quantity, change_setup, create_stream

    setup = setup_given(arguments)
    if arguments.model:
        with naming(arguments.model):
            setup |= parts_of_model(read_file(arguments.model, modelfile.MAX_BYTES))
    validate_time_zone(time_zone := arguments.time_zone or "UTC")
    organisation, _ = Organisation.objects.get_or_create(name=arguments.org)
    with tenant(organisation.pk):
        plant, _ = Plant.objects.get_or_create({"time_zone": time_zone}, name=arguments.plant)
        plant.lock()
        if stream := plant.streams.filter(name=arguments.stream).first():
            add_quantity(stream, arguments.quantity)
            change_setup(stream, setup)
        else:
            stream = create_stream(
                plant, arguments.stream, [arguments.quantity], arguments.kind, **setup
            )
        for asked, found in ((arguments.time_zone, plant.time_zone), (arguments.kind, stream.kind)):
            if asked not in (None, found):
                raise BadInput(f"That exists already, with '{found}' and not '{asked}'.")
        made = {
            "plant": plant.pk,
            "stream": stream.pk,
            "token": issue_token("provision", Role.OWNER, by=OPERATOR),
        }
    print(json.dumps(made) if arguments.json else "\n".join(f"{k}: {v}" for k, v in made.items()))


@_all_or_nothing()
def add_user(arguments: Namespace) -> None:
    from django.core.validators import validate_email

    from beltlab.accounts.members import set_password
    from beltlab.accounts.models import Plant
    from beltlab.accounts.roles import add_as_operator
    from beltlab.accounts.tenancy import tenant

    validate_email(arguments.email)
    organisation = find_organisation(arguments.org)
    with tenant(organisation.pk):
        plant = Plant.objects.filter(name=arguments.plant).first() if arguments.plant else None
        if arguments.plant and not plant:
            raise BadInput(f"{organisation} has no plant '{arguments.plant}'.")
        user, new = add_as_operator(arguments.email, arguments.role, plant)
    print(f"{user.email} is {arguments.role} in {plant or organisation}.")
    if new:
        print(f"Password: {set_password(user)}")


@_all_or_nothing()
def reset_password(arguments: Namespace) -> None:
    from beltlab.accounts.models import User
    from beltlab.accounts.resets import end_two_factor, reset_as_operator

    if not (user := User.objects.filter(email=arguments.email.lower()).first()):
        raise BadInput(f"Nobody has the address {arguments.email}.")
    if arguments.two_factor_off:
        end_two_factor(user)
        print("Two-factor sign-in is off.")
    print(f"Password: {reset_as_operator(user)}")
