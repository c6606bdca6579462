"""Calls to Triton: their deadlines, and what their failures mean."""

import json
import logging
import math
import os
import re
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np
from tritonclient.grpc import InferenceServerClient, InferInput, model_config_pb2
from tritonclient.utils import InferenceServerException, triton_to_np_dtype

from facewire.common import checks
from facewire.common.environment import Environment
from facewire.runtime import Outage
from facewire.runtime.triton.models import VERSION, Model
from facewire.types import Array

log = logging.getLogger(__name__)

_ADDRESS = re.compile(r"([\w.-]+|\[[0-9A-Fa-f:.]+\]):\d{1,5}")
_READY_TIMEOUT = 2
_COMPLAIN_EVERY = 10  # Seconds. In an outage every frame fails.

# A name may stand for several Tritons. They take turns, and cover for one that stops or lacks a model.
_SERVICE = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {
            "name": [{"service": "inference.GRPCInferenceService", "method": "ModelInfer"}],
            "retryPolicy": {
                "maxAttempts": 3,
                "initialBackoff": "0.01s",
                "maxBackoff": "0.02s",
                "backoffMultiplier": 2,
                "retryableStatusCodes": ["UNAVAILABLE", "NOT_FOUND"],
            },
        }
    ],
}
_CHANNEL = {
    "grpc.service_config": json.dumps(_SERVICE),
    "grpc.service_config_disable_resolution": 1,
    "grpc.per_rpc_retry_buffer_size": 16 * 2**20,
    "grpc.max_receive_message_length": -1,
    "grpc.enable_http_proxy": 0,
    # Left alone, gRPC would wait up to two minutes before trying a returned Triton again.
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    # Triton allows no more frequent pings. The timeout also ends a connection to a machine that vanished.
    "grpc.keepalive_time_ms": 360_000,
    "grpc.keepalive_timeout_ms": 20_000,
}


class Served:
    """A model as Triton has it. Its operator may have changed the largest batch."""

    def __init__(self, config: Any) -> None:
        self.name: str = config.name
        self._config = config
        self._rows = max(config.max_batch_size, 1)

    def requests(self, batches: Sequence[Array]) -> list[list[InferInput]]:
        """One batch for each input, in as many requests as Triton needs."""
        columns = [self._tensors(*each) for each in zip(self._config.input, batches, strict=True)]
        return [list(request) for request in zip(*columns, strict=True)]

    def outputs(self, result: Any) -> list[Array]:
        """Read-only."""
        arrays = [(output, result.as_numpy(output.name)) for output in self._config.output]
        return [array[:, 0] if output.HasField("reshape") else array for output, array in arrays]

    def _tensors(self, wanted: Any, batch: Array) -> list[InferInput]:
        kind = model_config_pb2.DataType.Name(wanted.data_type).removeprefix("TYPE_")
        batch = np.asarray(batch, triton_to_np_dtype(kind))
        batch = batch[:, None] if wanted.HasField("reshape") else batch
        row = tuple(wanted.dims if self._config.max_batch_size else wanted.dims[1:])
        given = batch.shape[1:]
        if len(row) != len(given) or any(a not in (b, -1) for a, b in zip(row, given, strict=True)):
            raise ValueError(f"{self.name} takes rows shaped {row}, not {given}.")
        parts = (batch[start : start + self._rows] for start in range(0, len(batch), self._rows))
        return [InferInput(wanted.name, part.shape, kind).set_data_from_numpy(part) for part in parts]


class Connection:
    def __init__(self, address: str) -> None:
        if not isinstance(address, str) or not _ADDRESS.fullmatch(address):
            raise checks.invalid("Triton's address must be HOST:PORT, with its gRPC port.")
        self.address = address
        environment = Environment.read()
        self._timeout = environment.triton_timeout
        self._client = InferenceServerClient(
            f"dns:///{address}", channel_args=list(_CHANNEL.items()), **_tls(environment)
        )
        self._complained = -math.inf

    def find(self, model: Model) -> Served | None:
        """None if Triton answers, but has no such model loaded."""
        try:
            if not self._holds(model.name, self._timeout):
                return None
            config = self._client.get_model_config(model.name, VERSION, client_timeout=self._timeout).config
        except InferenceServerException as error:
            raise Outage(f"Triton does not answer at {self.address}: {error.message()}") from None
        return Served(config) if config.input[0].name == model.input else None

    def ready(self, names: Iterable[str]) -> bool:
        """Only these models count: another team's broken one makes Triton call itself unready."""
        deadline = time.monotonic() + _READY_TIMEOUT
        try:
            return bool(self._client.is_server_live(client_timeout=_READY_TIMEOUT)) and all(
                self._holds(name, deadline - time.monotonic()) for name in names
            )
        except InferenceServerException, ValueError:  # The latter is for a channel that was just closed.
            return False

    def infer(self, model: Served, batches: Sequence[Array]) -> list[list[Array]]:
        """The outputs of each request that the batches needed. All are in flight together."""
        first, *others = model.requests(batches)
        try:
            started = [self._start(model, inputs) for inputs in others]
            results = [self._client.infer(model.name, first, VERSION, client_timeout=self._timeout)]
            results += [future.result() for future in started]
        except InferenceServerException as error:
            if time.monotonic() > self._complained + _COMPLAIN_EVERY:
                self._complained = time.monotonic()
                log.warning("Triton at %s did not run %s: %s", self.address, model.name, error)
            raise Outage("Triton is unavailable; the engine's log has the details. Try again.") from None
        return [model.outputs(result) for result in results]

    def close(self) -> None:
        self._client.close()

    def _start(self, model: Served, inputs: list[InferInput]) -> Future[Any]:
        future: Future[Any] = Future()

        def finish(result: Any, error: Exception | None) -> None:
            if error:
                future.set_exception(error)
            else:
                future.set_result(result)

        self._client.async_infer(model.name, inputs, finish, VERSION, client_timeout=self._timeout)
        return future

    def _holds(self, name: str, timeout: float) -> bool:
        try:
            return bool(self._client.is_model_ready(name, VERSION, client_timeout=timeout))
        except InferenceServerException as error:
            if error.status() == "StatusCode.NOT_FOUND":
                return False
            raise


def _tls(environment: Environment) -> dict[str, Any]:
    trusted, chain, key = environment.triton_tls_ca, environment.triton_tls_cert, environment.triton_tls_key
    if (chain or key) and not (chain and key and trusted):
        message = "FACEWIRE_TRITON_TLS_CERT and _KEY go together, and need FACEWIRE_TRITON_TLS_CA."
        raise checks.invalid(message)
    roots = None if trusted == "system" else trusted
    for file in filter(None, (Path(roots) if roots else None, chain, key)):
        if not (file.is_file() and os.access(file, os.R_OK)):
            raise checks.invalid(f"The file {file}, for TLS to Triton, cannot be read.")
    return {"ssl": bool(trusted), "root_certificates": roots, "certificate_chain": chain, "private_key": key}
