"""The `beltlab` command. Each command imports only what it needs."""

import os

# numpy and torch read these when they load, so they are set before anything else is imported.
for _name, _value in {
    # Huge pages for torch's large buffers, where page faults would take much of a frame's time.
    "THP_MEM_ALLOC_ENABLE": "1",
    # Threads that spin while they wait are many times slower once another process wants a core.
    "OMP_WAIT_POLICY": "PASSIVE",
    "OPENBLAS_NUM_THREADS": "1",
}.items():
    os.environ.setdefault(_name, _value)
