import gc
import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "beltlab.settings"
application = get_wsgi_application()
# Now rather than during the first request.
import_module(settings.ROOT_URLCONF)
# At the usual thresholds, a full collection stalls every tenth large page for 300 ms.
gc.freeze()
gc.set_threshold(50_000, 20, 100)
