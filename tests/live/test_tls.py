"""A camera and a broker that speak TLS, with a certificate that nobody signed."""

import getpass
import subprocess

import pytest
from live_parts import LOOPBACK, MediaMtx, Mosquitto, free_port, needs, played, until
from receivers import sending
from videos import number_of, numbered, write_video

from oddframe.footage.address import Address
from oddframe.footage.frame import Geometry
from oddframe.footage.stream import Connection


@pytest.fixture
def certificate(tmp_path):
    """Its file, and that of its key."""
    needs("openssl", "Debian")
    files = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = [
        "openssl",
        "req",
        "-x509",
        "-nodes",
        "-newkey",
        "rsa:2048",
        "-subj",
        "/CN=test",
        "-addext",
    ]
    command += [f"subjectAltName=IP:{LOOPBACK}", "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


def test_a_camera_is_read_over_tls(tmp_path, certificate):
    needs("mediamtx", "conda-forge")
    secure = f"{LOOPBACK}:{free_port()}"
    settings = {"rtspEncryption": "optional", "rtspsAddress": secure, "rtspTransports": ["tcp"]}
    settings |= {"rtspServerCert": str(certificate[0]), "rtspServerKey": str(certificate[1])}
    path = write_video(tmp_path / "a.mp4", numbered(50), 10, b_frames=0)
    with (
        MediaMtx(tmp_path, **settings) as server,
        played(server, path),
        Connection(Address.parse(f"rtsps://{secure}/open"), timeout_s=60) as connection,
    ):
        frames = connection.frames(Geometry(96, 64, 10))
        assert [number_of(next(frames).picture) for _ in range(10)] == [*range(10)]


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
