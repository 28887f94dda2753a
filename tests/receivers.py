"""A mail server, a webhook receiver and an OIDC provider, each on loopback."""

import base64
import hashlib
import json
import re
import socket
import threading
import time
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from aiosmtpd.controller import Controller
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from cryptography.hazmat.primitives.asymmetric import ec

PUBLIC_URL = "https://beltlab.example"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def totp(secret, steps_ahead=0):
    """Give the code that an authenticator app shows now, or some steps of 30 s later."""
    step = int(time.time()) // 30 + steps_ahead
    return format_hotp_value(hotp_value(secret, step))


class Inbox(list):
    """The mails that the server has taken. It turns away the addresses in `refused`."""

    port = 0
    greeted_as = ""
    refused = ()
    unknown = ()
    """These it refuses for good."""

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.greeted_as = session.host_name
        if address in self.refused:
            return "450 Try later"
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def link(self):
        """Find the first link in the last mail."""
        return re.search(r"http\S+", self[-1].get_content())[0]


@contextmanager
def mail_server(settings=None, **options):
    """Run a mail server, and give its inbox. With `settings`, Django sends to it."""
    inbox = Inbox()
    inbox.port = free_port()
    options = {"server_hostname": "localhost", "ready_timeout": 120} | options
    controller = Controller(inbox, "127.0.0.1", inbox.port, **options)
    controller.start()
    if settings:
        settings.EMAIL_BACKEND = "beltlab.accounts.mail_client.MailClient"
        settings.EMAIL_HOST = "127.0.0.1"
        settings.EMAIL_PORT = inbox.port
        settings.MAIL_IS_SET = True
        settings.PUBLIC_URL = PUBLIC_URL
    try:
        yield inbox
    finally:
        controller.stop()


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))


class Receiver(QuietHandler):
    """A webhook. It keeps each call in the server's `calls`, and answers by its `respond`."""

    def do_POST(self):
        self.server.calls.append((self.headers, self.body()))
        self.server.respond(self)


class Provider(QuietHandler):
    """An OIDC provider. It signs in whoever the server's `claims` describes, without asking."""

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/authorize":
            asked = dict(parse_qsl(url.query))
            self.server.asked = asked
            query = urlencode({"code": "the code", "state": asked["state"]})
            self.answer(302, Location=f"{asked['redirect_uri']}?{query}")
        elif url.path == "/userinfo":
            self.answer(200, json.dumps(self.server.user_info or self.server.claims).encode())
        else:
            self.answer(200, json.dumps(self.configuration()).encode())

    def configuration(self):
        here = self.server.url
        return {
            "issuer": here,
            "authorization_endpoint": f"{here}/authorize",
            "token_endpoint": f"{here}/token",
            "token_endpoint_auth_methods_supported": ["client_secret_post"],
            "userinfo_endpoint": f"{here}/userinfo",
            "jwks_uri": f"{here}/keys",
        }

    def do_POST(self):
        """Give a token to the client that has the secret and the PKCE verifier."""
        sent = dict(parse_qsl(self.body().decode()))
        hashed = hashlib.sha256(sent["code_verifier"].encode()).digest()
        challenge = base64.urlsafe_b64encode(hashed).decode().rstrip("=")
        if sent["client_secret"] != "hush" or challenge != self.server.asked["code_challenge"]:
            return self.answer(400, b"{}")
        claims = {"iss": self.server.url, "aud": "beltlab", "exp": int(time.time()) + 60}
        key = ec.generate_private_key(ec.SECP256R1())
        token = jwt.encode(claims | self.server.claims, key, "ES256")
        return self.answer(200, json.dumps({"access_token": "a", "id_token": token}).encode())


@contextmanager
def http_server(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket.listen(64)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.calls = []
        server.user_info = None
        server.respond = lambda request: request.answer(204)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
