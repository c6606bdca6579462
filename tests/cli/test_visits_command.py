import csv
import io
import shutil
from datetime import datetime

import pytest

import facewire
from facewire import testing
from facewire.common import spreadsheet
from support import COLLINS, HOPPER, fails, run
from support.commands import command, rows
from support.synthetic_video import scene

EILEEN = '=HYPERLINK("x"), Zoë'
# In Paris, the clocks went back in the night to 25 October.
PASSINGS = [
    ("collins", "door", "2026-10-24T08:00:00+02:00"),
    ("hopper", "door", "2026-10-24T09:00:00+02:00"),
    ("collins", "yard", "2026-10-24T23:59:59+02:00"),
    ("hopper", "yard", "2026-10-25T10:00:00+01:00"),
    ("collins", "door", "2026-10-25T23:30:00+01:00"),
]
PARIS = "--timezone", "Europe/Paris"


@pytest.fixture(scope="module")
def recorded(models, tmp_path_factory):
    path = tmp_path_factory.mktemp("visits") / "gallery.db"
    with facewire.Engine(path) as engine:
        engine.enroll(engine.create_collection("staff").name, EILEEN, COLLINS)
        for who, source, time in PASSINGS:
            start, picture = datetime.fromisoformat(time).timestamp(), scene((who, 120, 160))
            frames = [facewire.Frame(picture, start + i / 4) for i in range(9)]
            list(engine.stream(frames, collection="staff", video=True, source=source, record=True))
    return path


@pytest.fixture
def visits(recorded, tmp_path):
    """The start of the command, on a copy of the store."""
    return "visits", "staff", "--store", shutil.copy(recorded, tmp_path)


def arrivals(visits, *filters):
    """As places in `PASSINGS`."""
    times = [time for *_, time in PASSINGS]
    return [times.index(row["arrived"]) for row in rows(*visits, *PARIS, *filters)]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([], [0, 1, 2, 3, 4]),
        (["--person", EILEEN.replace("ë", "e\u0308")], [0, 2, 4]),
        (["--unknown", "--source", "yard"], [3]),
        (["--since", "2026-10-25", "--until", "2026-10-26"], [3, 4]),
        (["--until", "2026-10-24T09:00"], [0]),
        (["--since", "2026-10-24T07:00Z", "--until", "2026-10-25"], [1, 2]),
        (["--since", "9999w", "--until", "2026-10-24T08:30"], [0]),
        (["--since", "today", "--until", "yesterday"], []),
        (["--like", HOPPER], [1, 3]),
    ],
)
def test_filters(visits, filters, expected):
    assert arrivals(visits, *filters) == expected


def test_the_table_is_in_the_users_time_zone(visits):
    lines = run(*visits, "--since", "2026-10-25T18:30", env={"TZ": "Asia/Tokyo"}).stdout.splitlines()
    assert lines[0].split() == ["id", "source", "person", "arrived", "left", "seconds", "score"]
    assert (len(lines), EILEEN in lines[1], "2026-10-26 07:30:00" in lines[1]) == (2, True, True)


def test_first_and_last_seen_through_midnight_and_a_change_of_clocks(visits):
    text = command(*visits, *PARIS, "--daily", "--csv").stdout_bytes.decode("utf-8-sig")
    days = list(csv.DictReader(io.StringIO(text)))
    assert [
        (d["day"], d["person"], d["first_seen"][11:], d["last_seen"][11:], d["visits"]) for d in days
    ] == [
        ("2026-10-24", f"'{EILEEN}", "08:00:00+02:00", "23:59:59+02:00", "2"),
        ("2026-10-24", "", "09:00:00+02:00", "09:00:02+02:00", "1"),
        ("2026-10-25", f"'{EILEEN}", "00:00:00+02:00", "23:30:02+01:00", "2"),
        ("2026-10-25", "", "10:00:00+01:00", "10:00:02+01:00", "1"),
    ]
    assert days[1]["visitor"] == days[3]["visitor"] != ""


def test_no_visits_is_a_header_alone(visits):
    assert command(*visits, "--source", "roof", "--csv").stdout.split() == [
        "id,source,person,visitor,arrived,left,seconds,score,ongoing,attributes"
    ]


def test_text_stays_text_in_a_spreadsheet():
    misread = ["=1+1", " +A1", "-A1", "@SUM(A1)", "＝1", "'x", "007", "1e5", "3/4", "TRUE", "May 5", "#N/A"]  # noqa: RUF001
    plain = ["May", "Mary-Jane O'Neil", "2nd floor", "张伟", 'a;=1,"b"']
    encoded = spreadsheet.encoded(["name"], [[name] for name in misread + plain] + [[-1.5]])
    assert encoded.startswith(b"\xef\xbb\xbf")
    _, *cells = (cell for (cell,) in csv.reader(io.StringIO(encoded.decode("utf-8-sig"))))
    assert cells == [f"'{name}" for name in misread] + plain + ["-1.5"]


def test_a_stranger_is_shown_named_corrected_and_unnamed(visits, tmp_path, engine):
    first, second = (row["id"] for row in rows(*visits, "--unknown"))
    command(*visits, "--unknown", "--save", tmp_path / "faces")
    assert {path.stem for path in (tmp_path / "faces").iterdir()} == {first, second}
    command(*visits, "--visit", first, "--save", tmp_path / "one.png")
    assert engine.verify(tmp_path / "one.png", HOPPER).match
    for name in ("Ada", "Grace"):
        command(*visits, "--visit", first, "--name", name)
        assert arrivals(visits, "--person", name) == [1, 3]
    command(*visits, "--visit", second, "--unname")
    assert arrivals(visits, "--unknown") == [1, 3]


def test_saving_replaces_no_photo(visits, tmp_path):
    mine = shutil.copy(HOPPER, tmp_path / "mine.jpg")
    with fails("ALREADY_EXISTS"):
        command(*visits, "--unknown", "--source", "yard", "--save", mine)


def test_forgetting_erases_just_what_would_be_listed(visits):
    assert rows(*visits, "--person", EILEEN, "--source", "yard", "--forget") == [{"erased": 1}]
    assert rows(*visits, "--visitor", rows(*visits)[1]["visitor"], "--forget") == [{"erased": 2}]
    assert rows(*visits, *PARIS, "--until", "2026-10-25", "--forget") == [{"erased": 1}]
    assert arrivals(visits) == [4]


@pytest.mark.parametrize(
    "options",
    [
        ["--forget"],
        ["--unknown", "--forget", "--csv"],
        ["--unknown", "--name", "Ada"],
        ["--csv", "--json"],
        ["--since", "soon", "--forget"],
        ["--since", "99999999999d"],
        ["--timezone", "Paris"],
        ["--timezone", "Europe"],
    ],
)
def test_wrong_options_change_nothing(visits, options):
    command(*visits, *options, status=2)
    assert len(rows(*visits)) == len(PASSINGS)


def test_through_a_server(visits):
    everyone = rows(*visits, *PARIS)
    visit, visitor = everyone[3]["id"], everyone[3]["visitor"]
    with testing.server(*visits[2:]) as server:
        remote = "visits", "staff", "--server", server.address
        assert rows(*remote, *PARIS) == everyone
        assert arrivals(remote, "--visit", visit) == [3]
        assert arrivals(remote, "--visitor", visitor) == [1, 3]
        command(*remote, "--visit", visit, "--name", "Grace")
        assert arrivals(remote, "--visitor", visitor, "--person", "Grace") == [1, 3]
        assert rows(*remote, "--visitor", visitor, "--source", "yard", "--forget") == [{"erased": 1}]
        assert arrivals(remote) == [0, 1, 2, 4]
        assert command(*remote, "--visit", visit).stderr == "No visits.\n"
