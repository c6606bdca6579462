"""A gallery in SQLite, through kills, a full disk, a read-only home and other programs."""

import itertools
import shutil
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from facewire import Client, Engine, FacewireError, testing
from facewire.common.environment import Environment
from support import COLLINS, HOPPER, fails, noise, records, run
from support.databases import known, sql
from support.faults import killed_writing, no_file_beyond, unprivileged
from support.services import debian_environment, program, until

pytestmark = pytest.mark.usefixtures("engine")  # It fills the cache.

SECRET = "Rumpelstiltskin"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "gallery.db"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A server with two workers: its store, its process and a client."""
    store = tmp_path_factory.mktemp("shared") / "gallery.db"
    with (
        testing.server("--store", store, "--cores", "1") as server,
        Client(server.address) as client,
    ):
        yield store, server, client


def enrol(api, names, collection="c"):
    api.create_collection(collection)
    for seed, name in enumerate(names):
        api.enroll(collection, name, noise(seed), aligned=True)


def holding(text, *folders):
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path.name for path in paths if text.encode() in path.read_bytes()]


def is_sound(store):
    return sql(store, "PRAGMA integrity_check") + sql(store, "PRAGMA foreign_key_check") == [("ok",)]


@contextmanager
def importing(store):
    """Hold the file as a long import does."""
    with closing(sqlite3.connect(store)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.slow
def test_a_kill_among_enrolments_loses_none_that_was_acknowledged(store):
    acknowledged, seeds = {}, itertools.count()

    def enrolling(replace):
        with suppress(FacewireError):
            for seed in seeds:
                person = "replaced" if replace else str(seed)
                acknowledged[person] = client.enroll("c", person, noise(seed), aligned=True, replace=replace)

    with testing.server("--store", store) as server, Client(server.address) as client:
        client.create_collection("c")
        with ThreadPoolExecutor(4) as pool:
            pool.map(enrolling, [True, False, False, False])
            try:
                until(lambda: len(acknowledged) > 20 and "replaced" in acknowledged)
            finally:
                server.process.kill()
    with Engine(store) as engine:
        faces = {person.name: [f.id for f in engine.faces("c", person.name)] for person in engine.people("c")}
        assert known(engine) == faces.keys()
    assert {len(ids) for ids in faces.values()} == {1}
    assert faces["replaced"][0] >= acknowledged.pop("replaced")
    assert all(faces[person] == [face] for person, face in acknowledged.items())
    assert is_sound(store)


@pytest.mark.slow
def test_a_kill_while_embedding_again_loses_nobody(store):
    names = [str(number) for number in range(60)]
    with Engine(store, skip_plugins=["lowres"]) as other_models:
        enrol(other_models, names)
    killed_writing(40_000, f"Engine({str(store)!r}).load_collections()")
    with Engine(store) as engine:
        assert known(engine) == set(names)
    assert is_sound(store)


@pytest.mark.slow
def test_a_kill_while_migrating_leaves_the_old_store(store):
    with Engine(store) as engine:
        enrol(engine, "abc")
    before = sql(store, "SELECT * FROM sqlite_schema, pragma_user_version")
    killed_writing(
        40_000,
        "from facewire.store import schema\n"
        "schema.MIGRATIONS.append(['DELETE FROM faces', 'CREATE TABLE later AS SELECT zeroblob(99999)'])\n"
        f"Engine({str(store)!r}, preload=False).collections()",
    )
    with Engine(store) as engine:
        assert known(engine) == set("abc")
    assert sql(store, "SELECT * FROM sqlite_schema, pragma_user_version") == before


@pytest.mark.slow
@pytest.mark.parametrize("size", [1000, 40_000])
def test_a_kill_while_making_the_store_leaves_one_that_opens(store, size):
    killed_writing(size, f"Engine({str(store)!r}, preload=False).collections()")
    with Engine(store, preload=False) as engine:
        assert engine.create_collection("c").people == 0


def test_a_forget_that_was_killed_is_finished_by_the_next_to_open_the_store(store):
    with Engine(store) as engine:
        enrol(engine, ["kept"])
        sql(store, "CREATE TABLE filler AS SELECT zeroblob(500000)")
        for seed in range(8):
            engine.enroll("c", SECRET, noise(seed, 112), aligned=True)
    # The journal stays below the limit, and the erased pages of the file lie beyond it.
    killed_writing(500_000, f"Engine({str(store)!r}, preload=False).forget('c', {SECRET!r})")
    size = store.with_name("gallery.db-wal").stat().st_size
    with Engine(store, preload=False) as engine:
        assert [person.name for person in engine.people("c")] == ["kept"]
        assert (size > 0, store.with_name("gallery.db-wal").stat().st_size) == (True, 0)
        assert holding(SECRET, store.parent) == []


def test_on_a_full_disk_changes_fail_whole_searches_go_on_and_free_space_fixes_it(shared):
    store, server, client = shared
    enrol(client, "ab", "full")
    with no_file_beyond(store.with_name("gallery.db-wal").stat().st_size + 5000, server.process.pid):
        with fails("STORE_FAILED", "full"):
            client.enroll("full", "c", noise(2), aligned=True)
        with fails("STORE_FAILED", "full"):
            client.forget("full", "a")
        assert known(client, "full") == set("ab")
    client.enroll("full", "d", noise(3), aligned=True)
    assert known(client, "full") == set("abd")


def test_the_command_line_and_a_server_see_each_others_changes(shared):
    store, _, client = shared
    enrol(client, [], "staff")
    client.enroll("staff", "hopper", HOPPER)
    run("enroll", "staff", COLLINS, "--person", SECRET, "--store", store)
    assert client.analyze(COLLINS, collection="staff")[0].person == SECRET
    client.set_labels("staff", SECRET, {"also": SECRET})
    assert [row["labels"] for row in records("people", "staff", "--store", store)] == [{"also": SECRET}, {}]
    assert holding(SECRET, store.parent)
    run("forget", "staff", SECRET, "--store", store)
    assert holding(SECRET, store.parent, Environment.read().home, Environment.read().cache) == []
    assert known(client, "staff") == {"hopper"}


def test_changes_that_wait_for_an_import_hold_up_no_search(shared):
    store, server, client = shared
    enrol(client, "a", "busy")
    with ThreadPoolExecutor(4) as pool, importing(store), Client(server.address, timeout=0.2) as impatient:
        for _ in range(3):
            with fails("DEADLINE_EXCEEDED"):
                impatient.set_labels("busy", "a", {})
        changes = [pool.submit(client.set_labels, "busy", "a", {"try": name}) for name in "bcde"]
        for _ in range(10):
            assert known(client, "busy") == {"a"}
        assert not any(change.done() for change in changes)
    assert [change.exception() for change in changes] == [None] * 4


@pytest.mark.slow
@contextmanager
def reading(store):
    """Keep a snapshot, as a large export does while its pipe is stalled."""
    with closing(sqlite3.connect(store)) as db:
        db.execute("BEGIN")
        db.execute("SELECT count(*) FROM people").fetchall()
        yield


def test_forgets_that_wait_for_a_reader_hold_up_no_enrolment(shared):
    store, _, client = shared
    names = [f"{SECRET}{number}" for number in range(4)]
    enrol(client, names, "read")
    with ThreadPoolExecutor(4) as pool, reading(store):
        forgets = [pool.submit(client.forget, "read", name) for name in names]
        until(lambda: not client.people("read"))
        client.enroll("read", "later", noise(9), aligned=True)
        assert not any(forget.done() for forget in forgets)
    assert [forget.exception() for forget in forgets] == [None] * 4
    assert not holding(SECRET, store.parent)


def test_a_forget_that_gave_up_waiting_is_finished_when_the_reader_is(store, monkeypatch):
    monkeypatch.setattr("facewire.store.sqlite._TIMEOUT", 0.1)
    with Engine(store) as engine:
        enrol(engine, [SECRET])
        with reading(store), fails("STORE_FAILED", "not yet overwritten"):
            engine.forget("c", SECRET)
        until(lambda: not store.with_name(f"{store.name}-wal").stat().st_size)
        assert not holding(SECRET, store.parent)


def test_a_stalled_pipe_keeps_nobody_from_the_store(shared):
    store, _, client = shared
    client.create_collection("piped")
    for seed in range(20):  # More than a pipe holds.
        client.enroll("piped", f"{SECRET}{seed}", noise(seed, 112), aligned=True)
    program = [sys.executable, "-m", "facewire"]
    export = [*program, "export", "-", "--collection", "piped", "--store", store]
    with subprocess.Popen(export, stdout=subprocess.PIPE) as exporting:
        exported = exporting.stdout.read(100)
        client.delete_collection("piped")
        assert not holding(SECRET, store.parent)
        assert exporting.poll() is None
        exported += exporting.stdout.read()
    with subprocess.Popen([*program, "import", "-", "--store", store], stdin=subprocess.PIPE) as loading:
        loading.stdin.write(exported[:-100])
        loading.stdin.flush()
        enrol(client, "a", "meanwhile")
        loading.communicate(exported[-100:])
    assert len(client.people("piped")) == 20
    client.delete_collection("piped")


def test_a_read_only_home_stops_only_the_gallery_and_says_what_to_do(tmp_path):
    cache = shutil.copytree(Environment.read().cache, tmp_path / "cache")
    shutil.rmtree(cache / "reference")
    for folder in (cache, tmp_path):
        folder.chmod(0o555)
    home = {"HOME": str(tmp_path), "XDG_DATA_HOME": "", "FACEWIRE_HOME": "", "FACEWIRE_CACHE": str(cache)}
    verified = unprivileged("verify", COLLINS, COLLINS, **home)
    assert (verified.returncode, "will be slower" in verified.stderr) == (0, True)
    refused = unprivileged("enroll", "c", COLLINS, "--person", "Eileen", **home)
    assert (refused.returncode, "--store or FACEWIRE_STORE" in refused.stderr) == (2, True)


def test_a_gallery_in_a_read_only_folder_says_what_to_do(store):
    with Engine(store, preload=False) as engine:
        engine.create_collection("c")
    store.parent.chmod(0o555)
    assert "in a folder that this user can write" in unprivileged("people", "--store", store).stderr


@pytest.mark.slow
def test_a_server_does_not_start_on_a_newer_store_or_a_taken_metrics_port(store):
    serve = "serve", "--listen", "127.0.0.1:0", "--store", store
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in run(*serve, "--metrics", f"127.0.0.1:{taken.getsockname()[1]}", status=2).stderr
    sql(store, "PRAGMA user_version = 999")
    before = store.read_bytes()
    assert "Upgrade facewire" in run(*serve, status=2).stderr
    assert store.read_bytes() == before


def test_a_forget_that_could_not_overwrite_is_finished_by_trying_again(store):
    with Engine(store) as engine:
        enrol(engine, ["kept"])
        sql(store, "CREATE TABLE filler AS SELECT zeroblob(500000)")
        engine.enroll("c", SECRET, noise(1, 112), aligned=True)
        sql(store, "PRAGMA wal_checkpoint(TRUNCATE)")
        with no_file_beyond(500_000), fails("STORE_FAILED", "not yet overwritten"):
            engine.forget("c", SECRET)
        with fails("NOT_FOUND"):
            engine.forget("c", SECRET)
        assert store.with_name("gallery.db-wal").stat().st_size == 0
        assert holding(SECRET, store.parent) == []


@pytest.mark.slow
def test_a_home_that_cannot_be_entered_holds_no_calibration(tmp_path):
    (shut := tmp_path / "shut").mkdir(0)
    assert unprivileged("verify", COLLINS, COLLINS, FACEWIRE_HOME=str(shut / "home")).returncode == 0


@pytest.mark.slow
def test_a_store_on_a_network_volume_is_refused_before_anything_is_written(tmp_path):
    """SSHFS is mounted in a namespace that ends with the commands. It talks to its server through a pipe."""
    for folder in ("shared", "mounted"):
        (tmp_path / folder).mkdir()
    (tmp_path / "link.db").symlink_to("mounted/linked.db")
    server = Path(program("sshfs")).parents[1] / "lib/openssh/sftp-server"
    script = f"""
        {program("sshfs")} -o 'ssh_command=sh -c {server}' "here:$PWD/shared" mounted || exit
        for store in mounted/new/gallery.db link.db local.db; do {sys.executable} -c "$0" $store; done"""
    code = "import facewire, sys; print(facewire.Engine(sys.argv[1], preload=False).collections())"
    command = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c", script, code]
    done = subprocess.run(command, cwd=tmp_path, env=debian_environment(), capture_output=True, text=True)
    assert done.stderr.count("is on a network file system (fuse.sshfs)") == 2, done.stderr
    assert (done.stdout, list((tmp_path / "shared").iterdir())) == ("[]\n", [])
