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

IN_MEMORY_BYTES = 32 * 2**20


@contextmanager
def _translated(name: str) -> Iterator[None]:
    """A refused key or a missing bucket is an outage too: the operator can mend it."""
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError) and _code(error) in ("NoSuchKey", "404"):
            raise FileNotFoundError(name) from None
        raise StorageDown(f"The file store does not work: {error}") from None


def _code(error: Any) -> str:
    return error.response.get("Error", {}).get("Code", "")


class BucketStorage(S3Storage):  # type: ignore[misc]
    """Names contain the content's hash, so writing a name again changes nothing."""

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
        unset = dict.fromkeys(["session_profile", "security_token"])  # Not by AWS_* variables.
        super().__init__(file_overwrite=True, client_config=config, **unset, **options)

    @cached_property
    def connection(self) -> Any:
        """One for all threads, which a client allows. Workers start new threads for each batch."""
        return super().connection

    def _call(self, operation: str, **arguments: Any) -> Any:
        return getattr(self.connection.meta.client, operation)(Bucket=self.bucket_name, **arguments)

    def prepare(self) -> None:
        """Make the bucket, if there is none."""
        try:
            with _translated(""):
                self._call("head_bucket")
        except FileNotFoundError:
            # Amazon refuses to be told of its default region.
            where = {"CreateBucketConfiguration": {"LocationConstraint": self.region_name}}
            with _translated(""):
                self._call("create_bucket", **({} if self.region_name == "us-east-1" else where))

    def _save(self, name: str, content: File[bytes]) -> str:
        data = b"".join(content.chunks(2**24))
        md5 = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        with _translated(name):
            self._call("put_object", Key=self._normalize_name(name), Body=data, ContentMD5=md5)
        return name

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        return _Download(self, name)

    def fetch(self, name: str) -> IO[bytes]:
        """All of it now, so that an outage cannot surface later, in whoever reads it."""
        copy = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 - the caller closes it
        with _translated(name):
            body = self._call("get_object", Key=self._normalize_name(name))["Body"]
            shutil.copyfileobj(body, copy, 2**20)
        copy.seek(0)
        return copy

    def delete(self, name: str) -> None:
        with _translated(name):
            super().delete(name)

    def delete_folder(self, folder: str) -> None:
        prefix = self._normalize_name(f"{folder}/")
        with _translated(folder):
            while found := self._call("list_objects_v2", Prefix=prefix).get("Contents"):
                keys = [{"Key": entry["Key"]} for entry in found]
                if errors := self._call("delete_objects", Delete={"Objects": keys}).get("Errors"):
                    raise StorageDown(f"The file store does not delete: {errors[0]['Code']}")

    def exists(self, name: str) -> bool:
        with _translated(name):
            return super().exists(name)

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with _translated(name):
            return super().listdir(name)

    def size(self, name: str) -> int:
        with _translated(name):
            return super().size(name)

    def get_modified_time(self, name: str) -> datetime:
        with _translated(name):
            return super().get_modified_time(name)

    def url(self, name: str, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError("A stored file has no address. Only views that check access serve it.")


class _Download(File[bytes]):
    def __init__(self, storage: BucketStorage, name: str) -> None:
        super().__init__(storage.fetch(name), name)
        self._storage, self._key = storage, name

    @cached_property
    def size(self) -> int:
        return self._storage.size(self._key)

    def open(self, mode: str | None = None, *args: Any, **kwargs: Any) -> Self:
        if self.closed:
            self.file = self._storage.fetch(self._key)
        self.seek(0)
        return self
