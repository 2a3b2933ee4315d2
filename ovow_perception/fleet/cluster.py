"""Workers on an existing Ray cluster. Those that die are replaced, and their calls are made again."""

import logging
import os
import re
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ovow_bags.errors import OvowError

log = logging.getLogger(__name__)
CONNECT_S = 5
ATTEMPTS = 3
CALLS_A_WORKER = 2
"""One runs while the other travels."""
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Or else Ray swaps a loopback address for the one with which it would reach a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Something other than Ray may listen at the address.
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": str(CONNECT_S),
}


class UnfitWorker(Exception):
    """Raised by a call that another worker should make."""


@cache
def connect(address: str) -> "Cluster":
    """The connection and its workers last as long as this process."""
    if not (parts := re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})", address.strip())):
        raise OvowError(f"--ray takes the HOST:PORT of a running cluster's head, not {address!r}")
    if not find_spec("ray"):
        raise OvowError('--ray needs Ray: pip install ".[ray]" in the checkout')
    try:  # Ray itself would keep trying for minutes
        with socket.create_connection((parts[1].strip("[]"), int(parts[2])), CONNECT_S):
            pass
    except (OSError, OverflowError) as error:
        raise OvowError(f"no Ray cluster answers at {address}: {error}") from None
    os.environ.update(_SETTINGS)
    import ray

    try:
        ray.init(parts[0], logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise OvowError(
            f"cannot join {address} as one of its nodes: {_line(error.__cause__ or error)}"
        ) from None
    return Cluster(ray)


class _Worker:
    def __init__(self, folder: Path) -> None:
        with suppress(OSError):  # so that relative paths mean the same
            os.chdir(folder)

    def call(self, function: Callable[..., Any], shared: tuple[Any, ...], piece: Any) -> Any:
        return function(*shared, piece)


@dataclass(eq=False)
class _Call:
    arguments: tuple[Any, ...]
    attempts: int = 0
    done: bool = False
    result: Any = None


class Cluster:
    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self._workers: dict[Any, dict[str, float]] = {}
        """Each with the resources that it holds."""
        self._free: deque[Any] = deque()
        """A worker stands here once for each further call that it can take."""
        self._waiting: deque[_Call] = deque()
        self._running: dict[Any, tuple[Any, _Call | None]] = {}
        """By Ray's future. A worker that is still starting has no call."""

    def hire(self, gpus: bool) -> None:
        """One worker for each GPU, or else for each node: a runtime takes all the cores that it sees."""
        if self._workers:
            return
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        shares = [
            {"num_cpus": node.get("CPU", 0) // node["GPU"], "num_gpus": 1}
            for node in nodes
            for _ in range(int(node.get("GPU", 0)) * gpus)
        ] or [{"num_cpus": node["CPU"]} for node in nodes if node.get("CPU")]
        if not shares:
            raise OvowError("the Ray cluster has no node with a CPU to give")
        log.info("Waiting for the first of %d Ray workers", len(shares))
        for share in sorted(shares, key=lambda share: -share["num_cpus"]):  # a small one blocks a large node
            self._start(share)

    def map(
        self, function: Callable[..., Any], shared: tuple[Any, ...], pieces: Iterable[Any]
    ) -> Iterator[Any]:
        """`function(*shared, piece)` for each piece, in order. Only a few pieces are read ahead."""
        stored, window = self._ray.put(shared), deque[_Call]()
        for piece in pieces:
            window.append(_Call((function, stored, piece)))
            self._waiting.append(window[-1])
            self._hand_out()
            if len(window) > 2 * CALLS_A_WORKER * len(self._workers):
                yield self._result(window.popleft())
        while window:
            yield self._result(window.popleft())

    def _start(self, share: dict[str, float]) -> None:
        worker = self._ray.remote(_Worker).options(**share).remote(Path.cwd())
        self._workers[worker] = share
        self._running[worker.call.remote(bool, (), None)] = worker, None

    def _hand_out(self) -> None:
        while self._waiting and self._free:
            worker, call = self._free.popleft(), self._waiting.popleft()
            self._running[worker.call.remote(*call.arguments)] = worker, call

    def _result(self, call: _Call) -> Any:
        while not call.done:
            [future], _ = self._ray.wait(list(self._running))
            self._settle(future, *self._running.pop(future))
            self._hand_out()
        return call.result

    def _settle(self, future: Any, worker: Any, call: _Call | None) -> None:
        try:
            result = self._ray.get(future)
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None)
            if isinstance(cause, OvowError | OSError):
                raise OvowError(f"on a Ray worker: {cause}") from None
            if call and cause and not isinstance(cause, UnfitWorker):
                raise
            self._dismiss(worker, _line(cause or error), replace=bool(call and not cause))
            if call:
                call.attempts += not cause
                if call.attempts == ATTEMPTS:
                    raise OvowError(
                        f"{ATTEMPTS} Ray workers died on one piece of work: {_line(error)}"
                    ) from None
                self._waiting.appendleft(call)
            return
        if call:
            call.done, call.result = True, result
        if worker in self._workers:
            self._free.extend([worker] * (1 if call else CALLS_A_WORKER))

    def _dismiss(self, worker: Any, reason: str, replace: bool) -> None:
        if (share := self._workers.pop(worker, None)) is None:
            return
        self._free = deque(other for other in self._free if other is not worker)
        if replace:
            self._ray.kill(worker)
            self._start(share)
        if not self._workers:
            raise OvowError(f"no Ray worker is left: {reason}")
        log.warning("%s a Ray worker: %s", "Replacing" if replace else "Leaving out", reason)


def _line(error: BaseException) -> str:
    return str(error).strip().rpartition("\n")[2]  # Ray puts whole tracebacks before it
