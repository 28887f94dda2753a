"""Serializer fields that REST framework lacks."""

import base64
import zlib
from datetime import datetime
from typing import Any

from rest_framework import serializers

MOST_UNPACKED_BYTES = 2**16


class LocalDateTimeField(serializers.DateTimeField):
    def enforce_timezone(self, value: datetime) -> datetime:
        """Leave a time without an offset as it is: only the plant knows its zone."""
        return value


class PackedField(serializers.CharField):
    """Bytes that were compressed with zlib, and then written in base64."""

    def to_internal_value(self, data: Any) -> Any:
        text = super().to_internal_value(data)
        try:
            compressed = base64.b64decode(text, validate=True)
            return zlib.decompressobj().decompress(compressed, MOST_UNPACKED_BYTES)
        except (ValueError, zlib.error):
            raise serializers.ValidationError("It must be zlib data in base64.") from None

    def run_validators(self, value: Any) -> None:
        """Run none: those of a text do not apply to bytes."""
