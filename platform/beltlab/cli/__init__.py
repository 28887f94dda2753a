"""The `beltlab` command. Each command imports only what it needs."""

import os

# numpy and torch read these when they load, so they are set before anything else is imported.

# Huge pages for torch's large buffers, where page faults would take much of a frame's time.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# Threads that spin while they wait are many times slower once another process wants a core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
