"""Fetches HLS over HTTPS for FFmpeg, which forgets after the playlist which certificates it was to trust."""

import http.client
import io
import ssl
import urllib.error
import urllib.request
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

from facewire.errors import FacewireError, Reason

OPTIONS = {"http_persistent": "0", "http_multiple": "0"}
"""FFmpeg's, which otherwise expects connections of its own."""

_MAX_BYTES = 64 * 2**20


def is_over_https(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" and parts.path.lower().endswith(".m3u8")


class _OnlyHttps(urllib.request.BaseHandler):
    def default_open(self, request: urllib.request.Request) -> None:
        """It comes before every other handler, for a redirect too."""
        if request.type != "https":
            raise OSError(0, "it leads to something that is not an https:// URL")


class Fetcher:
    """An `io_open` for PyAV. The URL's login goes only to the URL's own host."""

    def __init__(self, url: str, context: ssl.SSLContext, timeout: float) -> None:
        parts, logins = urlsplit(url), urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if parts.username:
            site = f"https://{parts.netloc.rpartition('@')[2]}"
            logins.add_password(None, site, unquote(parts.username), unquote(parts.password or ""))
        self._opener = urllib.request.build_opener(
            _OnlyHttps(),
            urllib.request.HTTPSHandler(context=context),
            urllib.request.HTTPBasicAuthHandler(logins),
        )
        self._timeout = timeout
        self._admitted = self._failed = False

    def __call__(self, url: str, flags: int, options: Mapping[str, str]) -> io.BytesIO:
        if self._failed:  # FFmpeg tries the next segments, and PyAV can hold only one exception meanwhile.
            return io.BytesIO()
        try:
            return io.BytesIO(self._fetch(url, options))
        except urllib.error.HTTPError as error:
            # Once the playlist has been read, that is more likely a segment whose token has expired.
            refused = error.code in (401, 403) and not self._admitted
            cause = "refused the login" if refused else f"answered with the status {error.code}"
            failure = Reason.UNAUTHENTICATED if refused else Reason.UNAVAILABLE, f"The camera {cause}."
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(getattr(error, "reason", error), "strerror", None) or "no proper answer came"
            failure = Reason.UNAVAILABLE, f"The camera cannot be read: {cause}."
        self._failed = True
        raise FacewireError(*failure)  # Out here, it has no link to an error that quotes the URL.

    def _fetch(self, url: str, options: Mapping[str, str]) -> bytes:
        parts = urlsplit(url)
        request = urllib.request.Request(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl())
        if "end_offset" in options:
            request.add_header("Range", f"bytes={options['offset']}-{int(options['end_offset']) - 1}")
        with self._opener.open(request, timeout=self._timeout) as response:
            data = bytes(response.read(_MAX_BYTES + 1))
        if len(data) > _MAX_BYTES:
            raise OSError(0, f"one of its segments is over {_MAX_BYTES >> 20} MiB")
        self._admitted = True
        return data
