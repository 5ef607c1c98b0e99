"""One kernel's compiled versions, and choosing the one that suits a call."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigat.errors import MinigatError
from minigat.jit import status
from minigat.jit.arguments import describe
from minigat.jit.compiler.build import Job
from minigat.jit.compiler.identity import Identity
from minigat.jit.launch import launcher
from minigat.jit.launch.board import attend
from minigat.jit.launch.pace import pace
from minigat.jit.launch.plan import RANGE_PARTS, Plan
from minigat.jit.team import team


def runner(function: Callable[..., None]) -> Callable[[tuple[Any, ...]], None]:
    """Returns run(args), which takes a value for each of the function's parameters."""
    launch = launcher.compiled(launcher.launch)
    plans: dict[tuple[int, bool], Plan] = {}  # by the arguments' fingerprint, and whether the plan is careful
    addresses: dict[int, int] = {}  # of those that are not; the launcher looks them up itself
    every_plan: list[Plan] = []  # another thread may still be running one that is out of date
    about = np.array([id(np.ndarray), id(range), id(RANGE_PARTS[2]), 0, id(addresses)], np.int64)
    about_address = about.ctypes.data

    def fingerprint(args: tuple[Any, ...]) -> int:
        return int(launch(team.address, about_address, launcher.ONLY_ASK, id(args), False)) >> status.BITS

    def plan_for(args: tuple[Any, ...], careful: bool) -> Plan:
        if plan := plans.get((fingerprint(args), careful)):
            return plan
        identity = Identity(function)
        while True:
            job = Job(function, describe(function, args, int(about[launcher.USED_WHOLE])), careful)
            compiled = job.compiled(identity)
            if compiled.needs_length is None:
                every_plan.append(plan := Plan(job, identity, compiled))
                plans[fingerprint(args), careful] = plan
                if not careful:
                    addresses[fingerprint(args)] = plan.address
                return plan
            about[launcher.USED_WHOLE] |= 1 << compiled.needs_length

    def run(args: tuple[Any, ...]) -> None:
        pace.launches_left -= 1
        if pace.launches_left <= 0:
            pace.lap()
        word, careful = launch(team.address, about_address, launcher.LOOK_UP, id(args), False), False
        while word:  # anything but DONE
            number, reason = divmod(word, 1 << status.BITS)
            if reason == status.CALL_HELPERS:
                team.gather(number, lambda: launcher.compiled(attend))
            elif reason == status.OUT_OF_DATE:
                addresses.clear()
                plans.clear()
            elif reason == status.BE_CAREFUL:
                careful = True
            elif reason == status.TOO_LARGE:
                raise MinigatError(f"the kernel {function.__name__} was given a whole number of more than 64 bits")
            elif reason == status.NO_MEMORY:
                raise MemoryError("no room for the partial sums")
            elif reason != status.UNKNOWN:
                raise plan_for(args, careful).job.error(reason - status.FAILED, number)
            plan = plan_for(args, careful)
            word = launch(team.address, about_address, plan.address, id(args), reason == status.CALL_HELPERS)

    return run
