from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class JobsConfig(AppConfig):
    name = "beltlab.jobs"

    def ready(self) -> None:
        """Each app registers its kinds of job in a module of this name."""
        autodiscover_modules("job_kinds")
