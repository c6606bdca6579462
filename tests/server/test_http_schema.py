"""Schemathesis, seeded: no request gets a 500, and every reply is as `/openapi.json` says."""

import subprocess
import sys
from pathlib import Path

import pytest

from facewire import testing
from support import COLLINS
from support.http_client import HttpClient
from support.visits import record

# Most requests name what exists, or they would get no further than NOT_FOUND.
CONFIG = """
[dictionaries.collections]
values = ["c"]
[dictionaries.people]
values = ["Eileen"]
[parameters]
"query.collection" = { dictionary = "collections", probability = 0.8 }
"query.person" = { dictionary = "people", probability = 0.6 }
"body.collection" = { dictionary = "collections", probability = 0.8 }
"body.person" = { dictionary = "people", probability = 0.6 }
"""
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.slow
def test_no_request_is_a_server_error(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    with testing.server("--record", http=True) as server, HttpClient(server.url) as client:
        client.create_collection("c")
        client.enroll("c", "Eileen", COLLINS)
        record(client, "c", "hopper", 0)
        options = f"--seed 1 --max-examples 25 --checks {CHECKS} --phases coverage,fuzzing --no-color"
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += [*options.split(), "--suppress-health-check", "all", "--generation-database", "none"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)
