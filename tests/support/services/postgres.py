"""PostgreSQL with a password, and a locale that does not sort as facewire does."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg

from support.services import debian_environment, free_port, program, running

USER, PASSWORD = "facewire", "hunter2@se/cret"


@contextmanager
def server():
    """Gives the URL of an empty database, with the password in it."""
    with cluster() as started:
        yield started.database()


@contextmanager
def cluster(primary=None):
    """With a `primary`, it is a streaming standby of that one."""
    # Not pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="facewire-postgres-") as folder:
        made = Cluster(Path(folder), primary)
        try:
            made.start()
            yield made
        finally:
            made.stop()


class Cluster:
    """A server that can be stopped and started again, on the same port."""

    def __init__(self, folder, primary):
        self.port = free_port()
        self.log = folder / "postgres.log"
        self._running = ExitStack()
        self._programs = Path(program("initdb")).resolve().parent
        self._account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            if not all(parent.stat().st_mode & 0o001 for parent in self._programs.parents):
                self._programs = _copied(self._programs.parent, folder / "programs") / "bin"
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        login = ["--username", USER, "--pwfile=password", "--auth=scram-sha-256"]
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        command = [self._programs / "initdb", "--no-sync", *login, *locale, "data"]
        if primary:
            copy = [
                "--write-recovery-conf",
                "--checkpoint=fast",
                "--no-sync",
                "--no-manifest",
                "--pgdata=data",
            ]
            command = [self._programs / "pg_basebackup", *copy, "--dbname", primary.url("postgres")]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **self._account)
        assert done.returncode == 0, done.stderr

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
        command += ["--unix_socket_directories=", "--fsync=off"]
        ready = "system is ready to accept"
        self.process = self._running.enter_context(running(command, self.log, ready, **self._account))
        self._running.callback(self.process.send_signal, signal.SIGINT)  # SIGTERM would wait for the clients.

    def stop(self):
        self._running.close()

    def url(self, database):
        return f"postgresql://{USER}:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/{database}"

    def database(self, options=""):
        """The URL of a new one."""
        name = f"test_{uuid.uuid4().hex}"
        sql(self.url("postgres"), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def emptied(self):
        """The URL of the one that tests take in turn, which is much quicker than a new one."""
        sql(url := self.url("postgres"), "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return url


@contextmanager
def pooler(cluster, folder):
    """PgBouncer in transaction mode. Gives the URL of the database that `Cluster.emptied` does.

    Transactions take turns on its few connections, so a client meets another at almost every step.
    """
    port = free_port()
    settings = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "scram-sha-256",
        "auth_file": "users",
        "pool_mode": "transaction",
        "default_pool_size": 3,
        "server_round_robin": 1,
        "server_login_retry": 0.1,
        **({"user": "nobody"} if os.geteuid() == 0 else {}),
    }
    lines = ["[databases]", f"* = host=127.0.0.1 port={cluster.port}", "[pgbouncer]"]
    (folder / "pgbouncer.ini").write_text("\n".join([*lines, *(f"{k} = {v}" for k, v in settings.items())]))
    (folder / "users").write_text(f'"{USER}" "{PASSWORD}"\n')
    command, log = [program("pgbouncer"), "pgbouncer.ini"], folder / "pgbouncer.log"
    with running(command, log, "process up", env=debian_environment()) as process:
        try:
            yield cluster.url("postgres").replace(f":{cluster.port}/", f":{port}/")
        finally:
            process.kill()  # Newer ones would wait for their clients.


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


def _copied(prefix, copy):
    """Enough of an installation to run, for when `nobody` may not enter the folder that it is in."""

    def link(source, target):
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)

    for part in ("bin", "lib", "share"):
        others = shutil.ignore_patterns("kube*", "etcd*", "node*", "python*", "terminfo", "man", "doc", "*.a")
        shutil.copytree(prefix / part, copy / part, symlinks=True, ignore=others, copy_function=link)
    copy.chmod(0o755)
    return copy
