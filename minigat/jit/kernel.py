"""The @kernel decorator: a loop over rows, written in NumPy, compiled and shared out among threads."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, cast

import numba
from numba.extending import register_jitable
from numpy import ndarray

from minigat.jit.arguments import type_of
from minigat.jit.launcher import launcher
from minigat.jit.plan import Plan
from minigat.jit.threads import team
from minigat.jit.words import Function

P = ParamSpec("P")


def kernel(function: Callable[P, None]) -> Callable[P, None]:
    """Compile `function(rows, ...)`, where `rows` is range(n) and any part of it can run by itself.

    A kernel writes only to the rows that it is given, or adds to an argument annotated `Total`. It allocates
    nothing and checks no bounds. With NUMBA_DISABLE_JIT=1 it runs as the NumPy that it is.
    """
    plans: dict[int, Plan] = {}

    @wraps(function)
    def interpret(*args: Any) -> None:
        for arg in args:
            type_of(arg)  # refuses what the compiler would
        cast(Any, function)(*args)

    @wraps(function)
    def launch(*args: Any) -> None:
        fingerprint, run = launcher()
        key = fingerprint(id(args), id(ndarray))
        plan = plans.get(key) or plans.setdefault(key, Plan(function, args))
        if wanted := run(team.address, plan.address, id(args), False):
            team.gather(wanted)
            run(team.address, plan.address, id(args), True)

    return cast(Callable[P, None], interpret if numba.config.DISABLE_JIT else launch)


def inline(function: Function) -> Function:
    """Let kernels call `function`. It stays an ordinary function for everyone else."""
    return cast(Function, register_jitable(forceinline=True, _nrt=False)(function))
