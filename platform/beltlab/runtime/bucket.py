"""Files in an S3 bucket."""

import base64
import hashlib
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NoReturn, Self

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage
from urllib3.exceptions import SSLError

from beltlab.jobs.outages import StorageDown, StorageFull

log = logging.getLogger(__name__)

MIB = 2**20
IN_MEMORY_BYTES = 32 * MIB
"""A larger download goes to a temporary file."""
AMAZONS_DEFAULT_REGION = "us-east-1"
REFUSALS = ("AccessDenied", "NotImplemented", "MethodNotAllowed")
# MinIO's disk, MinIO's quota, and Ceph's two.
NO_ROOM = (
    "XMinioStorageFull",
    "XMinioAdminBucketQuotaExceeded",
    "InsufficientCapacity",
    "QuotaExceeded",
)

Entry = dict[str, str]
"""A file's `Key`, and perhaps a `VersionId`, as S3 takes them for deletion."""


class NotDeleted(StorageDown):
    """The store works, but keeps what it was told to delete."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(
            f"The file store has not deleted all of {name}: {reason}. Allow Beltlab to list and "
            "delete files and their versions."
        )


@contextmanager
def _translating_errors(name: str) -> Iterator[None]:
    """Raise `FileNotFoundError` for a missing file, and `StorageDown` for any other fault.

    A refused key or a missing bucket is an outage too: the operator can mend it.
    """
    try:
        yield
    except (BotoCoreError, ClientError, SSLError) as error:  # A download lets the last through.
        code = _error_code(error) if isinstance(error, ClientError) else ""
        if isinstance(error, ClientError) and _says_missing(error):
            raise FileNotFoundError(name) from None
        if code in NO_ROOM:
            raise StorageFull(f"The file store is full: {error}") from None
        raise StorageDown(f"The file store does not work: {error}") from None


def _says_missing(error: Any) -> bool:
    """Only the answer to a HEAD names no cause. Any other bare 404 is a proxy's, in an outage."""
    code = _error_code(error)
    if code == "404":
        return error.operation_name.startswith("Head")
    return code == "NoSuchKey"


def _error_code(error: Any) -> str:
    return error.response.get("Error", {}).get("Code", "")


def _content_md5(data: bytes) -> str:
    digest = hashlib.md5(data, usedforsecurity=False).digest()
    return base64.b64encode(digest).decode()


def _use_content_md5(request: Any, **kwargs: Any) -> None:
    """Replace the CRC32 that boto3 gives a deletion, which older stores refuse."""
    for header in ("x-amz-checksum-crc32", "x-amz-sdk-checksum-algorithm", "Content-MD5"):
        del request.headers[header]
    request.headers["Content-MD5"] = _content_md5(request.body)


class BucketStorage(S3Storage):  # type: ignore[misc]
    """A storage that overwrites. Names contain the content's hash, so that changes nothing."""

    def __init__(self, **options: Any) -> None:
        config = Config(
            connect_timeout=3,
            read_timeout=15,
            retries={"mode": "standard", "total_max_attempts": 2},
            max_pool_connections=32,
            s3={"addressing_style": "path"},
            # Not every store knows Amazon's newer checksums. All know Content-MD5.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        super().__init__(
            file_overwrite=True,
            client_config=config,
            # Given here, so that AWS_* variables cannot set them.
            session_profile=None,
            security_token=None,
            **options,
        )
        self._has_warned_of_versions = False

    @cached_property
    def connection(self) -> Any:
        """One for all threads, which a client allows. Workers start new threads for each batch."""
        connection = super().connection
        events = connection.meta.client.meta.events
        events.register("before-sign.s3.DeleteObjects", _use_content_md5)
        return connection

    @property
    def _client(self) -> Any:
        return self.connection.meta.client

    def prepare(self) -> None:
        """Make the bucket, if there is none."""
        try:
            with _translating_errors(""):
                self._client.head_bucket(Bucket=self.bucket_name)
        except FileNotFoundError:
            self._create_bucket()

    def _create_bucket(self) -> None:
        options = {}
        # Amazon refuses to be told of its default region.
        if self.region_name != AMAZONS_DEFAULT_REGION:
            options["CreateBucketConfiguration"] = {"LocationConstraint": self.region_name}
        with _translating_errors(""):
            self._client.create_bucket(Bucket=self.bucket_name, **options)

    def _save(self, name: str, content: File[bytes]) -> str:
        data = b"".join(content.chunks(16 * MIB))
        with _translating_errors(name):
            self._client.put_object(
                Bucket=self.bucket_name,
                Key=self._normalize_name(name),
                Body=data,
                ContentMD5=_content_md5(data),
            )
        return name

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        return _Download(self, name)

    def fetch(self, name: str) -> IO[bytes]:
        """Download all of it now, so that an outage cannot surface later, in whoever reads it."""
        copy = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 - the caller closes it
        with _translating_errors(name):
            key = self._normalize_name(name)
            answer = self._client.get_object(Bucket=self.bucket_name, Key=key)
            shutil.copyfileobj(answer["Body"], copy, MIB)
        copy.seek(0)
        return copy

    def delete(self, name: str) -> None:
        """Delete a file, and the versions that a bucket with versioning would keep of it."""
        key = self._normalize_name(name)
        with suppress(FileNotFoundError), _translating_errors(name):
            answer = self._client.delete_object(Bucket=self.bucket_name, Key=key)
            if answer.get("DeleteMarker") or answer.get("VersionId"):
                self._try_to_delete_versions(name, key)

    def _try_to_delete_versions(self, name: str, key: str) -> None:
        """An operator may protect versions on purpose. That must not stop a rule of retention."""
        try:
            self._delete_versions(name, lambda: self._versions_of_file(key))
        except NotDeleted as error:
            if not self._has_warned_of_versions:
                log.warning("%s Until then, deleted files are only hidden.", error)
            self._has_warned_of_versions = True

    def delete_folder(self, folder: str) -> None:
        """Delete a folder's files for good, with every version that the bucket keeps of them."""
        prefix = self._normalize_name(f"{folder}/")
        with _translating_errors(folder):
            left_markers = self._delete_all(folder, lambda: self._first_files(prefix))
            # Files that were hidden before have versions too.
            if left_markers or self._lists_versions(prefix):
                self._delete_versions(folder, lambda: self._first_versions(prefix))

    def _delete_versions(self, name: str, first_page: Callable[[], list[Entry]]) -> None:
        try:
            self._delete_all(name, first_page)
        except ClientError as error:
            if _error_code(error) not in REFUSALS:
                raise
            raise NotDeleted(name, f"it keeps old versions, and {error}") from None

    def _delete_all(self, name: str, first_page: Callable[[], list[Entry]]) -> bool:
        """Delete page after page, until none is left. Tell whether that has left markers."""
        left_markers = False
        deleted: list[Entry] = []
        while entries := first_page():
            if entries == deleted:
                raise NotDeleted(name, f"it still lists {entries[0]['Key']}")
            request = {"Objects": entries}
            answer = self._client.delete_objects(Bucket=self.bucket_name, Delete=request)
            # The answer is 200 even if every one of them has failed.
            errors = answer.get("Errors")
            if errors:
                raise NotDeleted(name, f"{errors[0].get('Code')} for {errors[0].get('Key')}")
            left_markers |= any(entry.get("DeleteMarker") for entry in answer.get("Deleted", []))
            deleted = entries
        return left_markers

    def _first_files(self, prefix: str) -> list[Entry]:
        answer = self._client.list_objects_v2(Bucket=self.bucket_name, Prefix=prefix)
        return [{"Key": entry["Key"]} for entry in answer.get("Contents", [])]

    def _first_versions(self, prefix: str) -> list[Entry]:
        answer = self._client.list_object_versions(Bucket=self.bucket_name, Prefix=prefix)
        entries = answer.get("Versions", []) + answer.get("DeleteMarkers", [])
        return [{"Key": entry["Key"], "VersionId": entry["VersionId"]} for entry in entries]

    def _versions_of_file(self, key: str) -> list[Entry]:
        return [entry for entry in self._first_versions(key) if entry["Key"] == key]

    def _lists_versions(self, prefix: str) -> bool:
        """Some stores have no versioning, and some keys have no right to ask."""
        try:
            return bool(self._first_versions(prefix))
        except ClientError as error:
            if _error_code(error) not in REFUSALS:
                raise
            return False

    def exists(self, name: str) -> bool:
        with _translating_errors(name):
            return super().exists(name)

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with _translating_errors(name):
            return super().listdir(name)

    def size(self, name: str) -> int:
        with _translating_errors(name):
            return super().size(name)

    def get_modified_time(self, name: str) -> datetime:
        with _translating_errors(name):
            return super().get_modified_time(name)

    def url(self, name: str, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError("A stored file has no address. Only views that check access serve it.")


class _Download(File[bytes]):
    """A local copy of a stored file, which is fetched again if it is opened after closing."""

    def __init__(self, storage: BucketStorage, name: str) -> None:
        super().__init__(storage.fetch(name), name)
        self._storage = storage
        self._key = name

    @cached_property
    def size(self) -> int:
        return self._storage.size(self._key)

    def open(self, mode: str | None = None, *args: Any, **kwargs: Any) -> Self:
        if self.closed:
            self.file = self._storage.fetch(self._key)
        self.seek(0)
        return self
