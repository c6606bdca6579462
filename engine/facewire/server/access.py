"""Where the server listens, and who may call it."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, field

from facewire import checks


@dataclass(frozen=True)
class Access:
    """`tls` is a private key and its certificate chain, in PEM. Only loopback may go without both guards."""

    listen: str
    api_key: str | None = field(default=None, repr=False)
    tls: tuple[bytes, bytes] | None = field(default=None, repr=False)
    insecure: bool = False

    def __post_init__(self) -> None:
        address = re.fullmatch(r"(\[[^]]+\]|[^:]+):([0-9]{1,5})", self.listen)
        if not address or int(address[2]) > 65535:
            raise checks.invalid(f"The address to listen on must be HOST:PORT, not {self.listen!r}.")
        if self.api_key is not None:
            checks.api_key(self.api_key)
        if not (self.insecure or _is_loopback(self.host) or (self.api_key and self.tls)):
            raise checks.invalid(
                f"Other machines can reach {self.listen}, so it needs FACEWIRE_API_KEY, --tls-cert and "
                "--tls-key. If something else guards it, say so with --insecure."
            )

    @property
    def host(self) -> str:
        return self.listen.rpartition(":")[0]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
