"""The server's log: one record a line on standard error, with nothing in it about any person."""

import asyncio
import json
import logging
import time
import traceback
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from facewire.errors import FacewireError, Reason

log = logging.getLogger(__name__)


def configure(as_json: bool, level: str, exception_text: bool) -> None:
    """Other libraries stay at warnings whatever the level, since their debugging shows data."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json, exception_text))
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("facewire").setLevel(level.upper())
    logging.captureWarnings(True)


def on_loop_error(
    disconnects: tuple[type[Exception], ...], _: asyncio.AbstractEventLoop, context: dict[str, Any]
) -> None:
    """In place of asyncio's own report, which prints arguments and results. `disconnects` are no faults."""
    if not isinstance(error := context.get("exception"), (FacewireError, *disconnects)):
        log.error("Unexpected error in the event loop", exc_info=error)


class CallLog:
    """An error's message may name a person, so only its reason is logged.

    Above the debug level, failures of one kind share a line a second, and successes get none.
    """

    def __init__(self) -> None:
        self._quiet_until: dict[tuple[str, Reason], float] = {}
        self._counts: Counter[tuple[str, Reason]] = Counter()

    def ended(
        self, method: str, code: str, reason: Reason | None, seconds: float, peer: Callable[[], str]
    ) -> None:
        level, fields = logging.DEBUG, dict[str, object](method=method, code=code)
        if reason:
            kind, now, fields["reason"] = (method, reason), time.monotonic(), reason
            self._counts[kind] += 1
            if now >= self._quiet_until.get(kind, now):
                self._quiet_until[kind], fields["count"] = now + 1, self._counts.pop(kind)
                level = logging.ERROR if code == "INTERNAL" else logging.INFO
        if log.isEnabledFor(level):
            fields.update(seconds=round(seconds, 4), peer=peer())
            log.log(level, "Call ended", extra={"fields": fields})


class _Formatter(logging.Formatter):
    """A record's own fields are given as `extra={"fields": {...}}`."""

    def __init__(self, as_json: bool, exception_text: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._exception_text = exception_text

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message, fields = record.levelname.lower(), record.getMessage(), vars(record).get("fields", {})
        error = record.exc_info and record.exc_info[1]
        trace = {"exception": "\n".join(self._trace(error))} if error else {}
        if self._as_json:
            common = {"time": when, "level": level, "logger": record.name, "message": message}
            return json.dumps({**common, **fields, **trace}, default=str)
        line = " ".join([when, level, message, *(f"{name}={value}" for name, value in fields.items())])
        return "\n".join([line, *trace.values()])

    def _trace(self, error: BaseException | None) -> list[str]:
        """Types and places, the cause first. An exception's text can quote anything that the code held."""
        lines: list[str] = []
        seen = set()
        while error and id(error) not in seen:
            seen.add(id(error))
            frames = traceback.extract_tb(error.__traceback__)
            places = [f"  {frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
            lines = [type(error).__name__ + (f": {error}" if self._exception_text else ""), *places, *lines]
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return lines
