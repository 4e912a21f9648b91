"""Against a mock of the four routes of Frigate's API that are used, as its source has them."""

import hashlib
import json
import re
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from live_parts import LOOPBACK, config_in, needs, until
from receivers import sending

from oddframe.live.alerts import sender

LOGIN = {"username": "oddframe", "password": "hunter22"}


class MockFrigate(ThreadingHTTPServer):
    """With a `role` it is port 8971, which wants a login, and without one port 5000."""

    def __init__(self, role=None, certificate=None):
        super().__init__((LOOPBACK, 0), _Api)
        self.url = f"http{'s' * bool(certificate)}://{LOOPBACK}:{self.server_port}"
        self.role, self.tokens, self.events, self.logins = role, [], [], 0
        self.answers_lost = self.ends_too_soon = 0
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Api(BaseHTTPRequestHandler):
    def route(self):
        server, url = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        asked = f"{self.command} {url.path}"
        if asked == "POST /api/login":
            return self.login(body)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if server.role and token not in server.tokens:
            return self.reply(401, None, location="/login")
        if asked == "GET /api/events":
            query = {key: values[0] for key, values in parse_qs(url.query).items()}
            wanted = query["cameras"], query["labels"], query["in_progress"] == "1"
            listed = (e for e in server.events[::-1])
            return self.reply(
                200, [e for e in listed if (e["camera"], e["label"], not e["end_time"]) == wanted]
            )
        if server.role not in (None, "admin"):
            return self.reply(403, {"detail": "Role viewer not authorized."})
        if match := re.fullmatch(r"POST /api/events/([^/]+)/([^/]+)/create", asked):
            return self.create(*match.groups(), **body)
        if match := re.fullmatch(r"PUT /api/events/([^/]+)/end", asked):
            return self.end(match[1], **body)
        return self.reply(404, {"detail": "Not Found"})

    do_GET = do_POST = do_PUT = route

    def login(self, body):
        self.server.logins += 1
        if body != {"user": LOGIN["username"], "password": LOGIN["password"]}:
            return self.reply(401, {"message": "Login failed"})
        self.server.tokens.append(token := f"head.claims{self.server.logins}.signature")
        return self.reply(200, None, **{"Set-Cookie": f"frigate_token={token}; HttpOnly; Secure"})

    def create(
        self, camera, label, sub_label=None, duration=30, include_recording=True, pre_capture=5
    ):
        assert isinstance(duration, int | None)
        assert isinstance(pre_capture, int)
        if camera not in ("drive", "front_gate"):
            return self.reply(
                404, {"success": False, "message": f"{camera} is not a valid camera."}
            )
        now = time.time()
        event = {"id": f"{now}-a1b2c3", "camera": camera, "label": label, "sub_label": sub_label}
        event |= {"start_time": now - pre_capture, "end_time": duration and now + duration}
        self.server.events.append(event | {"has_clip": include_recording})
        if self.server.answers_lost:
            self.server.answers_lost -= 1
            return None
        return self.reply(200, {"success": True, "message": "Created.", "event_id": event["id"]})

    def end(self, event_id, end_time=None):
        event = next((e for e in self.server.events if e["id"] == event_id), None)
        if event is None or self.server.ends_too_soon:
            self.server.ends_too_soon = 0
            return self.reply(404, {"success": False, "message": f"Event {event_id} not found."})
        if end_time is not None and end_time < event["start_time"]:
            return self.reply(400, {"success": False, "message": "It is before the start."})
        event["end_time"] = end_time or time.time()
        return self.reply(200, {"success": True, "message": "Ended."})

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body is not None else b"")

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def _brief_pauses(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_PAUSE_S", 0.02)


def test_an_event_opens_one_in_frigate_and_ends_it_even_after_a_restart(tmp_path):
    with MockFrigate() as frigate:
        settings = {"url": frigate.url, "cameras": {"gate": "front_gate"}}
        with sending(tmp_path, ["gate"], frigate=settings) as made:
            event = made.event("gate", time.time() - 10, 12)
            assert made.fate(event.id) == [("new", "sent")]
            assert frigate.events[0]["end_time"] is None
        frigate.ends_too_soon = 1
        with sending(tmp_path, ["gate"], frigate=settings) as made:
            assert made.fate(event.id) == [("new", "sent"), ("end", "sent")]
    (theirs,) = frigate.events
    assert (theirs["camera"], theirs["label"]) == ("front_gate", "unusual")
    assert (theirs["sub_label"], theirs["has_clip"]) == (event.reason, True)
    assert theirs["start_time"] < event.start < event.end <= theirs["end_time"] + 0.001


def test_it_signs_in_and_again_when_its_token_has_run_out(tmp_path):
    with (
        MockFrigate("admin") as frigate,
        sending(tmp_path, frigate={"url": frigate.url} | LOGIN) as made,
    ):
        event = made.event()
        made.fate(event.id)
        frigate.tokens.clear()
        made.end(event)
        assert made.fate(event.id) == [("new", "sent"), ("end", "sent")]
    assert (frigate.logins, len(frigate.events)) == (2, 1)


def test_a_lost_answer_leaves_no_second_event_open(tmp_path):
    with MockFrigate() as frigate, sending(tmp_path, frigate=frigate.url) as made:
        frigate.answers_lost = 1
        made.end(event := made.event())
        assert made.fate(event.id) == [("new", "sent"), ("end", "sent")]
    assert [bool(theirs["end_time"]) for theirs in frigate.events] == [True]


def test_what_has_no_place_in_its_timeline_is_given_up_with_the_reason(tmp_path):
    with (
        MockFrigate() as frigate,
        sending(tmp_path, ["drive", "shed"], frigate=frigate.url) as made,
    ):
        late, elsewhere = made.event(start=time.time() - 300), made.event("shed")
        made.end(late)
        notice, test = (
            made.store.add_notice("drive", kind, "", 0, 0) for kind in ("offline", "test")
        )
        assert made.fate(late.id)[0] == ("new", "too late for its timeline")
        assert "no camera shed" in made.fate(elsewhere.id)[0][1]
        assert made.fate(notice) == [("notice", "Frigate takes only events")]
        assert made.fate(test) == [("notice", "sent")]
    assert [(e["sub_label"], bool(e["end_time"])) for e in frigate.events] == [("test", True)]


@pytest.mark.parametrize(
    ("role", "login", "path", "cause"),
    [
        ("admin", {}, "", "give `username` and `password`"),
        ("admin", LOGIN | {"password": "wrong"}, "", "refused the login"),
        ("viewer", LOGIN, "", "needs the admin role"),
        (None, {}, "/frigate", "check the URL"),
    ],
)
def test_a_wrong_setup_is_named_and_the_alert_waits(tmp_path, role, login, path, cause):
    with (
        MockFrigate(role) as frigate,
        sending(tmp_path, frigate={"url": frigate.url + path} | login) as made,
    ):
        made.event()
        assert cause in until(lambda: made.store.outbox.problem("frigate"))
        assert made.store.outbox.waiting() == {"frigate": 1}


def test_its_own_certificate_gets_no_password_until_it_is_trusted(tmp_path):
    needs("openssl", "Debian")
    files = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=*"
    subprocess.run([*command.split(), "-out", files[0], "-keyout", files[1]], check=True)
    own = hashlib.sha256(ssl.PEM_cert_to_DER_cert(files[0].read_text("ascii"))).hexdigest()
    with MockFrigate("admin", files) as frigate:
        for number, trusted in enumerate([{}, {"certificate": "0" * 64}]):
            settings = {"url": frigate.url} | LOGIN | trusted
            with sending(tmp_path / str(number), frigate=settings) as made:
                made.event()
                assert own in until(lambda: made.store.outbox.problem("frigate"))
        assert frigate.logins == 0
        with sending(tmp_path, frigate=settings | {"certificate": own}) as made:
            assert made.fate(made.event().id) == [("new", "sent")]


def test_its_password_is_a_secret(tmp_path):
    config = config_in(tmp_path, alerts={"frigate": {"url": f"https://{LOOPBACK}:1"} | LOGIN})
    assert "hunter22" not in config.redacted("with hunter22") + repr(config)
