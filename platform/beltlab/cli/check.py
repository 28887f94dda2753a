"""`beltlab check`: are the settings fit for production, and do its services and GPU work?"""

from argparse import Namespace

from beltlab.cli.database import start_django
from beltlab.cli.output import FAULTS_FOUND

TRIAL_SIDE_PX = 128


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

    device_works = _check_device()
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
    if complaints or faults or not device_works:
        return FAULTS_FOUND
    return 0


def _check_device() -> bool:
    """Outline a blank picture as a worker here would. Print on what, and tell whether it went."""
    import numpy as np

    from beltlab.runtime.logs import in_one_line
    from estimators.compute.hardware import gpu_fault, hardware
    from estimators.psd.outlining.segmenter import segmenter_with

    if gpu_fault():
        print("device:", gpu_fault())
        return False
    name = hardware().name
    try:
        segmenter_with(None)(np.zeros((TRIAL_SIDE_PX, TRIAL_SIDE_PX, 3), np.uint8))
    except Exception as error:
        print(f"device: {name} cannot run the outline network: {in_one_line(error)}")
        return False
    print(f"device: ok, {name}")
    return True
