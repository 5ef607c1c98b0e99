import pytest

from minigat.jit import threads
from minigat.jit.launch import pace
from minigat.jit.team import LEAST_SHARED, team


def laps_alone(monkeypatch, *stretches):
    """For each lap, whether it ran alone. A stretch is a number of laps, and a lap's seconds shared and alone."""
    clock, alone = [0.0], []
    monkeypatch.setattr(pace, "perf_counter", lambda: clock[0])
    with threads(2):
        timer = pace.Pace()
        for count, *seconds in stretches:
            for _ in range(count):
                alone.append(bool(team.board[LEAST_SHARED]))
                clock[0] += seconds[alone[-1]]
                timer.lap()
    return alone


@pytest.mark.parametrize(("seconds", "mostly_alone"), [((0.005, 0.006), False), ((0.006, 0.005), True)])
def test_the_faster_way_is_kept(monkeypatch, seconds, mostly_alone):
    assert laps_alone(monkeypatch, (300, *seconds)).count(mostly_alone) > 280


def test_long_work_is_always_shared(monkeypatch):
    assert not any(laps_alone(monkeypatch, (300, 0.1, 0.01)))


def test_it_follows_a_machine_that_changes(monkeypatch):
    alone = laps_alone(monkeypatch, (20, 0.005, 0.006), (20, 0.007, 0.006), (80, 0.005, 0.006))
    assert not any(alone[10:20])
    assert all(alone[25:40])
    assert not any(alone[-15:])
