"""BLAS on one thread, called for several blocks side by side. It is reached through Python, so not from the board."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from minigat.jit.blocks import MOST_BLOCKS
from minigat.jit.threads import team


def run_blocks(work: Callable[[int], object], blocks: int) -> None:
    """Call the Python function work(0) … work(blocks − 1), on this thread and the pool's, and wait for all."""
    waiting = list(reversed(range(blocks)))

    def drain() -> None:
        while True:
            try:
                block = waiting.pop()
            except IndexError:
                return
            work(block)

    helpers = [_pool().submit(drain) for _ in range(min(team.size, blocks) - 1)]
    try:
        drain()
    finally:
        waiting.clear()
        for helper in helpers:
            if not helper.cancel():  # one that has not woken yet is not worth waiting for
                helper.result()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MOST_BLOCKS, thread_name_prefix="minigat-blas")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


class _OneBlasThread:
    """Holds BLAS to one thread, whose own pool would fight ours and change the bits. Cheap to enter again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._blas: Any = None
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._blas = self._blas or ThreadpoolController().select(user_api="blas")
                self._limit = self._blas.limit(limits=1)
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()
