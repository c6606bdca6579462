"""Which certificates a camera may show, and why one was refused. FFmpeg says only "Input/output error"."""

import re
import socket
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from facewire.common.environment import Environment
from facewire.errors import FacewireError, Reason

_PORTS = {"https": 443, "rtsps": 322}
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)
_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_OUT_OF_DATE = (
    9,
    10,
)  # OpenSSL's codes for a certificate that is not yet valid, and for one that has expired.
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")


@dataclass(frozen=True)
class Trust:
    """The system's authorities and the `own` certificates, which are DER.

    With a `pinned_name`, only the camera's own certificate, which holds that name and perhaps not its host.
    """

    own: tuple[bytes, ...] = ()
    pinned_name: str | None = None

    @contextmanager
    def options(self) -> Iterator[dict[str, str]]:
        """For FFmpeg, whose Linux wheels look for the system's authorities only where Red Hat has them."""
        options = {"tls_verify": "1"} | ({"verifyhost": self.pinned_name} if self.pinned_name else {})
        system = None if self.pinned_name else _system_file()
        if not self.own:
            yield options | ({"ca_file": str(system)} if system else {})
            return
        with tempfile.TemporaryDirectory(prefix="facewire-") as folder:
            own = "".join(map(ssl.DER_cert_to_PEM_cert, self.own)).encode()
            (file := Path(folder, "trusted.pem")).write_bytes(own + (system.read_bytes() if system else b""))
            yield options | {"ca_file": str(file)}

    def context(self) -> ssl.SSLContext:
        """The same, for Python."""
        context = _context(self.own)
        context.check_hostname = not self.pinned_name
        if not self.pinned_name:
            context.load_default_certs()
        return context


def trust(url: str, timeout: float) -> Trust:
    """The file is read for each connection, so a change to it needs no restart."""
    if urlsplit(url).scheme not in _PORTS or not (file := Environment.read().camera_ca):
        return Trust()
    own = _certificates(file)
    (context := _context(own)).check_hostname = False
    with suppress(OSError, UnicodeError):  # The connection that follows will fail too, or needs no pin.
        shown, fields = _handshake(url, context, timeout)
        if shown in own:
            return Trust((shown,), _name(fields))
    return Trust(own)


def fault(url: str, timeout: float) -> FacewireError | None:
    """What is wrong with the camera's TLS, if anything. It does not name the host."""
    try:
        if urlsplit(url).scheme in _PORTS:
            _handshake(url, trust(url, timeout).context(), timeout)
    except FacewireError as error:
        return error
    except ssl.SSLCertVerificationError as error:
        advice = (
            "Renew it in the camera's settings, or correct the clock."
            if error.verify_code in _OUT_OF_DATE
            else "To trust it, add it to a file that FACEWIRE_CAMERA_CA names."
        )
        cause = error.verify_message.partition(",")[0]
        return FacewireError(Reason.UNSUPPORTED, f"The camera's certificate was refused ({cause}). {advice}")
    except (OSError, UnicodeError) as error:
        if getattr(error, "reason", None) in _NOT_TLS:
            return FacewireError(Reason.UNSUPPORTED, "The camera does not use TLS on this port.")
    return None


def _system_file() -> Path | None:
    """None on macOS and Windows, unless Python brings one. There FFmpeg asks the system itself."""
    paths = ssl.get_default_verify_paths()
    files = [paths.cafile, paths.capath and f"{paths.capath}/ca-certificates.crt"]
    return next((Path(file) for file in files if file and Path(file).is_file()), None)


def _certificates(file: Path) -> tuple[bytes, ...]:
    try:
        data = file.expanduser().read_bytes()
        found = tuple(ssl.PEM_cert_to_DER_cert(pem.decode()) for pem in _PEM.findall(data)) or (data,)
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(found))
    except (OSError, ValueError) as error:
        cause = (
            "it is not certificates in PEM, nor one in DER"
            if isinstance(error, ssl.SSLError | ValueError)
            else error.strerror
        )
        raise FacewireError(Reason.UNSUPPORTED, f"FACEWIRE_CAMERA_CA cannot be read: {cause}.") from None
    return found


def _context(trusted: tuple[bytes, ...]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_ciphers("DEFAULT")  # As FFmpeg, it takes the RSA key exchange that older cameras need.
    if trusted:
        context.load_verify_locations(cadata=b"".join(trusted))
    return context


def _handshake(url: str, context: ssl.SSLContext, timeout: float) -> tuple[bytes | None, Any]:
    """The camera's certificate, and its fields. Nothing is sent."""
    parts = urlsplit(url)
    with (
        socket.create_connection((parts.hostname, parts.port or _PORTS[parts.scheme]), timeout) as plain,
        context.wrap_socket(plain, server_hostname=parts.hostname) as secured,
    ):
        return secured.getpeercert(binary_form=True), secured.getpeercert()


def _name(fields: Any) -> str:
    """One that FFmpeg will find in the certificate. It cannot be told to check only the signature."""
    names = [pair for pair in fields.get("subjectAltName", ()) if pair[0] in ("DNS", "IP Address")]
    names = names or [pair for part in fields["subject"] for pair in part if pair[0] == "commonName"]
    for kind, name in names:
        if kind == "IP Address" or not _ADDRESS.fullmatch(name):
            return str(name)
    raise FacewireError(
        Reason.UNSUPPORTED,
        "The camera's certificate holds no name that FFmpeg can check. In the camera's settings, make one "
        "whose common name is a word, and not an IP address.",
    )
