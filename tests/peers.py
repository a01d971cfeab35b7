"""What the integrations talk to, on loopback: a real broker, a real webhook receiver, and nodes' messages."""

import email
import email.policy
import json
import shutil
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from paho.mqtt import client as paho
from prometheus_client.parser import text_string_to_metric_families

from tests.daemons import Daemon, eventually, free_port

# The Core Specification's own example of a key, and an address that it resolves (vol. 3, part H, D.7).
IRK, PRIVATE_ADDRESS = "ec0234a357c8ad05341010a60a397d9b", "70:81:94:0d:fb:aa"


def espresense(room, rssi, mac, identity=None, **fields):
    bare = mac.replace(":", "")
    identity = identity or bare
    payload = {"mac": bare, "id": identity, "rssi@1m": -65, "rssi": rssi, "distance": 2.1, "int": 310}
    return f"espresense/devices/{identity}/{room}", json.dumps(payload | fields)


def gateway(name, rssi, mac, **fields):
    payload = {"id": mac.upper(), "rssi": rssi, **fields}
    return f"home/{name}/BTtoMQTT/{mac.upper().replace(':', '')}", json.dumps(payload)


def measured(text, name, **labels):
    """The sum of a metric's samples that have these labels; None if there is none."""
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    values = [
        s.value for s in samples if s.name == f"roomprint_{name}" and labels.items() <= s.labels.items()
    ]
    return sum(values) if values else None


class Mosquitto(Daemon):
    """Debian's broker. It keeps nothing across a restart."""

    def __init__(self, folder, *, login=None, certificate=None):
        port, config = free_port(), folder / "mosquitto.conf"
        lines = [f"listener {port} 127.0.0.1", "user root", f"allow_anonymous {str(not login).lower()}"]
        if login:
            subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "passwords", *login], check=True)
            lines.append(f"password_file {folder / 'passwords'}")
        if certificate:
            lines += [f"certfile {certificate[0]}", f"keyfile {certificate[1]}"]
        config.write_text("\n".join(lines) + "\n")
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        super().__init__([program, "-c", config], folder / "mosquitto.log", port)
        self.url = f"mqtt://127.0.0.1:{port}"


class MqttClient:
    """`messages` has all that came on its topics, and `held` the last of each that was not emptied."""

    def __init__(self, broker, *topics, will=None):
        self.messages, self.held = [], {}
        self.paho = paho.Client(paho.CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self.paho.on_message = self._receive
        if will:
            self.paho.will_set(*will, retain=True)
        self.paho.connect("127.0.0.1", broker.port)
        self.paho.loop_start()
        for topic in topics:
            self.paho.subscribe(topic)
        eventually(self.paho.is_connected)

    def publish(self, topic, payload, retain=False):
        self.paho.publish(topic, payload, qos=1, retain=retain).wait_for_publish(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.paho.disconnect()
        self.paho.loop_stop()

    def _receive(self, _client, _data, message):
        self.messages.append((message.topic, payload := message.payload.decode()))
        self.held = {topic: text for topic, text in (self.held | {message.topic: payload}).items() if text}


class MailServer:
    """aiosmtpd, asking for a password. It answers every message with `refusal` while that is set."""

    def __init__(self, password):
        self.password, self.refusal, self.messages, port = password, None, [], free_port()
        self.url = f"mailto://ward:{password}@127.0.0.1:{port}?from=roomprint@example.org&to=desk@example.org"
        self._server = Controller(
            self, "127.0.0.1", port, authenticator=self._check, auth_require_tls=False, ready_timeout=60
        )

    def _check(self, _server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login.password.decode() == self.password, handled=False)

    async def handle_DATA(self, _server, session, envelope):
        if self.refusal or not session.authenticated:
            return self.refusal or "530 sign in first"
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 taken"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes
    time: float
    status: int


class Receiver(ThreadingHTTPServer):
    """Answers `status`, and on the path /slow not before `hurry` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts, self.status, self.hurry = [], 204, threading.Event()

    def events(self, path="/"):
        return [json.loads(post.body) for post in self.posts if post.path == path and post.status < 300]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.hurry.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A sender that has hung up is part of some tests."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers.get("content-length", 0))), self.server.status
        self.server.posts.append(Post(self.path, dict(self.headers), body, time.monotonic(), status))
        if self.path == "/slow":
            self.server.hurry.wait()
        self.send_response(status)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass
