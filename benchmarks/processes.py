"""Running minigat and each peer in a process of its own, one after another."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
PINNED_BLAS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # some machines set these, and they slow dense products
# For the tuned peers: keep freed memory for the next step, and put large tensors on huge pages, as NumPy does.
ALLOCATOR = {
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 28),
    "THP_MEM_ALLOC_ENABLE": "1",
}
TUNED = ("pyg", "dgl")
COMMANDS = {"jax": ("benchmarks.jax_peer",)} | {f"{name} loader": ("benchmarks.loaders", name) for name in TUNED}
COMMANDS |= {f"{name} links": ("benchmarks.link_peer", name) for name in TUNED}

Measured = dict[str, Any]


def python(*args: object, threads: int = 2, **settings: str) -> tuple[list[Measured], float]:
    """What `python -m ...` printed, one JSON object a line, and how long the whole process took."""
    env = {name: value for name, value in os.environ.items() if name not in PINNED_BLAS}
    env |= dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    command = [sys.executable, "-m", *map(str, args)]
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=ROOT, env=env | {"DGLBACKEND": "pytorch"} | settings, capture_output=True, text=True
    )
    took = time.perf_counter() - start
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()], took


def compare(
    workloads: list[dict[str, Any]], peers: tuple[str, ...], rounds: int = 1, **settings: Any
) -> list[dict[str, Measured]]:
    """For each workload, what minigat and each peer measured. A peer that disagrees with minigat ends the run.

    A machine's speed drifts, so minigat and the tuned peers can take turns for several `rounds`; each keeps its best.
    """
    best: list[dict[str, Measured]] = [{} for _ in workloads]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.npz") for number in range(len(workloads))]
        for name in ["minigat", *peers] + ["minigat", *(peer for peer in peers if peer in (*TUNED, *COMMANDS))] * (
            rounds - 1
        ):
            if name == "minigat":
                rows, took = python("benchmarks.ours", folder, *map(json.dumps, workloads), **settings)
            else:
                tuning = ALLOCATOR if name in (*TUNED, *COMMANDS) else {"TORCHINDUCTOR_CACHE_DIR": folder}
                rows, took = python(*COMMANDS.get(name, ("benchmarks.peer", name)), *files, **tuning, **settings)
            for found, row in zip(best, rows, strict=True):
                if name not in found or row["seconds"] < found[name]["seconds"]:
                    found[name] = row | {"process": took}
    return best
