"""Run a stream of tasks on one thread a core, and give their results in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

T = TypeVar("T")

_MOST_THREADS = 6


def in_order(tasks: Iterator[Callable[[], T]]) -> Iterator[T]:
    """Each task's result. An error, of a task or of ``tasks``, is raised in its turn.

    The caller's thread works too, and each thread runs the task that it fetched. A thread that
    only fetched and waited would take turns on a core with the others, which costs a quarter more.
    """
    threads = min(pl.thread_pool_size(), _MOST_THREADS)
    results: deque[Future[T]] = deque()
    fetching, room = threading.Lock(), threading.Semaphore(2 * threads)

    def step() -> bool:
        if not room.acquire(blocking=False):
            return False
        result: Future[T] = Future()
        try:
            with fetching:
                results.append(result)
                task = next(tasks, None)
            if task is None:
                result.cancel()  # marks the end
            else:
                result.set_result(task())
        except BaseException as error:  # Polars's panics too
            result.set_exception(error)
        return True

    def help_out() -> None:
        while step():
            pass

    with ThreadPoolExecutor(max(threads - 1, 1)) as pool:
        try:
            for _ in range(threads - 1):
                pool.submit(help_out)
            while True:
                while not (results and results[0].done()) and step():
                    pass
                yield results.popleft().result()
                room.release()
                if threads > 1:
                    pool.submit(help_out)
        except CancelledError:
            return
        finally:
            while room.acquire(blocking=False):
                pass
