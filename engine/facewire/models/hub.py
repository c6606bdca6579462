"""Downloads a pinned file from the Hugging Face hub.

Only the hub client's HTTP session is used. Its downloader keeps caches in the user's home, and behind a
firewall it tries again for minutes.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from facewire.common import files, proxies

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pinned:
    repository: str
    revision: str
    file: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.file}"


class DownloadError(Exception):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"Cannot download {path.name} into {path.parent}: {cause}")
        self.cause = cause


class WrongDigestError(DownloadError):
    """The hub answered, with another file."""


def download(model: Pinned, path: Path) -> None:
    """`path` is written only if the whole file arrives, with its pinned digest."""
    try:
        _download(model, path)
    except DownloadError:
        raise
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the system's.
        raise DownloadError(path, str(error).strip().partition("\n")[0] or type(error).__name__) from error


def _download(model: Pinned, path: Path) -> None:
    from huggingface_hub import get_session, hf_hub_url

    shared, url = get_session(), hf_hub_url(model.repository, model.file, revision=model.revision)
    direct = {f"all://{urlsplit(url).netloc.rpartition('@')[2]}": None}
    with (
        type(shared)(mounts=direct, event_hooks=shared.event_hooks)
        if proxies.is_local(url)
        else nullcontext(shared)
    ) as session:
        _fetch(session, url, model, path)


def _fetch(session: Any, url: str, model: Pinned, path: Path) -> None:
    from huggingface_hub import constants

    request = session.build_request("GET", url, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
    send = partial(session.send, request, stream=True, follow_redirects=True)
    with files.atomic_path(path) as draft, closing(_within(constants.HF_HUB_ETAG_TIMEOUT, send)) as answer:
        if not answer.is_success:
            raise DownloadError(path, f"the hub answered {answer.status_code} {answer.reason_phrase}")
        from_hub = any("X-Repo-Commit" in each.headers for each in (*answer.history, answer))
        if not from_hub and answer.headers.get("Content-Type", "").startswith("text/html"):
            raise DownloadError(path, "a web page came in its place, as from a firewall")
        log.info("Downloading %s", model.file)
        with draft.open("wb") as file:
            file.writelines(answer.iter_bytes())
        if files.sha256(draft) != model.sha256:
            raise WrongDigestError(path, "its SHA-256 is not the pinned one")


def _within[T](seconds: float, call: Callable[[], T]) -> T:
    """A socket's timeout leaves out the name look-up, and starts anew for each of the host's addresses."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="facewire-download", daemon=True).start()
    try:
        return outcome.result(seconds)
    except TimeoutError:
        raise TimeoutError(f"the hub did not answer in {seconds} s") from None
