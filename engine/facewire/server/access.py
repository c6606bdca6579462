"""Where the server listens, and who may call what."""

import hmac
import ipaddress
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.server.operations import Key, Operation
from facewire.types import Face, FrameResult


@dataclass(frozen=True)
class Access:
    """`tls` names the PEM files of a key and its chain. Only loopback may go without an API key and TLS.

    `listen` is gRPC's address, and `http` is HTTP's.
    """

    listen: str
    api_key: str | None = field(default=None, repr=False)
    recognition_key: str | None = field(default=None, repr=False)
    tls: tuple[Path, Path] | None = None
    insecure: bool = False
    http: str | None = None

    def __post_init__(self) -> None:
        keys = [checks.api_key(key) for key in (self.api_key, self.recognition_key) if key is not None]
        if len(set(keys)) < len(keys):
            raise checks.invalid("FACEWIRE_RECOGNITION_KEY must differ from FACEWIRE_API_KEY.")
        if (exposed := self._exposed()) and not (self.insecure or (keys and self.tls)):
            raise checks.invalid(
                f"Other machines can reach {exposed[0]}, so it needs FACEWIRE_API_KEY, --tls-cert and "
                "--tls-key. If something else guards it, say so with --insecure."
            )

    @property
    def host(self) -> str:
        return split_address(self.listen)[0]

    @property
    def local(self) -> bool:
        return not self._exposed()

    @property
    def keyed(self) -> bool:
        return bool(self.api_key or self.recognition_key)

    def key(self, authorization: str) -> Key:
        """What a caller with this `Authorization` header holds."""
        if not self.keyed or _bears(authorization, self.api_key):
            return Key.FULL
        return Key.RECOGNITION if _bears(authorization, self.recognition_key) else Key.NONE

    def _exposed(self) -> list[str]:
        addresses = [self.listen] if self.http is None else [self.listen, self.http]
        return [address for address in addresses if not is_loopback(split_address(address)[0])]


def refusal(operation: Operation, held: Key) -> FacewireError | None:
    """Why a caller may not call `operation`; None if it may."""
    if held >= operation.key:
        return None
    if held is Key.NONE:
        return FacewireError(Reason.UNAUTHENTICATED, "The API key is missing or wrong.")
    message = "This key may only recognise. Reading or changing the gallery needs the full key."
    return FacewireError(Reason.PERMISSION_DENIED, message)


def withhold(faces: list[Face], held: Key) -> None:
    """Near misses would let whoever steals a camera's key list the gallery, or climb towards a match."""
    if held < Key.FULL:
        for face in faces:
            face.candidates = [each for each in face.candidates if each.person == face.person]
            face.threshold = face.threshold if face.person else None


def withheld(error: FacewireError, held: Key) -> FacewireError:
    """An error that names somebody has them as `person` in its metadata. Only the full key may read one."""
    if held < Key.FULL and "person" in error.metadata:
        message = "The collection cannot be searched. A call with the full key is told why."
        return FacewireError(error.reason, message)
    return error


def withhold_frame(result: FrameResult, held: Key) -> None:
    """A visitor would tell whoever steals a camera's key whether a face has been recorded before."""
    withhold(result.faces, held)
    result.error = result.error and withheld(result.error, held)
    if held < Key.FULL:
        result.events = [replace(event, visit=replace(event.visit, visitor=None)) for event in result.events]


def split_address(address: str) -> tuple[str, int]:
    parts = re.fullmatch(r"(\[[^]]+\]|[^:]+):([0-9]{1,5})", address)
    if not parts or int(parts[2]) > 65535:
        raise checks.invalid(f"The address to listen on must be HOST:PORT, not {address!r}.")
    return parts[1], int(parts[2])


def _bears(authorization: str, key: str | None) -> bool:
    given = authorization.encode(errors="replace")
    return key is not None and hmac.compare_digest(given, f"Bearer {key}".encode())


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
