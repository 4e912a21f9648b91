"""Cameras and a broker that speak TLS, with certificates that nobody signed."""

import base64
import getpass
import hashlib
import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest
from live_parts import (
    LOOPBACK,
    PASSWORD,
    MediaMtx,
    Mosquitto,
    Served,
    config_in,
    free_port,
    needs,
    played,
    until,
)
from receivers import sending
from typer.testing import CliRunner
from videos import number_of, numbered, write_video

import oddframe
from oddframe.cli.main import app
from oddframe.errors import UsageError
from oddframe.footage.frame import Geometry
from oddframe.footage.streams.address import Address
from oddframe.footage.streams.certificates import parse_certificate
from oddframe.footage.streams.connection import Connection, StreamError

LOGIN = "viewer:secret"


def made(folder, name=f"IP:{LOOPBACK}"):
    """A certificate's file, and that of its key."""
    needs("openssl", "Debian")
    folder.mkdir()
    files = folder / "certificate.pem", folder / "key.pem"
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec"]
    command += ["-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-subj", "/CN=IP Camera", "-out", files[0], "-keyout", files[1]]
    command += ["-addext", f"subjectAltName={name}"] if name else []
    subprocess.run(command, check=True, capture_output=True)
    return files


def fingerprint(certificate):
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate[0].read_text("ascii"))).hexdigest()


@pytest.fixture
def certificate(tmp_path):
    return made(tmp_path / "named")


@pytest.fixture
def nameless(tmp_path):
    """As cameras make them: it fits no address."""
    return made(tmp_path / "nameless", None)


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    return context


class _Camera(BaseHTTPRequestHandler):
    """Motion JPEG behind a login. See `by_way_of` for its redirects."""

    def do_GET(self):
        self.server.asked.append(self.headers)
        if self.path.startswith("/to/"):
            self.send_response(302)
            self.send_header("Location", bytes.fromhex(self.path.removeprefix("/to/")).decode())
        elif self.headers["Authorization"] != f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        else:
            return self._stream()
        return self.end_headers()

    def _stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for picture in numbered(300):
                jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
                time.sleep(0.02)

    def log_message(self, *_):
        pass


@contextmanager
def camera(certificate=None):
    with ThreadingHTTPServer((LOOPBACK, 0), _Camera) as server:
        if certificate:
            server.socket = server_context(certificate).wrap_socket(server.socket, True)
        scheme = "https" if certificate else "http"
        server.asked, server.url = [], f"{scheme}://{LOGIN}@{LOOPBACK}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def listening(certificate, answer=""):
    """Gives its port, and all that it is ever told over TLS."""
    heard, context = [], server_context(certificate)

    def listen():
        while listener.fileno() >= 0:
            with suppress(OSError), context.wrap_socket(listener.accept()[0], True) as client:
                heard.extend(filter(None, [client.recv(4096)]))
                client.sendall(answer.encode())

    with socket.create_server((LOOPBACK, 0)) as listener:
        listener.settimeout(0.1)
        threading.Thread(target=listen, daemon=True).start()
        yield listener.getsockname()[1], heard


def by_way_of(server, location):
    return f"{server.url}/to/{location.encode().hex()}"


def width_of(url, *trusted):
    with Connection(Address.parse(url), timeout_s=60, trusted=trusted) as connection:
        return connection.probe.width


@pytest.mark.parametrize("scheme", ["rtsps", "https", "rtmps"])
@pytest.mark.parametrize("host", [LOOPBACK, "localhost"])
@pytest.mark.parametrize("fault", ["unsigned", "another's name", "not the one given"])
def test_an_impostor_is_told_nothing(tmp_path, monkeypatch, scheme, host, fault):
    fits = f"IP:{LOOPBACK},DNS:localhost"
    its = made(tmp_path / "its", "DNS:other.invalid" if fault == "another's name" else fits)
    if fault != "unsigned":
        monkeypatch.setenv("SSL_CERT_FILE", str(its[0]))
    trusted = ["0" * 64] if fault == "not the one given" else []
    with listening(its) as (port, heard), pytest.raises(StreamError) as caught:
        width_of(f"{scheme}://{LOGIN}@{host}:{port}/live/a", *trusted)
    assert not heard
    assert f"`certificate: {fingerprint(its)}`" in str(caught.value)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("first", ["plain", "signed", "given"])
def test_a_redirect_leads_to_no_impostor(tmp_path, monkeypatch, certificate, first):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    trusted = [fingerprint(certificate)] if first == "given" else []
    with (
        camera(None if first == "plain" else certificate) as server,
        listening(made(tmp_path / "impostor")) as (port, heard),
        pytest.raises(StreamError, match="redirects"),
    ):
        width_of(by_way_of(server, f"https://{LOGIN}@{LOOPBACK}:{port}/"), *trusted)
    assert server.asked
    assert not heard


@pytest.mark.parametrize("first", ["signed", "given"])
def test_nor_does_a_redirect_in_rtsp(tmp_path, monkeypatch, certificate, first):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    trusted = [fingerprint(certificate)] if first == "given" else []
    with listening(made(tmp_path / "impostor")) as (other, heard):
        moved = f"RTSP/1.0 302 Moved\r\nCSeq: 1\r\nLocation: rtsps://{LOOPBACK}:{other}/\r\n\r\n"
        with (
            listening(certificate, moved) as (port, asked),
            pytest.raises(StreamError, match="redirects"),
        ):
            width_of(f"rtsps://{LOGIN}@{LOOPBACK}:{port}/", *trusted)
    assert asked
    assert not heard


def test_a_signed_camera_needs_no_setting(monkeypatch, certificate):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    with camera(certificate) as server:
        assert width_of(by_way_of(server, server.url)) == 96


def test_a_given_certificate_holds_across_the_camera_s_own_redirect(certificate):
    with camera(certificate) as server:
        assert width_of(by_way_of(server, server.url), fingerprint(certificate)) == 96


def test_the_error_s_advice_works_and_passes_by_a_proxy(monkeypatch, nameless):
    with camera(nameless) as server, camera() as proxy:
        with pytest.raises(StreamError, match=r"self.signed") as caught:
            width_of(server.url)
        advised = re.search(r"`certificate: (\w+)`", str(caught.value))[1]
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert width_of(by_way_of(server, "/video"), advised) == 96
    assert {asked["Host"] for asked in server.asked} == {f"{LOOPBACK}:{server.server_port}"}
    assert not proxy.asked


@pytest.mark.parametrize("trust", ["signed", "given"])
def test_a_camera_is_read_over_rtsps(tmp_path, monkeypatch, certificate, nameless, trust):
    needs("mediamtx", "conda-forge")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    its, trusted = (nameless, [fingerprint(nameless)]) if trust == "given" else (certificate, [])
    secure = f"{LOOPBACK}:{free_port()}"
    settings = {"rtspEncryption": "optional", "rtspsAddress": secure, "rtspTransports": ["tcp"]}
    settings |= {"rtspServerCert": str(its[0]), "rtspServerKey": str(its[1])}
    path = write_video(tmp_path / "a.mp4", numbered(50), 10, b_frames=0)
    address = Address.parse(f"rtsps://viewer:{PASSWORD}@{secure}/drive")
    with (
        MediaMtx(tmp_path, **settings) as server,
        played(server, path, "drive"),
        Connection(address, timeout_s=60, trusted=trusted) as connection,
    ):
        frames = connection.frames(Geometry(96, 64, 10))
        assert [number_of(next(frames).picture) for _ in range(10)] == [*range(10)]


def test_a_certificate_is_given_as_people_have_it(tmp_path, certificate):
    text, plain = certificate[0].read_text("ascii"), fingerprint(certificate)
    (tmp_path / "a.cer").write_bytes(ssl.PEM_cert_to_DER_cert(text))
    (tmp_path / "a.crt").write_text(f"subject=camera\n{text}", "utf-8-sig", newline="\r\n")
    pairs = bytes.fromhex(plain).hex(":").upper()
    forms = [pairs, pairs.replace(":", " "), f"sha256 Fingerprint={pairs}", "a.cer", "a.crt"]
    assert {parse_certificate(form, tmp_path) for form in forms} == {plain}
    for wrong in plain[:40], "absent.pem", str(certificate[1]), "", ".":
        with pytest.raises(UsageError, match="neither a SHA-256 fingerprint"):
            parse_certificate(wrong, tmp_path)


def test_a_certificate_for_a_url_without_tls_is_refused(tmp_path):
    url = f"rtsp://{LOOPBACK}:{free_port()}/"
    with pytest.raises(ValueError, match="protects only"):
        config_in(tmp_path, {"drive": {"source": url, "certificate": "0" * 64}})
    with pytest.raises(UsageError, match="protects only"):
        oddframe.learn(url, duration=20, certificate="0" * 64)


def test_learn_takes_a_certificate(tmp_path, nameless):
    with camera(nameless) as server:
        command = ["learn", server.url.replace("secret", "wrong"), "--duration", "20s"]
        command += ["--model", str(tmp_path / "model")]
        assert "not trusted" in str(CliRunner().invoke(app, command).exception)
        trusting = CliRunner().invoke(app, [*command, "--certificate", str(nameless[0])])
        assert "refused the login" in str(trusting.exception)


def test_serve_watches_only_the_camera_whose_certificate_is_given(tmp_path, nameless):
    shutil.copy(nameless[0], tmp_path / "drive.pem")
    with camera(nameless) as server:
        cameras = {"drive": {"source": server.url, "certificate": "drive.pem"}, "shed": server.url}
        with Served(tmp_path, cameras=cameras) as served:
            until(lambda: "drive: 96 x 64" in served.log.read_text("utf-8"))
            until(lambda: f"certificate: {fingerprint(nameless)}" in served.log.read_text("utf-8"))
    assert "shed: 96 x 64" not in served.log.read_text("utf-8")


@pytest.mark.parametrize("trusted", [True, False])
def test_a_broker_gets_alerts_only_if_its_certificate_is_trusted(
    tmp_path, certificate, monkeypatch, caplog, trusted
):
    needs("mosquitto", "Debian")
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    more = f"certfile {certificate[0]}\nkeyfile {certificate[1]}\nuser {getpass.getuser()}\n"
    with (
        Mosquitto(tmp_path, more) as broker,
        sending(tmp_path, mqtt={"host": broker.host, "port": broker.port, "tls": True}) as site,
    ):
        event = site.event()
        if trusted:
            assert site.fate(event.id) == [("new", "sent")]
        else:
            until(lambda: "check the broker's certificate" in caplog.text)
            assert [alert.state for alert in site.store.outbox.about(event.id)] == ["pending"]
