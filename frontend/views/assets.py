"""The chart library comes out of a Python package, so pages need neither Node nor a CDN."""

import gzip
from importlib.metadata import version

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control


@cache_control(public=True, max_age=86400)
def chart_library(request: HttpRequest) -> HttpResponse:
    def build() -> bytes:
        import vl_convert

        return gzip.compress(vl_convert.javascript_bundle().encode())  # type: ignore[call-arg]

    script = cache.get_or_set(f"charts:{version('vl-convert-python')}", build, None)
    return HttpResponse(
        script, "text/javascript; charset=utf-8", headers={"Content-Encoding": "gzip"}
    )
