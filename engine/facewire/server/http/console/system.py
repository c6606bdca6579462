"""What the server is made of, and how it is doing. It gives no URL, since one may hold a password."""

import time
from functools import cached_property
from importlib.metadata import version
from typing import Any

from facewire.common import files
from facewire.engine import Engine
from facewire.imaging import formats
from facewire.models.networks import BUILTIN_FOLDER
from facewire.plugin import Gatekeeper
from facewire.server.lifecycle import Server
from facewire.server.site import Site


class System:
    def __init__(self, server: Server, site: Site) -> None:
        self._server, self._site = server, site
        self._started = time.monotonic()

    def system(self, engine: Engine) -> dict[str, Any]:
        server, site, analyzers = self._server, self._site, engine.pipeline.registry.analyzers
        return self._fixed | {
            "ready": server.health.ready,
            "keyed": server.access.keyed,
            "tls": server.access.tls is not None,
            "grpc": server.addresses.get("address"),
            "record": site.record,
            "keep_days": site.keep_days,
            "collection": site.collection,
            "plugins": engine.plugins(),
            "analyzers": [{"name": n, "gatekeeper": isinstance(a, Gatekeeper)} for n, a in analyzers.items()],
            "cameras": [
                {"name": view.name, "state": view.state, "cause": view.cause, "frames": view.frames}
                for view in site.views
            ],
            "load": {
                "seconds": time.monotonic() - self._started,
                "cpu_seconds": time.process_time(),
                "cores": engine.cores,
                "calls": max(server.load.calls - 1, 0),  # Without this one.
                "max_calls": server.config.limits.calls,
                "streams": len(server.load.streams),
                "max_streams": server.config.limits.streams,
                "queued": engine.workers.queued(),
                "faces_to_reindex": engine.faces_to_reindex(),
            },
        }

    @cached_property
    def _fixed(self) -> dict[str, Any]:
        models = self._server.engine.pipeline.embedder.models
        return {
            "version": version("facewire"),
            "suffixes": sorted(formats.SUFFIXES),
            "models": [
                {
                    "role": network.name,
                    "file": network.path.name,
                    "builtin": network.path.parent == BUILTIN_FOLDER,
                    "sha256": files.sha256(network.path),
                    "terms": network.manifest.terms,
                }
                for network in (models.detector, models.embedder)
            ],
        }
