"""The real gateway and Django, with short limits, and a few addresses that misbehave on purpose.

`python -m tests.hindered_site PORT` serves it in place of `beltlab web`.
"""

import json
import sys
import threading
from collections import defaultdict
from hashlib import sha256

from granian import Granian

ROOM_BYTES = 8 * 2**20
IN_MEMORY_BYTES = 2**19
REQUEST_BYTES = 3 * 2**20

releases = defaultdict(threading.Event)
counts = {"holding": 0, "endless": 0}
counting = threading.Lock()


def add(name, step):
    with counting:
        counts[name] += step


def release_of(environ):
    with counting:
        return releases[environ["QUERY_STRING"]]


def hold(environ):
    add("holding", 1)
    release_of(environ).wait(300)
    add("holding", -1)
    return [b"released"]


def release(environ):
    release_of(environ).set()
    return []


def endless(environ):
    add("endless", 1)
    try:
        while True:
            yield bytes(2**16)
    finally:
        add("endless", -1)


def broken(environ):
    yield b"first,"
    yield b"last"
    raise RuntimeError("On purpose.")


def echo(environ):
    seen = {key: value for key, value in environ.items() if isinstance(value, str)}
    seen["sha256"] = sha256(environ["wsgi.input"].read()).hexdigest()
    seen["is_on_disk"] = environ["wsgi.input"].name is not None
    return [json.dumps(seen).encode()]


def impatient(environ):
    from beltlab.runtime.gateway import bodies

    bodies.STALLED_AFTER_S = float(environ["QUERY_STRING"])
    return []


def counted(environ):
    return [json.dumps(counts).encode()]


VIEWS = {view.__name__: view for view in (hold, release, endless, broken, echo, impatient, counted)}


def load():
    from beltlab.wsgi import application

    from beltlab.runtime.gateway import bodies  # isort: skip
    from beltlab.runtime.gateway.application import Gateway

    bodies.ROOM_BYTES = ROOM_BYTES
    bodies.ALL_IN_MEMORY_BYTES = IN_MEMORY_BYTES
    bodies.MAX_REQUEST_BYTES = REQUEST_BYTES
    bodies.STALLED_AFTER_S = 300

    def with_views(environ, start_response):
        view = VIEWS.get(environ["PATH_INFO"].removeprefix("/api/test/").partition("/")[0])
        if view is None:
            return application(environ, start_response)
        start_response("200 OK", [])
        return view(environ)

    return Gateway(with_views)


if __name__ == "__main__":
    options = {"interface": "rsgi", "factory": True, "workers_kill_timeout": 3}
    Granian("tests.hindered_site:load", port=int(sys.argv[1]), **options).serve()
