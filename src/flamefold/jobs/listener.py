"""Hearing the warnings that a job's tasks raise on Dask workers."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import distributed


class Listener(distributed.WorkerPlugin):  # type: ignore[misc]
    """Records for the whole process, since `catch_warnings` cannot tell its threads apart."""

    name = "flamefold-warnings"

    @staticmethod
    @contextmanager
    def on(client: Any) -> Iterator[None]:
        client.register_plugin(Listener())
        try:
            yield
        finally:
            with suppress(ValueError, OSError):  # Another job removed it, or the cluster is gone.
                client.unregister_worker_plugin(Listener.name)

    def setup(self, worker: Any) -> None:
        self._stack = ExitStack()
        self._heard = self._stack.enter_context(warnings.catch_warnings(record=True))
        warnings.simplefilter("always", UserWarning)

    def teardown(self, worker: Any) -> None:
        self._stack.close()

    @staticmethod
    def report(dask_worker: Any) -> list[str]:
        """The messages since the last report."""
        heard = getattr(dask_worker.plugins.get(Listener.name), "_heard", [])
        latest = [heard.pop() for _ in range(len(heard))]
        return [str(warning.message) for warning in latest if warning.category is UserWarning]
