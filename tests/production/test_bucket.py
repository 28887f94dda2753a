"""Deleting from a bucket: with versioning, and where the store refuses."""

import base64
import hashlib
from uuid import uuid4

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from beltlab.backups.auditing import audit_storage
from beltlab.jobs.outages import StorageDown, excuses_job, is_full_disk, probe_storage
from beltlab.runtime.bucket import BucketStorage
from tests.receivers import QuietHandler, http_server


def storage_at(url, bucket, access_key="key", secret_key="secret"):
    keys = {"access_key": access_key, "secret_key": secret_key}
    return BucketStorage(endpoint_url=url, bucket_name=bucket, region_name="us-east-1", **keys)


@pytest.fixture
def bucket(services):
    """A new one in SeaweedFS, with versioning."""
    services.do("start", "s3")
    given = services.variables()
    url, _, _name = given["BELTLAB_TEST_S3_URL"].rpartition("/")
    keys = given["BELTLAB_TEST_S3_ACCESS_KEY"], given["BELTLAB_TEST_S3_SECRET_KEY"]
    storage = storage_at(url, uuid4().hex, *keys)
    storage.prepare()
    storage.bucket.Versioning().enable()
    return storage


def versions_in(storage):
    return sorted(version.object_key for version in storage.bucket.object_versions.all())


def test_no_version_of_a_deleted_file_or_folder_stays(bucket, db, monkeypatch):
    for name in ("1/a", "1/a", "1/ab", "1/deep/hidden", "12/a", "3/hidden", "deleted/3"):
        bucket.save(name, ContentFile(b"image"))
    for name in ("1/deep/hidden", "3/hidden"):
        bucket.bucket.Object(name).delete()  # As release 0.1.0 did.

    bucket.delete("1/a")
    bucket.delete("1/never")
    not_hidden = [key for key in versions_in(bucket) if "hidden" not in key]
    assert not_hidden == ["1/ab", "12/a", "deleted/3"]
    bucket.delete_folder("1")
    assert versions_in(bucket) == ["12/a", "3/hidden", "3/hidden", "deleted/3"]
    monkeypatch.setattr(default_storage, "_wrapped", bucket)
    audit_storage(deep=False, remove_spare=True)
    assert versions_in(bucket) == ["12/a", "deleted/3"]


def test_probes_leave_no_versions(bucket, monkeypatch):
    monkeypatch.setattr(default_storage, "_wrapped", bucket)
    probe_storage()
    probe_storage()
    assert versions_in(bucket) == []


class OldStore(QuietHandler):
    """An S3 store that insists on Content-MD5, and whose keys may not list versions."""

    def refuse(self, status, code):
        self.answer(status, f"<Error><Code>{code}</Code></Error>".encode())

    def do_GET(self):
        if "versions" in self.path:
            return self.refuse(403, "AccessDenied")
        contents = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in self.server.keys)
        return self.answer(200, f"<ListBucketResult>{contents}</ListBucketResult>".encode())

    def do_POST(self):
        md5 = base64.b64encode(hashlib.md5(self.body()).digest()).decode()
        if self.headers["Content-MD5"] != md5 or "x-amz-checksum-crc32" in self.headers:
            return self.refuse(400, "MissingContentMD5")
        self.server.keys = self.server.kept
        return self.answer(200, f"<DeleteResult>{self.server.result}</DeleteResult>".encode())

    def do_DELETE(self):
        self.server.calls.append(self.path)
        self.answer(204, **{"x-amz-delete-marker": "true"})

    def do_PUT(self):
        self.body()
        self.refuse(507, "XMinioStorageFull")


@pytest.fixture
def old_store(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with http_server(OldStore) as server:
        server.keys = ["1/a"]
        server.kept = []
        server.result = ""
        server.storage = storage_at(server.url, "beltlab")
        yield server


def test_an_older_store_deletes_a_folder(old_store):
    old_store.storage.delete_folder("1")
    assert old_store.keys == []


@pytest.mark.parametrize(
    ("result", "kept", "reason"),
    [
        ("<Error><Key>1/a</Key><Code>AccessDenied</Code></Error>", [], "AccessDenied for 1/a"),
        ("<Deleted><DeleteMarker>true</DeleteMarker></Deleted>", [], "keeps old versions"),
        ("", ["1/a"], "still lists 1/a"),
    ],
)
def test_a_folder_that_is_not_gone_is_never_called_deleted(old_store, result, kept, reason):
    old_store.result = result
    old_store.kept = kept
    with pytest.raises(StorageDown, match=reason):
        old_store.storage.delete_folder("1")


def test_protected_versions_stop_no_deletion_of_files_and_are_logged_once(old_store, caplog):
    old_store.storage.delete("1/a")
    old_store.storage.delete("1/b")
    assert old_store.calls == ["/beltlab/1/a", "/beltlab/1/b"]
    (warning,) = caplog.messages
    assert "keeps old versions" in warning


def test_a_full_bucket_counts_as_a_full_disk(old_store):
    with pytest.raises(StorageDown) as raised:
        old_store.storage.save("1/b", ContentFile(b""))
    assert is_full_disk(raised.value)
    assert excuses_job(raised.value)


@pytest.mark.parametrize(
    ("body", "meaning"),
    [
        (b"<Error><Code>NoSuchKey</Code></Error>", FileNotFoundError),
        (b"<Error><Code>NoSuchBucket</Code></Error>", StorageDown),
        (b"404 page not found", StorageDown),
        (b"", StorageDown),
    ],
)
def test_a_proxys_404_is_an_outage_and_no_lost_file(old_store, monkeypatch, body, meaning):
    monkeypatch.setattr(OldStore, "do_GET", lambda handler: handler.answer(404, body))
    with pytest.raises(meaning):
        old_store.storage.open("1/model.safetensors")
