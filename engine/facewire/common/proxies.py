"""Which addresses must never go to a proxy, whatever `https_proxy` and its like say."""

import ipaddress
import os
import re
from urllib.parse import urlsplit

# A URL, HOST:PORT, or one of gRPC's targets, such as dns:///HOST:PORT or ipv6:[HOST]:PORT.
_HOST = re.compile(r"(?:ipv[46]:|dns:(?://[^/]*/)?|\w+://(?:[^/]*@)?)?(?:\[([^]]*)]|([^:/?#]*))")


def is_local(address: str) -> bool:
    """Whether it means this machine. To a proxy it would mean the proxy's own."""
    found = _HOST.match(address)
    host = ((found[1] or found[2] or "") if found else "").lower().removesuffix(".")
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_loopback or ip.is_unspecified


def exempt(url: str) -> None:
    """Add a local URL's host to `no_proxy`, for a library that takes no other hint. Only a command may."""
    if is_local(url):
        listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        hosts = [listed] if listed == "*" else [listed, urlsplit(url).hostname]  # A wildcard only when alone.
        os.environ["no_proxy"] = ",".join(filter(None, hosts))
