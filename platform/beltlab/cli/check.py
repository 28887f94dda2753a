"""`beltlab check`: are the settings fit for production, and do its services work?"""

from argparse import Namespace

from beltlab.cli.database import start_django
from beltlab.cli.output import FAULTS_FOUND


def run(arguments: Namespace) -> int:
    start_django()
    from django.conf import settings

    from beltlab.runtime import readiness
    from beltlab.runtime.connections import count_connections
    from beltlab.runtime.logs import PlainLines
    from beltlab.runtime.safety import django_warnings, unsafe_settings

    if settings.PRODUCTION:
        complaints = unsafe_settings() or django_warnings()
        print("settings:", " ".join(complaints) or "ok")
    else:
        complaints = []
        print("settings: not checked, since BELTLAB_PRODUCTION is not true")

    faults = readiness.find_faults()
    for name in readiness.CHECKS:
        # A reason may quote an address with its password.
        state = PlainLines().clean(faults.get(name, "ok"))
        print(f"{name}: {state}")
    connections = None if "database" in faults else count_connections()
    if connections:
        print("connections:", connections.in_words())
        if connections.are_nearly_used_up:
            return FAULTS_FOUND
    if complaints or faults:
        return FAULTS_FOUND
    return 0
