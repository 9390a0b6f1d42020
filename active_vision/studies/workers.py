"""Where a sweep's tasks run: in processes on this machine, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, wait
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

from active_vision.errors import InputError, RunError
from active_vision.exploration.policies import is_users_file
from active_vision.exploration.threads import one_blas_thread
from active_vision.studies.parcel import Parcel

# Each worker has a core to itself, so its libraries must not start threads for the others.
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_TASKS_IN_A_LIFE = 100  # so that memory which a library never gives back cannot pile up
_PATIENCE = 20  # seconds that a cluster may be without its scheduler or its workers
_PYBULLET = threading.Lock()


class ClusterLostError(RunError):
    """No source can be finished, so the sweep stops."""


class LocalWorkers:
    """Processes of this machine. Calls block, and up to `count` threads may make them at once.

    Each process has an executor to itself, so that a crash costs no other task.
    """

    def __init__(self, jobs: int | None = None) -> None:
        from joblib import cpu_count

        self.count = jobs or cpu_count()
        self._executors: list[Any] = []
        self._idle: list[tuple[Any, int]] = []  # each with the number of tasks that it has done
        self._lock, self._closed = threading.Lock(), False

    def call[Result](self, task: Callable[..., Result], *arguments: Any) -> Result:
        from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

        for _ in range(2):
            with self._lock:
                if self._closed:
                    raise CancelledError
                if not self._idle:
                    serve = partial(_serve, os.getpid())
                    self._executors.append(
                        ProcessPoolExecutor(1, initializer=serve, env=_ONE_THREAD)
                    )
                    self._idle.append((self._executors[-1], 0))
                executor, done = self._idle.pop()
                future: Future[Result] = Future()
                try:
                    future = executor.submit(task, *arguments)
                except BrokenProcessPool as error:  # it died while it was idle
                    future.set_exception(error)
            crashed = isinstance(future.exception(), BrokenProcessPool)
            if crashed or done + 1 == _TASKS_IN_A_LIFE:
                executor.shutdown(kill_workers=True)  # before its successor takes memory
            else:
                self._idle.append((executor, done + 1))
            if not crashed:
                return future.result()
        raise RunError("Its worker process died, perhaps for want of memory.")

    def call_on_source[Result](
        self, task: Callable[..., Result], source: str, *arguments: Any
    ) -> Result:
        return self.call(task, source, *arguments)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for executor in self._executors:
            executor.shutdown(kill_workers=True)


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
            import cloudpickle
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
        # A policy from a module that is not installed must take its code with it.
        self._own_modules = {
            module
            for name, module in list(sys.modules.items())
            if type(module) is ModuleType
            and module.__name__ == name
            and is_users_file(getattr(module, "__file__", None) or "")
        }
        for module in self._own_modules:
            cloudpickle.register_pickle_by_value(module)

    def call[Result](self, task: Callable[..., Result], *arguments: Any) -> Result:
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

    def call_on_source[Result](
        self, task: Callable[..., Result], source: str, *arguments: Any
    ) -> Result:
        result: Result = self.call(Parcel.pack(source).run, task, *arguments)
        return result

    def close(self) -> None:
        import cloudpickle

        for module in self._own_modules:
            with suppress(ValueError):  # if another sweep has done so
                cloudpickle.unregister_pickle_by_value(module)
        closing = threading.Thread(target=self._client.close, daemon=True)
        closing.start()
        closing.join(5)  # it would wait long for a scheduler that has gone

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.sync(self._client.scheduler.ncores, callback_timeout=3))
        except AttributeError, OSError, RuntimeError, CancelledError:  # no scheduler to ask
            return False


type Workers = LocalWorkers | DaskWorkers


def _run_alone[Result](task: Callable[..., Result], *arguments: Any) -> Result:
    """PyBullet holds the GIL, so a worker's threads would gain nothing by overlapping."""
    with _PYBULLET, one_blas_thread():
        return task(*arguments)
