"""The workers: every MPI rank under `mpirun`, and otherwise every local core."""

import atexit
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Generic, TypeVar, cast

import mpi4py
import numba
from threadpoolctl import threadpool_limits

from cosmogen_esr.errors import InputError
from cosmogen_esr.processes import stop_children

Key = TypeVar("Key")
Result = TypeVar("Result")
_LAST_WORDS = 1  # seconds; on an abort, MPICH's launcher drops the output that it has not yet read


class _Dispatch(Generic[Key, Result]):
    """Jobs that wait for a worker. The thread that sees one finish starts the next at once."""

    def __init__(self, workers: list[Executor]) -> None:
        self._idle, self._lock = list(workers), threading.Lock()
        self._waiting: deque[tuple[Key, Callable[[], Result]]] = deque()
        self.is_stopped = False
        self.ended: SimpleQueue[tuple[Key, Future[Result] | None]] = SimpleQueue()
        """Gets every job that was added, with `None` if it was never started."""

    def add(self, key: Key, job: Callable[[], Result]) -> None:
        self._waiting.append((key, job))
        self._start_next()

    def _start_next(self) -> None:
        with self._lock:
            while self.is_stopped and self._waiting:
                self.ended.put((self._waiting.popleft()[0], None))
            if not (self._idle and self._waiting):
                return
            worker, (key, job) = self._idle.pop(), self._waiting.popleft()
        try:
            future = worker.submit(job)
        except RuntimeError as error:  # a broken executor; a callback's error would be lost
            future = Future()
            future.set_exception(error)
        future.add_done_callback(partial(self._end, key, worker))

    def _end(self, key: Key, worker: Executor, future: Future[Result]) -> None:
        with self._lock:
            self.is_stopped |= future.exception() is not None
            self._idle.append(worker)
        self._start_next()
        self.ended.put((key, future))


class Pool:
    """Hands each job to the next free worker, so a slow job holds up no other."""

    def __init__(self, workers: list[Executor]) -> None:
        """Take each executor once for each job that it can run at a time."""
        self._workers = workers

    def __len__(self) -> int:
        return len(self._workers)

    def run(self, jobs: Iterable[tuple[Key, Callable[[], Result]]]) -> Iterator[tuple[Key, Result]]:
        """Yield each job's key and result, as they finish.

        One job for each worker is made ahead, so that none idles while the caller is busy.
        If one raises, no more are started, and the error waits until the others are yielded.
        """
        dispatch, unmade = _Dispatch[Key, Result](self._workers), iter(jobs)
        errors: list[BaseException] = []
        owed = 0
        try:
            while True:
                while owed < 2 * len(self) and not errors and (job := next(unmade, None)):
                    dispatch.add(*job)
                    owed += 1
                if not owed:
                    break
                key, future = dispatch.ended.get()
                owed -= 1
                if future and (error := future.exception()):
                    errors.append(error)
                elif future:
                    yield key, future.result()
        finally:
            dispatch.is_stopped = True
        if errors:
            raise errors[0]

    def in_order(self, jobs: Iterable[Callable[[], Result]]) -> list[Result]:
        results = dict(self.run(enumerate(jobs)))
        return [results[index] for index in range(len(results))]


def local_cores() -> int:
    return int(numba.config.NUMBA_DEFAULT_NUM_THREADS)


@contextmanager
def local_pool(cores: int | None = None) -> Iterator[Pool]:
    """Use threads: the kernels release the interpreter's lock, and CLASS is a child process."""
    cores = cores or local_cores()
    executor = ThreadPoolExecutor(cores)
    try:
        with threadpool_limits(1):
            yield Pool([executor] * cores)
    except KeyboardInterrupt:
        stop_children()
        raise
    finally:
        executor.shutdown(wait=False)  # Ctrl-C must not wait for a long job


def _launched_processes() -> int | None:
    """Return how many copies of this program a launcher says that it started."""
    for name in ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE"):  # MPICH and Intel MPI; Open MPI
        if name in os.environ:
            return int(os.environ[name])
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", "1"))
    is_shell = "SLURM_PTY_PORT" in os.environ
    return tasks if tasks > 1 and not is_shell else None


@contextmanager
def open_pool() -> Iterator[Pool | None]:
    """Yield the pool on the first rank. The others work until it closes, and then get `None`."""
    launched = _launched_processes()
    if launched in (None, 1):
        with local_pool(launched) as pool:
            yield pool
        return
    _check_mpi(launched)
    from mpi4py import MPI
    from mpi4py.futures import MPICommExecutor
    from mpi4py.run import set_abort_status

    with threadpool_limits(1), ExitStack() as stack:
        try:
            ranks = stack.enter_context(MPICommExecutor())  # the others do all their work in here
        except BaseException:
            set_abort_status(1)  # or this rank's exit would wait for those that wait for it
            atexit.register(time.sleep, _LAST_WORDS)
            raise
        if ranks is None:
            yield None
            return
        own_core = stack.enter_context(ThreadPoolExecutor(1))
        try:
            yield Pool([own_core, *[cast(Executor, ranks)] * (MPI.COMM_WORLD.size - 1)])
        except KeyboardInterrupt:
            time.sleep(_LAST_WORDS)
            MPI.COMM_WORLD.Abort(1)  # the others were interrupted too, and may never answer


def _check_mpi(launched: int | None) -> None:
    cure = (
        "Use the mpirun of the MPI that mpi4py loads: install `cosmogen-esr[mpich]` and use the "
        "mpirun beside cosmogen-esr or, on a cluster, load its MPI and uninstall the mpich package."
    )
    # An exception would end only the thread that sends the jobs, and the run would wait for ever.
    mpi4py.rc(errors="fatal")
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError):
        raise InputError(f"mpi4py finds no MPI library. {cure}") from None
    if MPI.COMM_WORLD.size != launched:
        raise InputError(
            f"mpirun started {launched} processes, but mpi4py ({MPI.get_vendor()[0]}) sees "
            f"{MPI.COMM_WORLD.size}: they belong to different MPIs. {cure}"
        )
