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


def _with_local_fallback(name: str) -> Callable[..., Any]:
    """Make the cache's method of that name, which asks the local cache while Valkey is down."""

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
    """Valkey. While that is down each process counts alone: limits loosen, but nothing stops."""

    def __init__(self, server: Any, params: dict[str, Any]) -> None:
        super().__init__(server, params)
        self.local = LocMemCache("stand-in", {"OPTIONS": {"MAX_ENTRIES": 1000}})
        self.down_until = 0.0

    add = _with_local_fallback("add")
    get = _with_local_fallback("get")
    set = _with_local_fallback("set")
    touch = _with_local_fallback("touch")
    delete = _with_local_fallback("delete")
    has_key = _with_local_fallback("has_key")
    incr = _with_local_fallback("incr")
    get_many = _with_local_fallback("get_many")
    set_many = _with_local_fallback("set_many")
    delete_many = _with_local_fallback("delete_many")
    clear = _with_local_fallback("clear")
