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
def _validation_as_bad_input() -> Iterator[None]:
    from django.core.exceptions import ValidationError

    try:
        yield
    except ValidationError as error:
        raise BadInput(" ".join(error.messages)) from None


@contextmanager
def _in_one_transaction() -> Iterator[None]:
    """Open the database, and keep nothing of a command that fails."""
    open_database()
    from django.db import transaction

    with _validation_as_bad_input(), transaction.atomic():
        yield


def given_setup(arguments: Namespace) -> dict[str, Any]:
    """Collect the fields of a stream's set-up that the options give."""
    from beltlab.streams.setups import SETUP_FIELDS

    given = vars(arguments) | {"sieves_mm": arguments.sieves}
    return {name: given[name] for name in SETUP_FIELDS if given.get(name) is not None}


def find_organisation(name: str) -> "Organisation":
    from beltlab.accounts.models import Organisation

    organisation = Organisation.objects.filter(name=name).first()
    if organisation is None:
        raise BadInput(f"There is no organisation '{name}'. 'provision' creates one.")
    return organisation


@contextmanager
def open_stream(arguments: Namespace) -> Iterator["Stream"]:
    """Open the database, and give the stream of --org, --plant and --stream inside its tenant."""
    open_database()
    from beltlab.accounts.tenancy import tenant
    from beltlab.streams.models import Stream

    organisation = find_organisation(arguments.org)
    with tenant(organisation.pk), _validation_as_bad_input():
        stream = Stream.objects.filter(plant__name=arguments.plant, name=arguments.stream).first()
        if stream is None:
            raise BadInput(f"There is no stream '{arguments.stream}' in '{arguments.plant}'.")
        yield stream


@_in_one_transaction()
def provision(arguments: Namespace) -> None:
    """Create what is lacking of organisation, plant and stream, and always a new owner's token."""
    from beltlab.accounts.audit import OPERATOR
    from beltlab.accounts.models import Organisation, Plant, Role, validate_time_zone
    from beltlab.accounts.tenancy import tenant
    from beltlab.accounts.tokens import issue_token
    from beltlab.streams.attachments import parts_of_model
    from beltlab.streams.setups import add_quantity, change_setup, create_stream

    setup = given_setup(arguments)
    if arguments.model:
        with naming(arguments.model):
            setup |= parts_of_model(read_file(arguments.model, modelfile.MAX_BYTES))
    time_zone = arguments.time_zone or "UTC"
    validate_time_zone(time_zone)

    organisation, _ = Organisation.objects.get_or_create(name=arguments.org)
    with tenant(organisation.pk):
        plant, _ = Plant.objects.get_or_create(
            name=arguments.plant, defaults={"time_zone": time_zone}
        )
        plant.lock()
        stream = plant.streams.filter(name=arguments.stream).first()
        if stream:
            add_quantity(stream, arguments.quantity)
            change_setup(stream, setup)
        else:
            stream = create_stream(
                plant, arguments.stream, [arguments.quantity], arguments.kind, **setup
            )
        _require_as_asked(plant.time_zone, arguments.time_zone)
        _require_as_asked(stream.kind, arguments.kind)
        token = issue_token("provision", Role.OWNER, by=OPERATOR)

    result = {"plant": plant.pk, "stream": stream.pk, "token": token}
    if arguments.json:
        print(json.dumps(result))
    else:
        for name, value in result.items():
            print(f"{name}: {value}")


def _require_as_asked(existing: str, asked: str | None) -> None:
    """Refuse an option that only a new plant or stream can take, unless it changes nothing."""
    if asked is not None and asked != existing:
        raise BadInput(f"That exists already, with '{existing}' and not '{asked}'.")


@_in_one_transaction()
def add_user(arguments: Namespace) -> None:
    from django.core.validators import validate_email

    from beltlab.accounts.members import set_password
    from beltlab.accounts.models import Plant
    from beltlab.accounts.roles import add_as_operator
    from beltlab.accounts.tenancy import tenant

    validate_email(arguments.email)
    organisation = find_organisation(arguments.org)
    with tenant(organisation.pk):
        plant = None
        if arguments.plant:
            plant = Plant.objects.filter(name=arguments.plant).first()
            if plant is None:
                raise BadInput(f"{organisation} has no plant '{arguments.plant}'.")
        user, is_new = add_as_operator(arguments.email, arguments.role, plant)
    print(f"{user.email} is {arguments.role} in {plant or organisation}.")
    if is_new:
        password = set_password(user)
        print(f"Password: {password}")


@_in_one_transaction()
def reset_password(arguments: Namespace) -> None:
    from beltlab.accounts.models import User
    from beltlab.accounts.resets import end_two_factor, reset_as_operator

    user = User.objects.filter(email=arguments.email.lower()).first()
    if user is None:
        raise BadInput(f"Nobody has the address {arguments.email}.")
    if arguments.two_factor_off:
        end_two_factor(user)
        print("Two-factor sign-in is off.")
    password = reset_as_operator(user)
    print(f"Password: {password}")
