"""`beltlab check`: are the settings fit for production, and do its services work?"""

from argparse import Namespace

from beltlab.cli.database import start_django

FAULTS_FOUND = 1


def run(arguments: Namespace) -> int:
    start_django()
    from django.conf import settings

    from beltlab.runtime import readiness
    from beltlab.runtime.logs import PlainLines
    from beltlab.runtime.safety import complaints_of_django, unsafe_settings

    if settings.PRODUCTION:
        unfit = unsafe_settings() or complaints_of_django()
        print("settings:", " ".join(unfit) or "ok")
    else:
        unfit = []
        print("settings: not checked, since BELTLAB_PRODUCTION is not true")
    faults = readiness.faults()
    for name in readiness.PROBES:
        print(f"{name}:", PlainLines().clean(faults.get(name, "ok")))
    return FAULTS_FOUND if unfit or faults else 0
