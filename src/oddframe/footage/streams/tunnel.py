"""TLS to a camera whose own certificate the user trusts.

FFmpeg can trust only a certificate that is in date and names the host, and a camera's often does
neither. So it speaks plainly to a port on loopback, and the TLS is done here.
"""

import selectors
import socket
import ssl
import tempfile
import threading
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from oddframe.errors import FootageError
from oddframe.footage.streams.address import Address
from oddframe.footage.streams.certificates import (
    certificate_of,
    fingerprint,
    handshake,
    refusal,
    verifying,
)

_POLL_S = 0.5
_CHUNK = 2**16  # more than a TLS record, so nothing stays behind where `select` cannot see it


class Tunnel:
    """Each connection's certificate is checked before a byte of FFmpeg's is passed on.

    Entering makes the first, and raises OSError or FootageError. `options` are for FFmpeg.
    """

    def __init__(self, address: Address, trusted: Collection[str], timeout_s: float) -> None:
        self._address, self._trusted, self._timeout_s = address, trusted, timeout_s
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as opened, ExitStack() as until_handed_over:
            first = until_handed_over.enter_context(self._connect())
            # A redirect to a whole URL leaves the tunnel, and then FFmpeg does the checking.
            file = Path(opened.enter_context(tempfile.TemporaryDirectory()), "trusted.pem")
            file.write_text(ssl.DER_cert_to_PEM_cert(certificate_of(first)), "ascii")
            self.options = verifying(str(file)) | {
                "rtsp_transport": "tcp",
                "headers": f"Host: {urlsplit(self._address.shown).netloc}\r\n",
                "http_proxy": "none",  # The environment's proxy would be sent the password.
            }
            listener = socket.create_server(("127.0.0.1", 0))
            self._port = listener.getsockname()[1]
            threading.Thread(target=self._accept, args=[listener, first], daemon=True).start()
            until_handed_over.pop_all()  # The thread that uses it is the one to close it.
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._opened.close()

    def url(self, target: str) -> str:
        """The camera's URL, without TLS and at this end."""
        parts = urlsplit(target)
        login, at, _ = parts.netloc.rpartition("@")
        rest = target.partition("://")[2].removeprefix(parts.netloc)
        return f"{parts.scheme.removesuffix('s')}://{login}{at}127.0.0.1:{self._port}{rest}"

    def _connect(self) -> ssl.SSLSocket:
        camera = handshake(self._address, self._timeout_s)
        certificate = certificate_of(camera)
        if not certificate or fingerprint(certificate) not in self._trusted:
            camera.close()
            cause = "it is not the one that was given: it was renewed, or this is an impostor"
            raise FootageError(refusal(self._address, certificate, cause))
        return camera

    def _accept(self, listener: socket.socket, camera: ssl.SSLSocket | None) -> None:
        listener.settimeout(_POLL_S)
        with listener, suppress(OSError):
            while not self._closed.is_set():
                try:
                    reader, _ = listener.accept()
                except TimeoutError:
                    continue
                threading.Thread(target=self._carry, args=[reader, camera], daemon=True).start()
                camera = None
        if camera:
            camera.close()

    def _carry(self, reader: socket.socket, camera: ssl.SSLSocket | None) -> None:
        with (
            suppress(OSError, ValueError, FootageError),  # FFmpeg sees the connection end.
            reader,
            camera or self._connect() as camera,
            selectors.DefaultSelector() as selector,
        ):
            reader.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            selector.register(reader, selectors.EVENT_READ)
            selector.register(camera, selectors.EVENT_READ)
            while True:
                for key, _ in selector.select():
                    ends = (reader, camera) if key.fileobj is reader else (camera, reader)
                    if not _pass_on(*ends):
                        return


def _pass_on(source: socket.socket, sink: socket.socket) -> bool:
    """Gives whether the source is still open."""
    source.setblocking(False)
    try:
        data = source.recv(_CHUNK)
    except (ssl.SSLWantReadError, ssl.SSLWantWriteError, BlockingIOError):
        return True  # part of a record, or one of TLS's own
    sink.setblocking(True)
    sink.sendall(data)
    return bool(data)
