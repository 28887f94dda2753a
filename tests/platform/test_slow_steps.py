"""Steps that are slow, or wait for a store, are done before a transaction takes its lock."""

import pytest
from django.contrib.auth.hashers import MD5PasswordHasher
from django.core.files.storage import default_storage
from django.db import connection

from beltlab.accounts import invitations
from beltlab.accounts.models import Invitation, Role
from beltlab.frames.image_sizes import tied_to_latest_size
from beltlab.streams import attachments
from beltlab.streams.setups import change_setup, create_stream
from estimators.files.disk import Blob
from tests.furnished import owner_of


@pytest.fixture
def spy_on(site, monkeypatch):
    """A function that lists, for each call of a method, whether a transaction was open."""
    of_the_test = len(connection.atomic_blocks)

    def spy(owner, name):
        were_in_transaction = []
        real = getattr(owner, name)

        def noting(*arguments, **options):
            were_in_transaction.append(len(connection.atomic_blocks) > of_the_test)
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, noting)
        return were_in_transaction

    return spy


def test_a_setups_file_is_stored_once_and_not_read_back(site, spy_on):
    saves = spy_on(default_storage, "save")
    loads = spy_on(attachments, "load")
    stream = create_stream(site.plant, "Lit", ["mass"], flat=Blob(b"flat"))
    changes, since = tied_to_latest_size(stream, {"dark": Blob(b"dark")})
    change_setup(stream, changes, since=since)
    assert (saves, loads) == ([False, False], [])
    camera = stream.current_setup.camera
    assert (camera.flat, camera.dark) == (b"flat", b"dark")


def test_the_password_of_someone_who_joins_is_hashed_once(site, spy_on):
    invitations.invite(owner_of(site), "new@example.org", Role.VIEWER, None)
    hashes = spy_on(MD5PasswordHasher, "encode")
    user = invitations.accept_as_new(Invitation.objects.get(), "a long password")
    assert hashes == [False]
    user.refresh_from_db()
    assert user.check_password("a long password")
