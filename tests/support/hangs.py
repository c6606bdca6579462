"""Installs the plugins of `plugins/hanging.py`, and makes them hang."""

import shutil
import sys
from contextlib import contextmanager

from support import ROOT, installed


class Hangs:
    def __init__(self, folder):
        self._folder = folder

    @contextmanager
    def __call__(self, plugin, hook, way="block"):
        (draft := self._folder / "draft").write_text(way)
        order = draft.rename(self._folder / f"{plugin}.{hook}")
        try:
            yield
        finally:
            order.unlink()

    def entered(self, plugin):
        """How many calls have begun to hang."""
        notes = self._folder / f"{plugin}.entered"
        return len(notes.read_text()) if notes.exists() else 0


@contextmanager
def hanging(folder, *names):
    shutil.copy(ROOT / "tests/support/plugins/hanging.py", folder)
    with installed(folder, "hanging", {name: f"hanging:{name}" for name in names}) as patch:
        patch.setenv("HANGS", str(folder))
        try:
            yield Hangs(folder)
        finally:
            if module := sys.modules.pop("hanging", None):
                module.RELEASE.set()
