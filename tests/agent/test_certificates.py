"""The server and an rtsps:// camera are trusted as the system, or a fingerprint, says."""

import hashlib
import json
import ssl
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import av
import pytest
import trustme

from beltlab.agent.config import CameraConfig
from beltlab.agent.link import ServerLink, Unreachable
from beltlab.agent.state import SharedState
from beltlab.agent.video import read_camera
from tests.certificates import BAD_CERTIFICATES
from tests.journeys.peers import program, wait_for_port
from tests.pictures import rubble
from tests.receivers import free_port


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    for module in ("certificates", "rtsps", "video"):
        monkeypatch.setattr(f"beltlab.agent.{module}.CONNECT_S", 60)
    monkeypatch.setattr("beltlab.agent.video.STALLED_AFTER_S", 60)
    monkeypatch.setattr("beltlab.agent.link.TIMEOUT", 60)


class SetupHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"roi": null, "mm_per_px": 2}')


@contextmanager
def serving(context):
    with HTTPServer(("127.0.0.1", 0), SetupHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def fetch_scale(host):
    with closing(ServerLink(f"https://{host}", 1, "blt_x")) as link:
        return link.fetch_setup(1).mm_per_px


def test_the_server_may_have_an_authority_that_only_the_system_knows(authority, monkeypatch):
    # This is the call that reads the system's store, which a test must not change.
    monkeypatch.delenv("SSL_CERT_FILE")
    with serving(authority.server_context()) as host:
        with pytest.raises(Unreachable, match="install that on this PC"):
            fetch_scale(host)
        monkeypatch.setattr(
            ssl.SSLContext,
            "set_default_verify_paths",
            lambda context: context.load_verify_locations(authority.file),
        )
        assert fetch_scale(host) == 2


def first_picture(address, fingerprint=""):
    camera = CameraConfig(stream=1, source=address, fingerprint=fingerprint)
    state = SharedState(camera, Mock(), once=False, stop=threading.Event())
    state.spool_image = Mock(side_effect=lambda *_, **__: state.stop.set())
    read_camera(state)
    return state.spool_image.call_args.args[0].data


@pytest.mark.parametrize("fault", BAD_CERTIFICATES)
def test_a_bad_certificate_is_refused_of_the_server_and_of_a_camera(authority, fault):
    with serving(authority.server_context(fault)) as host:
        with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
            fetch_scale(host)
        with pytest.raises(ConnectionError, match="certificate is not trusted"):
            first_picture(f"rtsps://viewer:word@{host}/belt")


@contextmanager
def filming(spawn, folder, certificate):
    """Run a camera with this certificate. Give its address."""
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "camera.pem")
    plain_port, port = free_port(), free_port()
    settings = {
        "rtspEncryption": "optional",
        "rtspAddress": f"127.0.0.1:{plain_port}",
        "rtspsAddress": f"127.0.0.1:{port}",
        "rtspServerKey": "camera.pem",
        "rtspServerCert": "camera.pem",
        "rtspTransports": ["tcp"],
        "rtspAuthMethods": ["digest"],
        "authInternalUsers": [
            {"user": "viewer", "pass": "word", "permissions": [{"action": "read"}]},
            {"user": "camera", "pass": "word", "permissions": [{"action": "publish"}]},
        ],
        "paths": {"belt": {}},
    } | dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    spawn(program("mediamtx"), folder / "mediamtx.yml")
    wait_for_port(port)
    wait_for_port(plain_port)
    stop = threading.Event()
    target = f"rtsp://camera:word@127.0.0.1:{plain_port}/belt"
    with av.open(target, "w", "rtsp", options={"rtsp_transport": "tcp"}) as out:
        stream = out.add_stream("mpeg4", 25, width=320, height=320, gop_size=2)
        out.start_encoding()

        def film():
            frame = av.VideoFrame.from_ndarray(rubble(1).image)
            frame.pts = 0
            while not stop.wait(0.04):
                out.mux(stream.encode(frame))
                frame.pts += 1

        thread = threading.Thread(target=film)
        thread.start()
        try:
            yield f"rtsps://viewer:word@127.0.0.1:{port}/belt"
        finally:
            stop.set()
            thread.join()


def test_a_camera_of_a_trusted_authority_gives_pictures(authority, spawn, tmp_path):
    with filming(spawn, tmp_path, authority.ca.issue_cert("127.0.0.1")) as address:
        assert first_picture(address).startswith(b"\xff\xd8")


def test_a_cameras_own_certificate_is_trusted_by_its_fingerprint_alone(spawn, tmp_path):
    certificate = trustme.CA().issue_cert("camera.example")
    der = ssl.PEM_cert_to_DER_cert(certificate.cert_chain_pems[0].bytes().decode())
    digest = hashlib.sha256(der).digest()
    with filming(spawn, tmp_path, certificate) as address:
        with pytest.raises(ConnectionError, match=f"not trusted.*{digest.hex()}"):
            first_picture(address)
        with pytest.raises(ConnectionError, match="another fingerprint"):
            first_picture(address, 64 * "0")
        assert first_picture(address, digest.hex(":").upper()).startswith(b"\xff\xd8")
