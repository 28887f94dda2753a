"""Times `beltlab agent --once` on folders of small files, against a server that only says yes.

python -m benchmarks.agent_folder 10 20000
"""

import io
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import PIL.Image


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # An answer in two packets would wait for the first to be acknowledged.

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        answer = {
            "id": 1,
            "time": datetime.now(UTC).isoformat(),
            "time_zone": "UTC",
            "recipe": "1",
            "wanted": [],
            "has_image": True,
            "values": {},
        }
        body = json.dumps(answer).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def agreeing_server() -> Iterator[str]:
    """Answer each heartbeat and upload on the loopback, and give the address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _fill(folder: Path, count: int) -> None:
    jpeg = io.BytesIO()
    PIL.Image.effect_noise((128, 128), 30).save(jpeg, "JPEG")
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(jpeg.getvalue())


def _time_agent(server: str, folder: Path) -> str:
    command = [sys.executable, "-P", "-m", "beltlab", "agent", str(folder), "--once"]
    command += ["--server", server, "--stream", "1", "--spool", str(folder.with_name("spool"))]
    before, started_at = os.times(), time.monotonic()
    subprocess.run(command, env=os.environ | {"BELTLAB_TOKEN": "blt_any"}, check=True)
    after, wall_s = os.times(), time.monotonic() - started_at
    user_s = after.children_user - before.children_user
    system_s = after.children_system - before.children_system
    return f"{wall_s:.1f} s, of CPU {user_s:.1f} s user and {system_s:.1f} s system"


def main() -> None:
    for count in map(int, sys.argv[1:]):
        with TemporaryDirectory() as scratch, agreeing_server() as server:
            folder = Path(scratch, "camera")
            _fill(folder, count)
            print(f"{count} files: {_time_agent(server, folder)}")
            print(f"  again, with nothing new: {_time_agent(server, folder)}", flush=True)


if __name__ == "__main__":
    main()
