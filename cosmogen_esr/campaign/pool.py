"""The workers: every MPI rank under `mpirun`, and otherwise every local core."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar, cast

import numba
from threadpoolctl import threadpool_limits

from cosmogen_esr.errors import InputError

Key = TypeVar("Key")
Result = TypeVar("Result")


class Pool:
    """Hands each job to the next free worker, so a slow job holds up no other."""

    def __init__(self, workers: list[Executor]) -> None:
        """Take each executor once for each job that it can run at a time."""
        self._workers = workers

    def __len__(self) -> int:
        return len(self._workers)

    def run(self, jobs: Iterable[tuple[Key, Callable[[], Result]]]) -> Iterator[tuple[Key, Result]]:
        """Yield each job's key and result, as they finish.

        If one raises, no more are started, and the error waits until the others are yielded.
        """
        idle, waiting = list(self._workers), iter(jobs)
        running: dict[Future[Result], tuple[Key, Executor]] = {}
        finished: list[tuple[Key, Result]] = []
        errors: list[BaseException] = []
        while True:
            while idle and not errors and (job := next(waiting, None)):
                worker = idle.pop()
                running[worker.submit(job[1])] = job[0], worker
            yield from finished  # only now, so that the workers are busy while these are stored
            if not running:
                break
            finished = []
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key, worker = running.pop(future)
                idle.append(worker)
                if error := future.exception():
                    errors.append(error)
                else:
                    finished.append((key, future.result()))
        if errors:
            raise errors[0]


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

    with threadpool_limits(1), MPICommExecutor() as ranks, ThreadPoolExecutor(1) as own_core:
        try:
            others = [cast(Executor, ranks)] * (MPI.COMM_WORLD.size - 1)
            yield None if ranks is None else Pool([own_core, *others])
        except KeyboardInterrupt:
            MPI.COMM_WORLD.Abort(1)  # the others were interrupted too, and may never answer


def _check_mpi(launched: int | None) -> None:
    cure = (
        "Use the mpirun of the MPI that mpi4py loads: install `cosmogen-esr[mpich]` and use the "
        "mpirun beside cosmogen-esr or, on a cluster, load its MPI and uninstall the mpich package."
    )
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError):
        raise InputError(f"mpi4py finds no MPI library. {cure}") from None
    if MPI.COMM_WORLD.size != launched:
        raise InputError(
            f"mpirun started {launched} processes, but mpi4py ({MPI.get_vendor()[0]}) sees "
            f"{MPI.COMM_WORLD.size}: they belong to different MPIs. {cure}"
        )
