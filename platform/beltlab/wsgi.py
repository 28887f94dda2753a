import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "beltlab.settings"
application = get_wsgi_application()
# Now rather than during the first request.
import_module(settings.ROOT_URLCONF)
