"""The audit of a storage that goes on working meanwhile."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from beltlab.accounts.models import Organisation
from beltlab.backups import auditing


@pytest.fixture(autouse=True)
def settled_at_once(monkeypatch):
    monkeypatch.setattr(auditing, "SETTLED_AFTER", -timedelta(hours=1))


def test_a_file_that_has_gone_since_it_was_listed_is_no_finding(site, monkeypatch):
    """An upload's file has another name until it is whole."""
    monkeypatch.setattr(auditing, "stored_files", lambda folder: [f"{folder}/.partial"])
    assert auditing.audit_storage(deep=False, remove_spare=True).spare == []


def test_a_spare_image_that_is_sent_again_during_the_audit_stays(site, outsider, monkeypatch):
    first_id, last_id = Organisation.objects.values_list("pk", flat=True)
    name = default_storage.save(f"{first_id}/image", ContentFile(b"from before a crash"))
    named_files = auditing.named_files

    def send_again_once_the_next_tenant_is_reached(organisation_id):
        if organisation_id == last_id:
            default_storage.save(name, ContentFile(b"sent again"))
        return named_files(organisation_id)

    monkeypatch.setattr(auditing, "named_files", send_again_once_the_next_tenant_is_reached)
    assert name in auditing.audit_storage(deep=False, remove_spare=True).spare
    assert default_storage.exists(name)
    default_storage.delete(name)
