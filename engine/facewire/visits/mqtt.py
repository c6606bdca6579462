"""Events as MQTT 5 messages. Only the status and the discovery are retained, so no person's name ever is."""

import re
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import quote, unquote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from facewire.common import checks
from facewire.types import Event
from facewire.visits import home_assistant, receivers

MAX_DEVICES = 256
"""Callers choose their streams' sources, and each device stays on the broker."""

_EXPIRY_SECONDS = 60  # For an event that the broker holds for an absent subscriber.
_STATUS_SECONDS = 60  # The will of an earlier process may come after this one's "online".


class Mqtt:
    """`sources` are announced before their first event.

    Each connection has a new client, because an old one would send its unacknowledged events again.
    """

    name = "mqtt"

    def __init__(self, url: str, collection: str, sources: Sequence[str]) -> None:
        self._url = receivers.parse_url(url, "mqtt", "The broker's URL")
        prefix = unquote(self._url.path).strip("/") or "facewire"
        if self._url.query or self._url.fragment or not re.fullmatch(r"[\w ./-]+", prefix):
            raise checks.invalid(
                "The broker's URL may end only in a topic prefix of letters, digits and / . _ -. "
                "In a password, write / ? # as %2F %3F %23."
            )
        self._collection, self._root = collection, f"{prefix}/{_level(collection)}"
        self._status = f"{self._root}/status"
        self._sources = list(sources)
        self._id = f"facewire{secrets.token_hex(7)}"
        self._client: Client | None = None
        self._answers: list[ReasonCode] = []
        self._status_due = 0.0

    def prepare(self, source: str) -> None:
        self.idle()
        if source not in self._sources and len(self._sources) < MAX_DEVICES:
            self._sources.append(source)
            self._announce(source)

    def send(self, event: Event) -> None:
        answer = self._publish(self._topic(event.visit.source), receivers.message(self._collection, event))
        if answer.is_failure:
            raise receivers.Refused(str(answer))

    def idle(self) -> None:
        if not self._client:
            self._connect()
        self._exchange(lambda: True)
        if time.monotonic() >= self._status_due:
            self._status_due = time.monotonic() + _STATUS_SECONDS
            self._publish(self._status, "online", retain=True)

    def close(self) -> None:
        """With no farewell, so the broker publishes the will."""
        if self._client and (connection := self._client.socket()):
            with suppress(OSError):
                connection.close()
        self._client = None

    def _connect(self) -> None:
        url, tls = self._url, self._url.scheme == "mqtts"
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            self._id,
            protocol=MQTTProtocolVersion.MQTTv5,
            reconnect_on_failure=False,
        )
        client.on_connect = client.on_publish = lambda _, __, ___, code, ____: self._answers.append(code)
        client.will_set(self._status, "offline", qos=1, retain=True)
        if url.username is not None:
            client.username_pw_set(unquote(url.username), url.password and unquote(url.password))
        if tls:
            client.tls_set()
        self._answers.clear()
        with receivers.network():
            client.connect(url.hostname or "", url.port or (8883 if tls else 1883), clean_start=True)
        if (answer := self._answer()).is_failure:
            raise receivers.Unreachable(str(answer))
        self._status_due = 0
        for source in self._sources:
            self._announce(source)

    def _topic(self, source: str) -> str:
        return f"{self._root}/{_level(source)}/event"

    def _announce(self, source: str) -> None:
        """A broker that forbids these topics still gets the events."""
        for topic, config in home_assistant.discovery(source, self._topic(source), self._status).items():
            self._publish(topic, config, retain=True)

    def _publish(self, topic: str, payload: str | bytes, retain: bool = False) -> ReasonCode:
        assert self._client
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        if not retain:
            properties.MessageExpiryInterval = _EXPIRY_SECONDS
        self._client.publish(topic, payload, qos=1, retain=retain, properties=properties)
        return self._answer()

    def _answer(self) -> ReasonCode:
        self._exchange(lambda: bool(self._answers))
        return self._answers.pop()

    def _exchange(self, done: Callable[[], bool]) -> None:
        """Read and write at least once, which also keeps the connection alive."""
        assert self._client
        deadline = time.monotonic() + receivers.TIMEOUT_SECONDS
        while True:
            with receivers.network():
                failed = self._client.loop(0 if done() else 0.5) != MQTTErrorCode.MQTT_ERR_SUCCESS
            if failed and not self._answers:
                raise receivers.Unreachable("The connection was lost")
            if done():
                return
            if time.monotonic() > deadline:
                raise receivers.Unreachable("The broker is silent")


def _level(name: str) -> str:
    """A name as one level of a topic, with no wildcard."""
    return re.sub(r"[^\w .-]", lambda found: quote(found[0], safe=""), name)
