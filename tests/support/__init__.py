"""Small helpers that tests share."""

import io
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facewire import FacewireError, testing

ROOT = Path(__file__).parents[2]
COLLINS, HOPPER = testing.portraits().values()
BLANK = np.full((120, 160, 3), 128, np.uint8)


def opened(path):
    return Image.open(path).convert("RGB")


def bgr(image):
    return np.asarray(image.convert("RGB"))[..., ::-1]


def saved(image, format="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def side_by_side(*paths):
    return np.hstack([bgr(opened(path))[:512] for path in paths])


def noise(seed, size=32):
    """A different "face" for each seed, for use with `aligned=True`."""
    return np.random.default_rng(seed).integers(0, 256, (size, size, 3), np.uint8)


@contextmanager
def fails(reason, match=None):
    with pytest.raises(FacewireError, match=match) as caught:
        yield caught
    assert caught.value.reason == reason


@contextmanager
def installed(site, package, entry_points):
    """Make the modules in `site` a package with these plugins, laid out as pip leaves one."""
    (info := site / f"{package}-1.2.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.2\n")
    lines = [f"{name} = {module}" for name, module in entry_points.items()]
    (info / "entry_points.txt").write_text("\n".join(["[facewire]", *lines]))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        yield patch


def certificate(folder, names="IP:127.0.0.1"):
    """Write a new self-signed pair into `folder`, named as in a Kubernetes Secret. Gives the certificate."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt"
    )
    subject = ["-subj", "/CN=test", "-addext", f"subjectAltName={names}"]
    subprocess.run([*command.split(), *subject], check=True, capture_output=True, cwd=folder)
    return folder / "tls.crt"


def run(*arguments, status=0, env=None, program=("-m", "facewire")):
    """Run the command line as a user would."""
    command = [sys.executable, *map(str, (*program, *arguments))]
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, **(env or {})}, timeout=900
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def records(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "--json", **options).stdout.splitlines()]
