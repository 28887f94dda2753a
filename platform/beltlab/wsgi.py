"""What a web process loads: Django, and the gateway through which granian calls it."""

import gc
import os
import sys
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "beltlab.settings"
application = get_wsgi_application()
# Now rather than during the first request.
import_module(settings.ROOT_URLCONF)
gateway = import_module("beltlab.runtime.gateway.application").Gateway(application)
# After each query or write, a request waits this long for Python's lock, for each thread that
# computes. The usual 5 ms would add up to seconds beside another tenant's spreadsheets.
sys.setswitchinterval(0.0005)
# At the usual thresholds, a full collection stalls every tenth large page for 300 ms.
gc.freeze()
gc.set_threshold(50_000, 20, 100)
