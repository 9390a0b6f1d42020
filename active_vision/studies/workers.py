"""Where a sweep's tasks run: in processes on this machine, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, wait
from functools import partial
from typing import Any, TypeVar

from active_vision.errors import InputError, RunError
from active_vision.exploration.threads import one_blas_thread
from active_vision.studies.parcel import Parcel

Result = TypeVar("Result")

# Each worker has a core to itself, so its libraries must not start threads for the others.
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_TASKS_IN_A_LIFE = 24  # PyBullet gives some memory back only when its process ends
_PATIENCE = 20  # seconds that a cluster may be without its scheduler or its workers
_PYBULLET = threading.Lock()


class ClusterLostError(RunError):
    """No source can be finished, so the sweep stops."""


class LocalWorkers:
    """A pool of processes. Calls block, and up to `count` threads may make them at once."""

    def __init__(self, jobs: int | None = None) -> None:
        from joblib import cpu_count

        self.count = jobs or cpu_count()
        self._pools: list[Any] = []
        self._lock, self._closed = threading.Lock(), False
        self._pool, self._tasks = self._new_pool(self.count), 0

    def call(self, task: Callable[..., Result], *arguments: Any) -> Result:
        from joblib.externals.loky import BrokenProcessPool

        for alone in (False, True):  # a crash breaks the pool, so each task then tries in its own
            try:
                return self._submit(partial(task, *arguments), alone).result()
            except BrokenProcessPool:
                continue
        raise RunError("Its worker process died, perhaps for want of memory.")

    def call_on_source(self, task: Callable[..., Result], source: str, *arguments: Any) -> Result:
        return self.call(task, source, *arguments)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for pool in self._pools:
            pool.shutdown(kill_workers=True)

    def _submit(self, task: Callable[[], Result], alone: bool) -> Future[Result]:
        with self._lock:
            if self._closed:
                raise CancelledError
            if alone or self._tasks == _TASKS_IN_A_LIFE * self.count:
                self._pool, self._tasks = self._new_pool(self.count), 0
            self._tasks += 1
            return (self._new_pool(1) if alone else self._pool).submit(task)

    def _new_pool(self, count: int) -> Executor:
        """Its workers end when they have had no work for a second."""
        from joblib.externals.loky import ProcessPoolExecutor

        self._pools.append(
            ProcessPoolExecutor(
                count, timeout=1, initializer=partial(_serve, os.getpid()), env=_ONE_THREAD
            )
        )
        pool: Executor = self._pools[-1]
        return pool


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a launcher may stand between us and the parent
        threading.Thread(target=watch, daemon=True).start()


class DaskWorkers:
    """The same on a cluster. Each task carries its files, so the workers need no shared disk."""

    def __init__(self, address: str, jobs: int | None = None) -> None:
        try:
            from distributed import Client
            from distributed.comm import get_address_host
        except ImportError as error:
            raise InputError('--scheduler needs Dask: pip install ".[dask]" in a clone.') from error
        try:
            get_address_host(address)  # a client made with a malformed one hangs on exit
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}. Check it.") from error
        try:
            self._client.wait_for_workers(1, timeout=60)
        except TimeoutError as error:
            self._client.close()
            raise InputError(f"The scheduler at {address} has no workers. Start some.") from error
        self.count = jobs or len(self._client.nthreads())
        self._executor: Executor = self._client.get_executor(pure=False)

    def call(self, task: Callable[..., Result], *arguments: Any) -> Result:
        from distributed import KilledWorker

        lost = ClusterLostError("The cluster has lost its scheduler, or all its workers.")
        if self._client.status != "running":
            raise lost
        # In a closure, so that Dask does not search the arguments for tasks of its own.
        future: Future[Result] = self._executor.submit(lambda: _run_alone(task, *arguments))
        alive = time.monotonic()
        while not wait([future], timeout=1).done:
            if self._has_workers():
                alive = time.monotonic()
            elif time.monotonic() - alive > _PATIENCE:
                raise lost
        try:
            return future.result()
        except KilledWorker as error:
            raise RunError("Every worker that took it died.") from error
        except CancelledError as error:
            raise lost from error

    def call_on_source(self, task: Callable[..., Result], source: str, *arguments: Any) -> Result:
        result: Result = self.call(Parcel.pack(source).run, task, *arguments)
        return result

    def close(self) -> None:
        closing = threading.Thread(target=self._client.close, daemon=True)
        closing.start()
        closing.join(5)  # it would wait long for a scheduler that has gone

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.sync(self._client.scheduler.ncores, callback_timeout=3))
        except (AttributeError, OSError, RuntimeError, CancelledError):  # no scheduler to ask
            return False


Workers = LocalWorkers | DaskWorkers


def _run_alone(task: Callable[..., Result], *arguments: Any) -> Result:
    """PyBullet holds the GIL, so a worker's threads would gain nothing by overlapping."""
    with _PYBULLET, one_blas_thread():
        return task(*arguments)
