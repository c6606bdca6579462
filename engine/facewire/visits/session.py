"""A video's session, which ends its visits before it ends itself."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from typing import Any

from facewire.errors import FacewireError
from facewire.streaming.session import Session
from facewire.types import FrameResult
from facewire.visits.stream import StreamVisits


class VideoSession(Session):
    """With `final_result`, one more result than there were frames carries the last events."""

    def __init__(
        self,
        stages: Sequence[Callable[[Any, FrameResult], Any]],
        workers: Executor,
        window: int,
        live: bool,
        visits: StreamVisits,
        final_result: bool,
    ) -> None:
        super().__init__(stages, workers, window, live)
        self._visits = visits
        self._final_result = final_result

    def close(self) -> None:
        self._visits.end("stopped")
        super().close()

    def _conclude(self, reader: Future[FrameResult | None]) -> None:
        if storing := self._visits.end("lost" if self._error else "ended"):
            storing.add_done_callback(lambda stored: self._answer(reader, stored.result()))
        else:
            self._answer(reader, None)

    def _answer(self, reader: Future[FrameResult | None], failure: FacewireError | None) -> None:
        self._error = self._error or copy.copy(failure)
        if self._final_result and not self._error:
            self._final_result = False
            reader.set_result(FrameResult(self._count, events=self._visits.take_events(), final=True))
        else:
            super()._conclude(reader)
