"""Reaching or starting a Dask cluster, and putting a job's data on it."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from flamefold import io
from flamefold._core import settings
from flamefold._core.options import whole
from flamefold.jobs.data import Data

WORKER_BYTES = 10**9  # beside its share of --memory: a worker's libraries, and one tree of points
SMALLEST_PART, LARGEST_PART = 2**20, 2**29  # bytes
DECODED_BYTES = 2**27  # A task keeps so much of a compressed input in memory, and maps the rest.
PARTS_IN_MEMORY = 24  # A thread's share of its worker's memory holds this many.


@contextmanager
def connected(
    scheduler: Any, scheduler_file: Any, workers: int | None, memory: int, scratch: Path
) -> Iterator[Any]:
    """The client that runs all lazy arrays meanwhile. `scheduler` is an address or a client."""
    if sum(way is not None for way in (scheduler, scheduler_file, workers)) > 1:
        raise ValueError("give only one of --scheduler, --scheduler-file and --workers")
    if find_spec("distributed") is None:
        raise ValueError("a cluster needs Dask; install flamefold with the extra dask")
    import dask
    import distributed

    from flamefold.jobs.cards import share_out_cards
    from flamefold.jobs.listener import Listener

    with ExitStack() as stack:
        if workers is not None:
            count = whole(1)("--workers", workers)
            stack.enter_context(dask.config.set({"temporary-directory": str(scratch.absolute())}))
            local = distributed.LocalCluster(
                n_workers=count,
                threads_per_worker=max(settings.threads() // count, 1),
                memory_limit=memory // count + WORKER_BYTES,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            scheduler = stack.enter_context(local)
        if scheduler_file is not None:
            Path(scheduler_file).stat()  # Dask would wait for it for ever.
        client = scheduler
        if not isinstance(client, distributed.Client):
            file = None if scheduler_file is None else str(scheduler_file)
            client = stack.enter_context(distributed.Client(scheduler, scheduler_file=file))
        # What a step has fitted may be large, and still belongs in the graph: unlike scattered
        # data, it then survives the loss of a worker.
        any_size = {"distributed.admin.large-graph-warning-threshold": "1PB"}
        stack.enter_context(dask.config.set(any_size, scheduler=client.get))
        stack.enter_context(client.as_current())
        client.wait_for_workers(1)
        if workers is not None:
            share_out_cards(client)
        stack.enter_context(Listener.on(client))
        try:
            yield client
        except distributed.KilledWorker:
            raise OSError("workers keep dying at one task; give each of them more memory") from None


def _reads_in_parts(table: io.Table) -> bool:
    """Whether any run of rows is cheap to read, which text and zipped arrays are not."""
    decoded = any(origin.decoded for origin in table._origins)
    return not (decoded or any(file.suffix.lower() == ".npz" for file in table.files))


def _resources(dask_worker: Any) -> tuple[int, int | None]:
    return dask_worker.state.nthreads, dask_worker.memory_manager.memory_limit


def distribute(client: Any, table: io.Table, is_as_read: bool, work: Path) -> Data:
    """Cut the data into parts that suit the workers. `work` is a folder that they share."""
    from flamefold.jobs.cluster_data import ClusterData

    if not all(client.run(work.absolute().is_dir).values()):
        raise ValueError(
            f"{work.parent}: is not seen by every worker; choose a shared folder as -o"
        )
    shared = table
    if not (is_as_read and _reads_in_parts(table)):
        io.write(table, work / "input.parquet")
        shared = io.read(work / "input.parquet", scratch=work)
    workers = client.run(_resources).values()
    size = 8 * len(table.names) * len(table)
    threads = sum(threads for threads, _ in workers)
    rooms = [limit // threads // PARTS_IN_MEMORY for threads, limit in workers if limit]
    rounds = math.ceil(size / min([LARGEST_PART, *rooms]) / threads)  # the same for every thread
    parts = min(rounds * threads, math.ceil(size / SMALLEST_PART), len(table))
    return ClusterData(table, shared, parts, len(workers))
