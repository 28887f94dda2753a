"""The cache that all web processes share, and with it their rate limits."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache
from redis import RedisError

log = logging.getLogger(__name__)

TRY_AGAIN_AFTER_S = 3.0


def _or_locally(name: str) -> Callable[..., Any]:
    def method(self: "SharedCache", *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() >= self.down_until:
            try:
                return getattr(RedisCache, name)(self, *args, **kwargs)
            except RedisError as error:
                log.warning("The shared cache does not answer; using a local one: %s", error)
                self.down_until = time.monotonic() + TRY_AGAIN_AFTER_S
        return getattr(self.local, name)(*args, **kwargs)

    return method


class SharedCache(RedisCache):
    """While Valkey is down each process counts alone, so limits loosen, but nothing stops."""

    def __init__(self, server: Any, params: dict[str, Any]) -> None:
        super().__init__(server, params)
        self.local = LocMemCache("stand-in", {"OPTIONS": {"MAX_ENTRIES": 1000}})
        self.down_until = 0.0

    add = _or_locally("add")
    get = _or_locally("get")
    set = _or_locally("set")
    touch = _or_locally("touch")
    delete = _or_locally("delete")
    has_key = _or_locally("has_key")
    incr = _or_locally("incr")
    get_many = _or_locally("get_many")
    set_many = _or_locally("set_many")
    delete_many = _or_locally("delete_many")
    clear = _or_locally("clear")
