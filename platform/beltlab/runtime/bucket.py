"""Files in an S3 bucket."""

import base64
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NoReturn, Self

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

from beltlab.jobs.outages import StorageDown

MIB = 2**20
IN_MEMORY_BYTES = 32 * MIB
"""A larger download goes to a temporary file."""
AMAZONS_DEFAULT_REGION = "us-east-1"


@contextmanager
def _translating_errors(name: str) -> Iterator[None]:
    """Raise `FileNotFoundError` for a missing file, and `StorageDown` for any other fault.

    A refused key or a missing bucket is an outage too: the operator can mend it.
    """
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError) and _error_code(error) in ("NoSuchKey", "404"):
            raise FileNotFoundError(name) from None
        raise StorageDown(f"The file store does not work: {error}") from None


def _error_code(error: Any) -> str:
    return error.response.get("Error", {}).get("Code", "")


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

    @cached_property
    def connection(self) -> Any:
        """One for all threads, which a client allows. Workers start new threads for each batch."""
        return super().connection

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
        md5 = hashlib.md5(data, usedforsecurity=False).digest()
        with _translating_errors(name):
            self._client.put_object(
                Bucket=self.bucket_name,
                Key=self._normalize_name(name),
                Body=data,
                ContentMD5=base64.b64encode(md5).decode(),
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
        with _translating_errors(name):
            super().delete(name)

    def delete_folder(self, folder: str) -> None:
        prefix = self._normalize_name(f"{folder}/")
        with _translating_errors(folder):
            while keys := self._first_page_of_keys(prefix):
                objects = {"Objects": [{"Key": key} for key in keys]}
                answer = self._client.delete_objects(Bucket=self.bucket_name, Delete=objects)
                errors = answer.get("Errors")
                if errors:
                    raise StorageDown(f"The file store does not delete: {errors[0]['Code']}")

    def _first_page_of_keys(self, prefix: str) -> list[str]:
        answer = self._client.list_objects_v2(Bucket=self.bucket_name, Prefix=prefix)
        return [entry["Key"] for entry in answer.get("Contents", [])]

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
