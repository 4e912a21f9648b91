"""Whether a camera that speaks TLS is the one that was meant, and what to say if it is not."""

import hashlib
import re
import socket
import ssl
from contextlib import suppress
from pathlib import Path

import certifi

from oddframe.errors import UsageError
from oddframe.footage.streams.address import Address

_FINGERPRINT = re.compile(r"(?:sha-?256(?: fingerprint)?[:=])?((?:[\s:-]*[0-9a-f]){64})", re.I)
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[\s\w+/=]+-----END CERTIFICATE-----")
_LARGEST_FILE = 2**20


def parse_certificate(given: str, folder: Path = Path()) -> str:
    """The SHA-256 fingerprint that this is, or that of the first certificate in this file."""
    if typed := _FINGERPRINT.fullmatch(given.strip()):
        return re.sub(r"[\s:-]", "", typed[1]).lower()
    with suppress(OSError, ValueError, RuntimeError):
        with (folder / Path(given).expanduser()).open("rb") as file:
            data = file.read(_LARGEST_FILE)
        if pem := _PEM.search(data):
            data = ssl.PEM_cert_to_DER_cert(pem[0].decode())
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=data)  # Is it one?
        return fingerprint(data)
    raise UsageError(
        "The certificate is neither a SHA-256 fingerprint, of 64 digits, nor a file that holds "
        "a certificate; connect without one, and the error gives the camera's fingerprint."
    )


def fingerprint(certificate: bytes) -> str:
    return hashlib.sha256(certificate).hexdigest()


def authorities() -> str:
    """The system's file of them. PyAV's FFmpeg looks only where its own builder kept one."""
    return ssl.get_default_verify_paths().cafile or certifi.where()


def verifying(trusted_file: str) -> dict[str, str]:
    """FFmpeg's options to check the chain and the host's name, after any redirect too."""
    return {"tls_verify": "1", "ca_file": trusted_file}


def handshake(address: Address, timeout_s: float, *, verify: bool = False) -> ssl.SSLSocket:
    """Nothing has been sent on it yet. Raises OSError."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers("DEFAULT:@SECLEVEL=1")  # Python's own choice shuts out many cameras.
    if verify:
        context.load_verify_locations(authorities())
    else:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    assert address.tls_server
    with socket.create_connection(address.tls_server, timeout_s) as plain:
        return context.wrap_socket(plain, server_hostname=address.tls_server[0])


def certificate_of(connection: ssl.SSLSocket) -> bytes:
    return connection.getpeercert(binary_form=True) or b""


def why_distrusted(address: Address, timeout_s: float) -> str | None:
    """FFmpeg gives a bare I/O error for a certificate that it refuses, so this looks again."""
    with suppress(OSError, ValueError):
        try:
            handshake(address, timeout_s, verify=True).close()
        except ssl.SSLCertVerificationError as error:
            with handshake(address, timeout_s) as connection:
                return refusal(address, certificate_of(connection), error.verify_message)
    return None


def refusal(address: Address, certificate: bytes, cause: str) -> str:
    return (
        f"The certificate of {address} is not trusted ({cause.rstrip('.')}), so no password was "
        "sent. If this SHA-256 fingerprint is the camera's own, trust it with "
        f"`certificate: {fingerprint(certificate)}` beside the camera's `source` in the config, or "
        "give the fingerprint to `oddframe learn --certificate` or `oddframe.learn(certificate=)`."
    )
