"""An engine's events, sent to a real HTTP server and a real broker."""

import base64
import json
import logging
import signal
import uuid
from contextlib import ExitStack, closing
from functools import partial

import jinja2
import pytest

from facewire import Frame
from facewire.visits import mqtt as publisher
from facewire.visits.delivery import Delivery
from facewire.visits.mqtt import Mqtt
from facewire.visits.webhook import Webhook
from support import COLLINS, HOPPER, certificate, fails
from support.services import free_port, mqtt, proxy, until, webhook
from support.synthetic_video import scene

ODD = 'Zoë "{{ 6 * 7 }}" a/b+#\'\\'
GRACE = [("visit.arrived", "Grace"), ("visit.left", "Grace")]


class Door:
    """A collection of two people, who can be made to pass a camera."""

    def __init__(self, engine, stack):
        self.engine, self._stack, self.outcomes = engine, stack, []
        self.collection = engine.create_collection(uuid.uuid4().hex).name
        engine.enroll(self.collection, ODD, COLLINS)
        engine.enroll(self.collection, "Grace", HOPPER)

    def deliver(self, receiver, **options):
        read = partial(self.engine.events_after, self.collection)
        return self._stack.enter_context(closing(Delivery(read, receiver, self.outcomes.append, **options)))

    def post(self, url, **options):
        return self.deliver(Webhook(url, webhook.SECRET, self.collection), **options)

    def publish(self, url, sources=()):
        return self.deliver(Mqtt(url, self.collection, sources))

    def passes(self, who, source="door", record=False):
        frames = [Frame(scene((who, 120, 160)), 1_800_000_000 + i / 10) for i in range(6)]
        options = {"collection": self.collection, "source": source, "record": record}
        assert len(list(self.engine.stream(frames, video=True, **options))) == len(frames)

    def sent(self, count):
        until(lambda: self.outcomes.count("sent") >= count)


@pytest.fixture
def door(engine, caplog):
    caplog.set_level(logging.DEBUG)
    with ExitStack() as stack:
        yield Door(engine, stack)
    logged = str([vars(record) for record in caplog.get_records("call")])
    for private in ("hunter2", webhook.SECRET, "Grace", "Zoë"):
        assert private not in logged


def story(bodies):
    return [(body["type"], body["data"]["visit"]["person"]) for body in bodies]


def causes(caplog):
    return [record.fields["cause"] for record in caplog.records if "cause" in vars(record).get("fields", ())]


@pytest.mark.parametrize("record", [False, True])
def test_a_webhook_is_signed_and_retried_in_order(door, record):
    with webhook.receiver(statuses=[503]) as hook:
        door.post(hook.url.replace("//", "//me:hunter2%2F@") + "/é?token=hunter2")
        door.passes("collins", record=record)
        door.sent(2)
    assert story(hook.bodies()) == [("visit.arrived", ODD), ("visit.arrived", ODD), ("visit.left", ODD)]
    first, again, second = (request.headers["webhook-id"] for request in hook.requests)
    assert first == again != second
    request, body = hook.requests[0], hook.bodies()[0]
    assert request.path == "/hook/%C3%A9?token=hunter2"
    assert base64.b64decode(request.headers["authorization"].removeprefix("Basic ")) == b"me:hunter2/"
    assert body["timestamp"] == body["data"]["visit"]["arrived"] == "2027-01-15T08:00:00+00:00"
    with door.engine.events(door.collection, after=body["data"]["id"]) as rest:
        assert next(rest).kind == "left"


@pytest.mark.parametrize("status", [302, 307, 404])
def test_a_refusal_is_not_followed_or_retried(door, status, caplog):
    with webhook.receiver(statuses=[status]) as hook:
        door.post(hook.url)
        door.passes("hopper")
        door.sent(1)
    assert [request.path for request in hook.requests] == ["/hook"] * 2
    assert (door.outcomes, causes(caplog)) == (["refused", "sent"], [f"HTTP {status}"])


def test_https_needs_a_trusted_certificate(door, tmp_path, monkeypatch, caplog):
    with webhook.receiver(certificate=certificate(tmp_path)) as hook:
        door.post(hook.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "tls.crt"))
        door.post(hook.url)
        door.passes("hopper")
        until(lambda: len(hook.requests) == 2 and causes(caplog))
    assert story(hook.bodies()) == GRACE
    assert "CERTIFICATE_VERIFY_FAILED" in causes(caplog)[0]


@pytest.mark.parametrize("record", [False, True])
def test_frames_go_on_while_a_receiver_hangs_and_the_forgotten_are_never_sent(door, record):
    with webhook.receiver() as hook:
        hook.awake.clear()
        door.post(hook.url)
        door.passes("hopper", record=record)
        until(lambda: hook.requests)
        door.passes("collins", record=record)
        door.passes("hopper", record=record)
        door.engine.forget(door.collection, ODD)
        hook.awake.set()
        door.sent(4)
    assert {person for _, person in story(hook.bodies())} == {"Grace"}


def test_an_event_that_is_being_retried_goes_with_its_person(door):
    door.post(f"http://127.0.0.1:{(port := free_port())}")
    door.passes("collins")
    until(lambda: door.outcomes)
    door.engine.forget(door.collection, ODD)
    with webhook.receiver(port) as hook:
        door.passes("hopper")
        door.sent(2)
    assert story(hook.bodies()) == GRACE


def test_events_that_wait_too_long_are_dropped(door, caplog):
    door.post(f"http://127.0.0.1:{(port := free_port())}", patience=0)
    door.passes("collins")
    until(lambda: "Dropped" in caplog.text)
    with webhook.receiver(port) as hook:
        door.passes("hopper")
        until(lambda: GRACE[1] in story(hook.bodies()))
    assert ("visit.arrived", ODD) not in story(hook.bodies())


@pytest.mark.parametrize(
    "url",
    ["hunter2", "ftp://127.0.0.1/hunter2", "{}://me:hunter2/x@127.0.0.1", "{}://[hunter2", "{}:///hunter2"],
)
def test_a_bad_url_is_refused_and_not_quoted(url):
    for make in (
        partial(Webhook, url.format("http"), webhook.SECRET, "c"),
        partial(Mqtt, url.format("mqtt"), "c", ()),
    ):
        with fails("INVALID_ARGUMENT") as caught:
            make()
        assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("secret", [None, "", "hunter2", "whsec_aHVudGVyMg==", "é" * 40])
def test_a_webhook_needs_a_strong_secret(secret):
    with fails("INVALID_ARGUMENT", "openssl rand"):
        Webhook("http://127.0.0.1", secret, "staff")


@pytest.mark.mqtt
def test_home_assistant_can_read_names_and_none_is_retained(door, tmp_path):
    port, topic = free_port(), f"home/faces/{door.collection}/Tür 1%2F%2B%23%25/event"
    with mqtt.broker(tmp_path, port), mqtt.subscriber(port) as home:
        delivery = door.publish(mqtt.url(port, "/home/faces"), ["yard"])
        door.passes("collins", source="Tür 1/+#%")
        until(lambda: len(mqtt.events(home)) == 2)
        kept = mqtt.retained(port)
        delivery.close()
        until(lambda: home.messages[-1].payload == b"offline")
    assert [each.topic for each in home.messages if b"Zo" in each.payload] == [topic] * 2
    assert "Zo" not in str(kept)
    configs = [
        (name.split("/")[1], json.loads(text)) for name, text in kept.items() if name.endswith("/config")
    ]
    assert sorted(config["device"]["name"] for _, config in configs) == ["Tür 1/+#%"] * 2 + ["yard"] * 2
    assert {kept[config["availability_topic"]] for _, config in configs} == {"online"}
    states = {
        kind: jinja2.Template(config["value_template"]).render(value_json=mqtt.events(home)[0])
        for kind, config in configs
        if config["state_topic"] == topic
    }
    assert states["sensor"] == ODD
    assert json.loads(states["event"]).items() >= {"event_type": "arrived", "person": ODD}.items()


@pytest.mark.mqtt
def test_an_unacknowledged_event_is_not_sent_again_once_forgotten(door, tmp_path):
    port = free_port()
    with mqtt.broker(tmp_path, port) as broker:
        door.publish(mqtt.url(port))
        door.passes("hopper")
        door.sent(2)
        broker.send_signal(signal.SIGSTOP)
        try:
            door.passes("collins")
            door.passes("hopper")
            door.engine.forget(door.collection, ODD)
        finally:
            broker.kill()
    with mqtt.broker(tmp_path, port, "log_type all"):
        door.sent(4)
        assert len(mqtt.retained(port)) == 3  # The new broker has been told of the device.
    received = [line for line in (tmp_path / "mosquitto.log").open() if "Received PUBLISH" in line]
    assert sum("/event'" in line for line in received) == 2


@pytest.mark.mqtt
def test_callers_cannot_fill_the_broker_with_devices(door, tmp_path, monkeypatch):
    monkeypatch.setattr(publisher, "MAX_DEVICES", 1)
    with mqtt.broker(tmp_path, port := free_port()):
        door.publish(mqtt.url(port))
        for source in "ab":
            door.passes("hopper", source)
        door.sent(4)
        assert len(mqtt.retained(port)) == 3


@pytest.mark.mqtt
def test_a_broker_with_tls_a_wrong_password_and_forbidden_topics(door, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate(tmp_path)))
    (tmp_path / "acl").write_text(
        f"user {mqtt.USER}\ntopic write facewire/+/status\ntopic write facewire/+/door/#\n"
    )
    with mqtt.broker(tmp_path, port := free_port(), "certfile tls.crt", "keyfile tls.key", "acl_file acl"):
        wrong = door.publish(mqtt.url(port, scheme="mqtts", password="hunter2"))
        until(lambda: causes(caplog))
        wrong.close()
        assert causes(caplog) == ["Not authorized"]
        door.publish(mqtt.url(port, scheme="mqtts"))
        door.passes("hopper", "yard")
        door.passes("hopper", "door")
        door.sent(2)
        assert door.outcomes[-4:] == ["refused", "refused", "sent", "sent"]


def test_a_webhook_goes_to_no_proxy(door):
    with proxy.in_use() as asked, webhook.receiver() as receiver:
        door.post(receiver.url)
        door.passes("hopper")
        door.sent(2)
    assert not asked
