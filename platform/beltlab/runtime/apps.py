from importlib import import_module

from django.apps import AppConfig


class RuntimeConfig(AppConfig):
    name = "beltlab.runtime"

    def ready(self) -> None:
        """Define the jobs and wire the events to them, once all models are loaded."""
        import_module("beltlab.pipeline")
