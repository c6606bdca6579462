"""Home Assistant's MQTT discovery. A source is a device, and no message here names a person."""

import hashlib
import json
from typing import get_args

from facewire.types import EventKind

_VISIT = "value_json.data.visit"
_FIELDS = ", ".join(f"'{field}': {_VISIT}.{field}" for field in ("id", "person", "visitor", "score"))
_ENTITIES: dict[str, dict[str, object]] = {
    "event": {
        "name": "Visit",
        "event_types": get_args(EventKind),
        "value_template": "{{ {'event_type': value_json.data.kind, 'labels': value_json.data.labels, "
        + _FIELDS
        + "} | tojson }}",
    },
    "sensor": {
        "name": "Last seen",
        "icon": "mdi:face-recognition",
        # A state holds 255 characters.
        "value_template": "{{ (" + _VISIT + ".person or 'Stranger')[:255] }}",
    },
}


def discovery(source: str, event_topic: str, status_topic: str) -> dict[str, str]:
    """The messages to retain, by topic."""
    device = f"facewire_{hashlib.sha256(event_topic.encode()).hexdigest()[:16]}"
    shared = {
        "state_topic": event_topic,
        "availability_topic": status_topic,
        "device": {"identifiers": [device], "name": source, "manufacturer": "facewire"},
        "origin": {"name": "facewire"},
    }
    return {
        f"homeassistant/{kind}/{device}/config": json.dumps(
            {**own, **shared, "unique_id": f"{device}_{kind}"}
        )
        for kind, own in _ENTITIES.items()
    }
