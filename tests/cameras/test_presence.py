"""A file's visits are the same however often its stream to the engine breaks."""

import numpy as np
import pytest

from facewire import Frame
from facewire.cameras.presence import Presence
from facewire.settings import LINGER_SECONDS
from support.synthetic_video import scene
from support.videos import RATE

FRAMES = [scene(("hopper", 90 + 5 * step, 160)) for step in range(6 * RATE)] + [scene()] * (5 * RATE)


@pytest.mark.parametrize(
    "breaks",
    [
        [],
        [20, 33, 46, 55],  # Each stream is too short to report a stranger.
        [20, 59],
        *(sorted(np.random.default_rng(seed).choice(range(20, 60), 4, replace=False)) for seed in range(3)),
    ],
)
def test_a_stranger_who_walks_by_has_one_visit(client, breaks):
    events = []
    presence = Presence(0, LINGER_SECONDS, events.append)
    for start, end in zip([0, *breaks], [*breaks, len(FRAMES)], strict=True):
        presence.new_stream()
        frames = [Frame(FRAMES[index], index / RATE) for index in range(start, end)]
        for frame, result in zip(frames, client.stream(frames, video=True), strict=True):
            presence.update(frame.timestamp, result)
    presence.end("ended")
    assert [(event.event, event.time, event.cause) for event in events] == [
        ("arrived", 0, None),
        ("left", 5.9, "gone"),
    ]
