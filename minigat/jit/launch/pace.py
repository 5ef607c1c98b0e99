"""Whether short kernels are worth sharing depends on the machine and the moment, so it is measured.

Where two cores are far apart, passing a small graph's rows between them costs more than the second core gains. A
program that trains repeats itself, so two equal runs of launches can be compared. The bits are the same either way.
"""

from time import perf_counter

from minigat.jit.team import LEAST_SHARED, team

LAUNCHES = 512  # in a lap: several epochs, so that it matters little where in an epoch the lap begins
LONG_LAP = 0.015  # seconds; the kernels of a longer lap always gain from sharing
SHORT_KERNEL = 200_000  # nanoseconds
USUAL_LAPS, TRIAL_LAPS = 50, 2
SLOWED = 1.15  # times as long: the system may have moved a thread, so the next trial begins at once


class Pace:
    """Now and then it tries the other way for a few laps, and keeps the faster."""

    def __init__(self) -> None:
        self.launches_left = LAUNCHES
        self._laps: list[float] = []
        self._trial_begins, self._last = 2 * TRIAL_LAPS, perf_counter()

    def lap(self) -> None:
        laps, now = self._laps, perf_counter()
        laps.append(now - self._last)
        self.launches_left, self._last = LAUNCHES, now
        # A pause can only make a lap longer, so each way is judged by its best.
        usual, latest = min(laps[-2 * TRIAL_LAPS : -TRIAL_LAPS], default=0), min(laps[-TRIAL_LAPS:])
        if 2 * TRIAL_LAPS <= len(laps) < self._trial_begins and latest > SLOWED * usual:
            self._trial_begins = len(laps)
        if len(laps) == self._trial_begins:
            if latest > LONG_LAP and not team.board[LEAST_SHARED]:
                self._laps = []
            else:
                _switch()
        elif len(laps) >= self._trial_begins + TRIAL_LAPS:
            if latest > usual:
                _switch()
            self._laps, self._trial_begins = [], USUAL_LAPS


def _switch() -> None:
    team.board[LEAST_SHARED] = 0 if team.board[LEAST_SHARED] else SHORT_KERNEL


pace = Pace()
