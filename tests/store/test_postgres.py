"""What only a database server can do to facewire. `test_store` has what both stores share."""

import logging
import os
import signal
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg
import pytest

from facewire import Client, FacewireError, testing
from support import fails, noise, run
from support.databases import known, replica, sql
from support.services import PATIENCE, postgres, until

pytestmark = pytest.mark.postgres

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'facewire'"
LOCK_WAITS = f"SELECT 1 {OTHERS} AND wait_event_type = 'Lock'"


@pytest.fixture
def url(cluster):
    return cluster.emptied()


@pytest.fixture
def engine(url):
    with replica(url) as engine:
        engine.create_collection("c")
        engine.enroll("c", "ada", noise(1), aligned=True)
        assert known(engine) == {"ada"}
        yield engine


@contextmanager
def frozen(cluster, url):
    """The server takes connections, as far as TCP can tell, and answers none of facewire's."""
    pids = [cluster.process.pid, *(pid for (pid,) in sql(url, f"SELECT pid {OTHERS}"))]
    try:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def test_lost_connections_fail_no_call_and_hide_no_change(url, engine):
    with testing.server("--store", url) as server, Client(server.address) as client:
        for change, names in [
            (lambda: engine.enroll("c", "grace", noise(2), aligned=True), {"ada", "grace"}),
            (lambda: client.forget("c", "ada"), {"grace"}),
        ]:
            assert sql(url, f"SELECT pg_terminate_backend(pid, 60000) {OTHERS}")
            change()
            assert known(client) == known(engine) == names


def test_while_the_server_is_down_nobody_is_named_and_then_all_is_well(cluster, engine):
    assert engine.ready()
    cluster.stop()
    try:
        assert not engine.ready()
        for call in (lambda: known(engine), lambda: engine.forget("c", "ada"), engine.collections):
            with fails("UNAVAILABLE", "refused"):
                call()
        assert engine.analyze(noise(1), aligned=True)
    finally:
        cluster.start()
    assert known(engine) == {"ada"}
    until(engine.ready)


def test_a_server_that_hangs_times_out(cluster, url, engine):
    with frozen(cluster, url):
        assert not engine.ready()
        with fails("UNAVAILABLE"):
            known(engine)
    until(engine.ready)
    assert known(engine) == {"ada"}


def answered(call):
    """What `call` gives once the store is available."""
    results = []

    def attempt():
        try:
            results.append(call())
        except FacewireError as error:
            if error.reason != "UNAVAILABLE":
                raise
        return results

    until(attempt)
    return results[0]


def test_when_the_primary_falls_silent_its_promoted_standby_takes_over(cluster, url, engine):
    with postgres.cluster(primary=cluster) as standby:
        with replica(standby.url("postgres")) as early, fails("UNAVAILABLE", "hot standby"):
            early.collections()
        both = url.replace(f":{cluster.port}/", f":{cluster.port},127.0.0.1:{standby.port}/")
        with replica(both) as running:
            answered(lambda: running.enroll("c", "grace", noise(2), aligned=True))
            until(lambda: len(sql(standby.url("postgres"), "SELECT 1 FROM people")) == 2)
            with frozen(cluster, url):
                assert sql(standby.url("postgres"), f"SELECT pg_promote(true, {PATIENCE})") == [(True,)]
                answered(lambda: running.enroll("c", "mary", noise(3), aligned=True))
                assert answered(lambda: known(running)) == {"ada", "grace", "mary"}
                with ThreadPoolExecutor(4) as pool:  # Further connections do not wait for the silent host.
                    assert [*pool.map(lambda _: answered(lambda: len(running.people("c"))), range(8))] == [
                        3
                    ] * 8
            assert answered(lambda: known(engine)) == {"ada", "grace"}


def test_a_server_that_has_become_read_only_is_left_for_one_that_is_not(url, engine):
    """So it looks through a proxy that keeps its connections across a switchover."""
    with replica(f"{url}?options=-cdefault_transaction_read_only%3Don") as demoted:
        with fails("UNAVAILABLE", "read-only"):
            demoted.forget("c", "ada")
        engine.close()
        until(lambda: not sql(url, f"SELECT 1 {OTHERS}"))


def test_a_slow_server_has_as_long_as_connect_timeout_says(url, engine):
    with (
        replica(f"{url}?connect_timeout={PATIENCE}") as patient,
        ThreadPoolExecutor(1) as pool,
        psycopg.connect(url) as holder,
    ):
        assert known(patient) == {"ada"}
        holder.execute("LOCK collections")
        search = pool.submit(known, patient)
        until(lambda: search.done() or sql(url, f"{LOCK_WAITS} AND now() - query_start > '3.2 s'"))
        holder.rollback()
        assert search.result() == {"ada"}


@pytest.fixture
def pooled(cluster, url, tmp_path):
    with postgres.pooler(cluster, tmp_path) as pooled:
        yield pooled


def test_replicas_share_a_transaction_pooler_and_leave_nothing_in_its_sessions(pooled, tmp_path):
    patient = f"{pooled}?connect_timeout={PATIENCE}"

    def work(engine, name):
        for seed in range(7):  # psycopg prepares a statement at its sixth use, unless told not to.
            engine.enroll("c", name, noise(seed), aligned=True, replace=True)
            assert name in known(engine)

    with replica(patient) as one, replica(patient) as other, ThreadPoolExecutor(2) as pool:
        one.create_collection("c")
        list(pool.map(work, (one, other), ("ada", "grace")))
        run("export", tmp_path / "backup", "--store", patient)
        other.forget("c", "ada")
        assert known(one) == {"grace"}
        one.delete_collection("c")
        run("import", tmp_path / "backup", "--store", patient)
        assert known(other) == {"ada", "grace"}
    with ExitStack() as stack:
        for session in [stack.enter_context(psycopg.connect(pooled)) for _ in range(3)]:
            left = """SELECT name FROM pg_prepared_statements
                UNION SELECT name FROM pg_cursors WHERE name != ''
                UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory'
                UNION SELECT name FROM pg_settings WHERE source = 'session' AND name != 'application_name'"""
            assert session.execute(left).fetchall() == []


def test_behind_a_pooler_no_search_is_left_waiting_for_a_lock_and_a_restart_is_survived(
    cluster, url, engine, pooled
):
    with replica(f"{pooled}?connect_timeout=2") as behind:
        assert answered(lambda: known(behind)) == {"ada"}
        with psycopg.connect(url) as holder:
            holder.execute("LOCK collections")
            with fails("UNAVAILABLE"):
                known(behind)
            until(lambda: not sql(url, LOCK_WAITS))
        cluster.stop()
        try:
            assert not behind.ready()
        finally:
            cluster.start()
        assert answered(lambda: known(behind)) == {"ada"}


def test_searches_go_on_while_writers_wait_for_their_collection(url, engine):
    with ThreadPoolExecutor(12) as pool, psycopg.connect(url) as holder:
        holder.execute("SELECT 1 FROM collections FOR UPDATE")
        writes = [pool.submit(engine.set_labels, "c", "ada", {"n": str(n)}) for n in range(12)]
        until(lambda: len(sql(url, LOCK_WAITS)) >= 5)
        assert known(engine) == {"ada"}
        assert not any(write.done() for write in writes)
    assert [write.result() for write in writes] == [None] * 12


def test_replicas_that_start_together_migrate_once(url, caplog):
    def start(_):
        with replica(url) as engine:
            return engine.collections()

    with caplog.at_level(logging.INFO, "facewire"), ThreadPoolExecutor(6) as pool:
        assert list(pool.map(start, range(6))) == [[]] * 6
    assert caplog.text.count("Migrated") == 1


def test_the_password_may_come_from_libpq_and_is_never_shown(cluster, url, caplog):
    bare = f"postgres://{postgres.USER}@{url.partition('@')[2]}"
    with replica(url) as engine:
        engine.create_collection("staff")
    run("people", env={"FACEWIRE_STORE": bare, "PGPASSWORD": postgres.PASSWORD})
    caplog.set_level(logging.DEBUG)
    for wrong, cause in [
        (url.replace("cret", "ver"), "authentication"),
        (cluster.url("absent"), "not exist"),
    ]:
        with replica(wrong) as engine, fails("UNAVAILABLE", cause) as caught:
            engine.collections()
        assert "hunter2" not in "".join(traceback.format_exception(caught.value)) + caplog.text


def test_no_name_is_in_a_statements_text_which_the_server_may_log(cluster, url):
    with replica(f"{url}?options=-clog_statement%3Dall%20-clog_parameter_max_length%3D0") as engine:
        engine.create_collection("c")
        for seed in (1, 2):
            engine.enroll("c", "Rumpelstiltskin", noise(seed), aligned=True)
        engine.forget("c", *known(engine))
    assert "INSERT INTO people" in cluster.log.read_text()
    assert "Rumpelstiltskin" not in cluster.log.read_text()


def test_another_programs_tables_are_left_alone_and_a_schema_keeps_them_apart(cluster):
    url = cluster.database()
    sql(url, "CREATE TABLE people (mine text); CREATE SCHEMA own")
    with replica(url) as engine, fails("STORE_FAILED", "another program"):
        engine.collections()
    with replica(f"{url}?options=-csearch_path%3Down") as engine:
        engine.create_collection("c")
    assert sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("people",)]


def test_a_database_that_cannot_hold_every_name_is_refused(cluster):
    with replica(cluster.database("TEMPLATE template0 ENCODING LATIN1")) as engine:
        assert not engine.ready()
        with fails("STORE_FAILED", "UTF8"):
            engine.collections()


def test_an_emptied_database_is_not_taken_for_an_empty_gallery(url, engine):
    sql(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    sql(url, f"SELECT pg_terminate_backend(pid, 60000) {OTHERS}")
    with fails("UNAVAILABLE", "no longer holds"):
        known(engine)


def test_forget_leaves_no_row_and_no_sample(url, engine):
    engine.enroll("c", "grace", noise(2), aligned=True)
    sql(url, "ANALYZE")
    engine.forget("c", "ada")
    for table in ("people", "faces", "crops", "vectors"):
        assert sql(url, f"SELECT count(*) FROM {table}") == [(1,)]
    sampled = {column for (column,) in sql(url, "SELECT attname FROM pg_stats WHERE tablename = 'people'")}
    assert sampled == {"key", "collection"}
