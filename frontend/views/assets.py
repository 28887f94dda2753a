"""The chart library comes out of a Python package, so pages need neither Node nor a CDN."""

import gzip
from importlib.metadata import version

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control

from beltlab.reports.rendering import chart_script

DAY_S = 86400


@cache_control(public=True, max_age=DAY_S)
def chart_library(request: HttpRequest) -> HttpResponse:
    key = f"charts:{version('vl-convert-python')}"
    script = cache.get_or_set(key, _gzipped_bundle, timeout=None)
    return HttpResponse(
        script, "text/javascript; charset=utf-8", headers={"Content-Encoding": "gzip"}
    )


def _gzipped_bundle() -> bytes:
    return gzip.compress(chart_script().encode())
