"""What a server does with no caller: it watches its cameras, and sends their collection's events on."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from facewire.common import checks
from facewire.common.environment import ServerEnvironment
from facewire.engine import Engine
from facewire.server import metrics
from facewire.visits.delivery import Delivery

if TYPE_CHECKING:
    from facewire.cameras.sources import Source
    from facewire.server.viewfinder import Viewfinder
    from facewire.visits.receivers import Receiver

log = logging.getLogger(__name__)


class Site:
    """Checks its settings when it is made, and loads only the libraries that they need."""

    def __init__(self, given: ServerEnvironment) -> None:
        self._given = given
        self.collection, self.record, self.keep_days = given.collection, given.record, given.keep_days
        self.views: list[Viewfinder] = []
        self._cameras: list[Source] = []
        self._receivers: list[Receiver] = []
        if bool(given.cameras or given.webhook or given.mqtt) != (given.collection is not None):
            raise checks.invalid(
                "--camera, --webhook and --mqtt need --collection, and it needs one of them."
            )
        if given.collection is None:
            return
        collection = checks.name(given.collection, "collection")
        if given.cameras:
            from facewire.server import cameras

            self._cameras = cameras.parse(given.cameras)
        if given.webhook:
            from facewire.visits.webhook import Webhook

            self._receivers.append(Webhook(given.webhook, given.webhook_secret, collection))
        if given.mqtt:
            from facewire.visits.mqtt import Mqtt

            self._receivers.append(Mqtt(given.mqtt, collection, [each.name for each in self._cameras]))

    @contextmanager
    def running(self, engine: Engine) -> Iterator[None]:
        """The cameras stop first, so that their last departures are sent."""
        with ExitStack() as stack:
            if (collection := self._given.collection) is not None:
                self._start(engine, collection, stack)
            yield

    def _start(self, engine: Engine, collection: str, stack: ExitStack) -> None:
        given = self._given
        engine.pipeline.analyzers(checks.names(given.camera_plugins, "plugin"))
        if not engine.create_collection(collection, exist_ok=True).people:
            log.warning("Nobody is enrolled in the collection", extra={"fields": {"collection": collection}})
        for receiver in self._receivers:
            count = partial(metrics.count_delivery, receiver.name)
            stack.enter_context(closing(Delivery(partial(engine.events_after, collection), receiver, count)))
        if self._cameras:
            from facewire.server import cameras

            options = {
                "collection": collection,
                "record": given.record,
                "plugins": given.camera_plugins,
                "false_match_rate": given.camera_false_match_rate,
                "min_confidence": given.camera_min_confidence,
            }
            watching = cameras.watching(engine, self._cameras, options, given.camera_linger)
            self.views = stack.enter_context(watching)
