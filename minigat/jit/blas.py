"""BLAS on one thread, called for several blocks side by side. It is reached through Python, so not from the board."""

import concurrent.futures
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from minigat.jit.settings import Setting
from minigat.jit.team import MOST_BLOCKS, team


def run_blocks(work: Callable[[int], object], blocks: int) -> None:
    """Call the Python function work(0) … work(blocks − 1), on this thread and the pool's, and wait for all."""
    waiting = iter(range(blocks))  # each block is handed out once, to whichever thread asks first
    helpers: list[concurrent.futures.Future[None]] = []

    def drain() -> None:
        # Some BLAS libraries, such as Apple's, report a division by zero in products that are right.
        with np.errstate(all="ignore"):
            for block in waiting:
                work(block)

    if blocks == 1 and one_blas_thread.entered:
        return drain()
    with _blas_threads.held_at(1):
        try:
            with suppress(RuntimeError):  # once the main thread has ended, pools take no work and this thread does all
                helpers += (_pool().submit(drain) for _ in range(min(team.size, blocks) - 1))
            drain()
        finally:
            list(waiting)  # after an error, no further block is begun
            for helper in helpers:
                if not helper.cancel():  # one that has not woken yet is not worth waiting for
                    helper.result()


@cache
def _pool() -> concurrent.futures.Executor:
    return concurrent.futures.ThreadPoolExecutor(MOST_BLOCKS, thread_name_prefix="minigat-blas")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


_usual_counts: dict[Any, int] = {}  # of the libraries that are being held


def _limit(count: int | None) -> None:
    for library in _libraries():
        if count and library not in _usual_counts:
            _usual_counts[library] = library.num_threads
            library.set_num_threads(count)
        elif not count and library in _usual_counts:
            library.set_num_threads(_usual_counts[library])
            del _usual_counts[library]
        if hasattr(library, "clear_controlling_thread"):  # or threadpoolctl 3.8 lets no other thread put it back
            library.clear_controlling_thread()


_blas_threads = Setting(_limit)


class _OneBlasThread(threading.local):
    """Holds BLAS to one thread, whose own pool would fight ours and change the bits."""

    def __init__(self) -> None:
        self._blocks: list[Any] = []

    @property
    def entered(self) -> bool:
        return bool(self._blocks)

    def __enter__(self) -> None:
        block = _blas_threads.held_at(1)
        block.__enter__()
        self._blocks.append(block)

    def __exit__(self, *error: object) -> None:
        self._blocks.pop().__exit__(None, None, None)


one_blas_thread = _OneBlasThread()
