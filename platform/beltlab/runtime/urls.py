from django.urls import path

from beltlab.runtime.probes import PROBES

urlpatterns = [path(name, view, name=name) for name, view in PROBES.items()]
