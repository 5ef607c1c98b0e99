import multiprocessing
import sys
import time
import tracemalloc
import weakref
from itertools import pairwise

import numpy as np
import pytest

from minigat import machine
from minigat.jit import empty, memory, recycling
from minigat.jit.recycling import Recycler

MB = 1 << 20


def take(recycler, megabytes):
    size = int(megabytes * MB)
    return recycler.empty((size,), np.dtype(np.uint8), size)


def test_memory_is_reused_only_when_every_view_is_gone():
    recycler = Recycler()
    array = take(recycler, 1)
    address, view = array.ctypes.data, array.reshape(-1, 4)[10:].T.view(np.int8)
    del array
    other = take(recycler, 1)
    assert not np.shares_memory(other, view)
    del view
    assert take(recycler, 1).ctypes.data == address


def test_living_arrays_keep_their_contents_and_only_the_slack_is_held_beyond_need(monkeypatch):
    monkeypatch.setattr(recycling, "SLACK", 0)
    rng, recycler, living, most = np.random.default_rng(0), Recycler(), {}, 0
    for turn in range(600):
        mark = int(rng.integers(1, 13))
        if mark in living:
            assert (living.pop(mark) == mark).all()
        else:
            living[mark] = take(recycler, rng.choice([0.11, 0.3, 0.5, 1, 1.7]))
            living[mark][:] = mark
        if turn % 150 == 0:
            recycler.give_back()
        most = max(most, sum(array.size for array in living.values()))
        assert recycler._held <= 1.07 * most  # sizes are rounded up by a sixteenth at most


@pytest.mark.skipif(not recycling.LINUX, reason="elsewhere a region holds one array")
def test_small_arrays_share_a_large_one_s_memory_and_hand_it_back_whole():
    recycler = Recycler()
    address = take(recycler, 4).ctypes.data
    parts = [take(recycler, 1) for _ in range(4)]
    assert [part.ctypes.data - address for part in parts] == [0, MB, 2 * MB, 3 * MB]
    del parts
    assert take(recycler, 4).ctypes.data == address


def test_spare_memory_goes_back_after_a_pause(monkeypatch):
    monkeypatch.setattr(recycling, "IDLE_SECONDS", 0.01)
    region, deadline = weakref.ref(take(Recycler(), 1).base), time.monotonic() + 60
    while region() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert region() is None


def test_spare_memory_counts_as_available(monkeypatch):
    recycler = Recycler()
    region = weakref.ref(take(recycler, 1).base)
    monkeypatch.setattr(machine, "spare_holders", [recycler.give_back])
    monkeypatch.setattr(machine, "available_memory", lambda: 10**9 * (region() is None))
    machine.check_fits(10**8, "the job")
    assert region() is None


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_writes_to_its_own_copy():
    array = take(Recycler(), 1)
    array[:] = 1
    child = multiprocessing.get_context("fork").Process(target=array.fill, args=(2,))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert (array == 1).all()


@pytest.mark.parametrize(("slack", "held"), [(1, 32), (2, 34), (48, 36)])
def test_slack_is_limited_in_bytes_and_to_an_eighth(slack, held, monkeypatch):
    monkeypatch.setattr(recycling, "SLACK", slack * MB)
    recycler = Recycler()
    arrays = [take(recycler, 2) for _ in range(16)]
    arrays.clear()
    arrays += [take(recycler, 4) for _ in range(4)]  # none of these fits a gap
    assert recycler._held == held * MB


@pytest.mark.parametrize(
    "hold",
    [lambda x: x, lambda x: x[5:].T.view(np.int32), memoryview, np.nditer, lambda x: x.flat, np.ctypeslib.as_ctypes],
)
def test_a_small_array_s_buffer_is_reused_only_when_nothing_holds_it(hold, monkeypatch):
    monkeypatch.setattr(memory, "_kept", {})
    array = empty((1000, 8), np.dtype(np.float32))
    address, holder = array.ctypes.data, hold(array)
    del array
    assert address % memory.CACHE_LINE == 0
    assert empty((1000, 8), np.dtype(np.float32)).ctypes.data != address
    del holder
    assert empty((1000, 8), np.dtype(np.float32)).ctypes.data == address


def test_kept_buffers_stay_within_their_limit(monkeypatch):
    monkeypatch.setattr(memory, "_kept", {})
    living = [empty((size,), np.dtype(np.uint8)) for size in range(memory.WORTH_KEEPING, 4 * MB, 30_011)]
    assert 0 < sum(buffer.size for alike in memory._kept.values() for _, buffer in alike) <= memory.MOST_KEPT + 4 * MB
    spans = sorted((array.ctypes.data, array.size) for array in living)
    assert all(start + size <= following for (start, size), (following, _) in pairwise(spans))


@pytest.mark.parametrize("size", [MB, 8 * MB])
def test_tracemalloc_sees_arrays_that_would_be_given_old_memory(size):
    empty((size,), np.dtype(np.uint8))
    tracemalloc.start()
    try:
        empty((size,), np.dtype(np.uint8))
        now, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert now < size <= peak
