"""Workers on a Ray cluster. Ray schedules the tasks, and runs again those whose worker died."""

import logging
import os
import socket
import tempfile
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from oddframe.errors import OddframeError
from oddframe.extras import require
from oddframe.progress import Progress
from oddframe.workers import Advance, Result, Task, Work

_KNOCK_S = 10.0
_LONGEST_TEMPORARY = 24  # bytes. A socket's path may have 103, and up to 77 come after this.
_GPU_SHARE = 0.25  # Without one, Ray hides the card from a task.
_QUEUED = 4  # tasks for each core; the rest wait here, as there may be 100,000
_SENT_EVERY = 300.0  # of work. A task that is run again must send the same batches, so no clock.

_received: dict[str, Any] = {}  # in a worker: the latest run's work, with its networks open


@dataclass(frozen=True)
class RayWorkers:
    count: int
    gpu: bool = False

    def run(
        self, work: Work[Task, Result], tasks: Sequence[Task], advance: Advance
    ) -> Generator[Result, None, None]:
        import ray

        remote: Any = ray.remote(num_cpus=1, num_gpus=_GPU_SHARE * self.gpu, max_calls=0)(_do)
        # In a list, it is fetched only by a worker that does not have it yet.
        shared = uuid.uuid4().hex, [ray.put(work)]
        waiting, running = deque(tasks), list[Any]()
        try:
            while waiting or running:
                while waiting and len(running) < _QUEUED * self.count:
                    running.append(remote.remote(*shared, waiting.popleft()))
                ready: list[Any] = ray.wait(running)[0]
                for stream in ready:
                    if (batch := next(stream, None)) is None:
                        running.remove(stream)
                        continue
                    results, amount = ray.get(batch)
                    yield from results
                    advance(amount)
        except ray.exceptions.RayError as error:
            cause = str(getattr(error, "cause", None) or error).strip().split("\n")[0]
            raise OddframeError(
                f"The cluster failed ({cause}); check that every node has this oddframe, and "
                "run the command again to go on from here."
            ) from error
        finally:
            for stream in running:
                ray.cancel(stream)


def _do(run: str, shared: list[Any], task: object) -> Iterator[tuple[list[Any], float]]:
    """Results in batches, each with how much work it was."""
    import ray

    if run not in _received:
        _received.clear()
        _received[run] = ray.get(shared[0])
    results: list[Any] = []
    amounts: list[float] = []
    for result in _received[run](task, amounts.append):
        results.append(result)
        amounts[:] = [sum(amounts)]
        if amounts[0] >= _SENT_EVERY:
            yield results, amounts.pop()
            results = []
    yield results, sum(amounts)


@contextmanager
def cluster(
    address: str | None, progress: Progress, gpu: bool = False
) -> Iterator[RayWorkers | None]:
    """None without an address. A program that is connected to Ray already stays so."""
    if address is None:
        yield None
        return
    require("cluster", "ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    with ExitStack() as leaving:
        if not ray.is_initialized():
            progress.start("Starting Ray" if address == "local" else "Connecting to Ray", None)
            _connect(address, leaving)
        resources = ray.cluster_resources()
        # A cluster that scales itself may have no workers until it is given work.
        yield RayWorkers(max(1, int(resources.get("CPU", 0))), gpu and "GPU" in resources)


def _connect(address: str, leaving: ExitStack) -> None:
    import ray

    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == "local":
            leaving.enter_context(kept_to_this_machine())
            logs = tempfile.TemporaryDirectory(
                prefix="ray", dir=_short_temporary_folder(), ignore_cleanup_errors=True
            )
            quiet |= {"include_dashboard": False, "_temp_dir": leaving.enter_context(logs)}
        else:
            _knock(address)
        leaving.callback(ray.shutdown)
        ray.init(address, **quiet)
    except (OSError, ValueError, RuntimeError) as error:
        raise OddframeError(
            f"Cannot use Ray at {address} ({str(error).strip().splitlines()[0]}); give the "
            "HOST:PORT that `ray start --head` printed, or --ray local."
        ) from error


def _short_temporary_folder() -> str:
    """Ray puts its sockets there. macOS's own TMPDIR is too long for them, and Windows has none."""
    usual = tempfile.gettempdir()
    fits = len(os.fsencode(usual)) <= _LONGEST_TEMPORARY
    return usual if fits or os.name == "nt" else "/tmp"


def _knock(address: str) -> None:
    """Ray itself would try a wrong address for many minutes."""
    where = urlsplit(address if "://" in address else f"//{address}")
    if address != "auto":
        if not (where.hostname and where.port):
            raise ValueError("it is not a host and a port")
        socket.create_connection((where.hostname, where.port), _KNOCK_S).close()


@contextmanager
def kept_to_this_machine() -> Iterator[None]:
    """Ray nodes that are started within it listen on loopback alone, and ask nothing of anyone."""
    from unittest.mock import patch

    from ray._private import node, ray_constants

    settings = {"RAY_USAGE_STATS_ENABLED": "0", ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}
    with (
        patch.dict(os.environ, settings),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Without a dashboard this server only gathers usage data. It has no switch, and asks
        # three clouds' metadata services where it is even when reporting is off.
        patch.object(node.Node, "start_api_server"),
    ):
        yield
