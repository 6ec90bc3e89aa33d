"""Threads for work that releases the interpreter lock, and processes for work that holds it."""

import math
import os
import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_SECONDS_BETWEEN_CHECKS, _SECONDS_TO_UNWIND = 0.2, 2


def usable_cores() -> int:
    """The cores this process may use, within a container's quota and beside torchrun's other processes."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return max(cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0) -> Iterator[Result]:
    """Like `map`, on threads, reading only a few items ahead so that memory stays flat."""
    threads = threads or usable_cores()
    pending: deque[futures.Future[Result]] = deque()
    pool = futures.ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def prompt_map(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Like `ordered_map`, for items that are slow to come: a result never waits for the next item.

    Another thread takes the items, each only once a worker is free for it.
    """
    submitted: queue.SimpleQueue[futures.Future[Result] | None] = queue.SimpleQueue()
    free_workers, pool = threading.Semaphore(threads - 1), futures.ThreadPoolExecutor(threads)

    def feed() -> None:
        try:
            for item in items:
                submitted.put(pool.submit(work, item))
                free_workers.acquire()
        except BaseException as error:  # It is raised in its turn, after the results of earlier items.
            failed: futures.Future[Result] = futures.Future()
            failed.set_exception(error)
            submitted.put(failed)
        submitted.put(None)

    threading.Thread(target=feed, daemon=True).start()
    try:
        while future := submitted.get():
            yield future.result()
            free_workers.release()
    finally:
        pool.shutdown(cancel_futures=True)
        free_workers.release()  # The feeder then finds the pool shut, and ends.


def process_map(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`, on a process for each core. `work` and the items must be picklable."""
    if (count := min(usable_cores(), len(items))) < 2:
        yield from map(work, items)
        return
    import multiprocessing

    with futures.ProcessPoolExecutor(count, initializer=_start_worker) as pool:
        try:
            yield from pool.map(partial(_until_terminated, work), items)
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def die_with_parent(_worker_number: int = 0) -> None:
    """Call this in a worker process: it is terminated once its parent has gone, even if that was killed outright.

    It fits a data loader's `worker_init_fn`.
    """
    import multiprocessing

    def watch(parent: multiprocessing.process.BaseProcess) -> None:
        # Forked siblings hold the parent's sentinel open, so being adopted by another process counts too.
        while parent.is_alive() and os.getppid() == first_parent:
            time.sleep(_SECONDS_BETWEEN_CHECKS)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_SECONDS_TO_UNWIND)
        os._exit(1)

    first_parent = os.getppid()
    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()


def _start_worker() -> None:
    # Ctrl-C reaches every process. Only the parent acts on it, and stops the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with_parent()


def _until_terminated(work: Callable[[Item], Result], item: Item) -> Result:
    """Unwinds on SIGTERM, so that partial outputs go, but then ends rather than take the next item."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return work(item)
    except KeyboardInterrupt:
        os._exit(1)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
