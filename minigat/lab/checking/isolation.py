"""The checker's side of a worker process: start it in a sandbox, talk to it, and stop it at its limits."""

import base64
import contextlib
import importlib.util
import io
import itertools
import json
import math
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypeVar

import psutil

from minigat.errors import MinigatError
from minigat.io.archive import read_npy
from minigat.lab.checking.running import MAX_RESULT, Job, Reply

STARTUP_SECONDS, KEPT_OUTPUT, MAX_OUTPUT = 300, 600, 2 << 20  # output: bytes shown from one call, and allowed in all
PACKAGE = Path(__file__).resolve().parents[2]
_START = "import sys; sys.path[0] = sys.argv.pop(); import minigat.lab.checking.worker as w; del sys.path[0]; w.main()"
_INHERITED = re.compile(r"PATH|HOME|USERPROFILE|APPDATA|SYSTEMROOT|(DY)?LD_LIBRARY_PATH|PYTHON(PATH|HOME|USERBASE)")
_SETTINGS = {
    "NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1", "NUMBA_NUM_THREADS": "2", "NUMBA_THREADING_LAYER": "workqueue",
    "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "PYTHONHASHSEED": "0", "PYTHONUTF8": "1",
    "PYTHONUNBUFFERED": "1",
}  # fmt: skip
_running: set["Worker"] = set()
Done = TypeVar("Done")
_SYSTEM = "/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /etc/ld.so.cache /etc/alternatives /nix/store"
_REFUSAL = """grading runs students' code, and there is no sandbox for it here ({}).
On Linux, install bubblewrap, as with: sudo apt install bubblewrap. Elsewhere, grade in a container or on Gradescope, as
docs/teaching.md shows. If you trust every submission with your own files, add --trusted."""


@dataclass(frozen=True)
class Limits:
    """For one exercise, compiling included."""

    seconds: float = 30  # of processor time, so that a busy machine costs nothing
    megabytes: int = 512
    clock_seconds: float = math.inf
    sandbox: tuple[str, ...] = ()  # the command that Python runs under
    unprivileged: bool = False  # run under a user id of its own, which only root can arrange


class Stopped(Exception):
    """The student's code ended its process, or had to be ended. The arguments are a status and a message."""


class Worker:
    """Any exception but Stopped is a fault of the checker or its machine, not of the student."""

    def __init__(self, process: Any, output: IO[bytes], limits: Limits) -> None:
        self.process, self.output, self.limits = process, output, limits
        self.stopped: Stopped | None = None
        self.family: list[psutil.Process] = []
        self.used, self.deadline, self.active = 0.0, math.inf, math.inf
        self.clock_end = time.monotonic() + STARTUP_SECONDS  # processor time counts only once Python has started

    def ask(self, request: object) -> Reply:
        self.active = time.monotonic()
        try:
            self.process.stdin.write(pickle.dumps(request))
            self.process.stdin.flush()
            if not (line := self.process.stdout.readline(2 * MAX_RESULT)):
                raise BrokenPipeError
            values, error, kind, file, number, _ = json.loads(line)
            arrays = [read_npy(io.BytesIO(data), len(data)) for data in map(base64.b64decode, values)]
            if any(a.dtype.kind not in "biuf" or a.itemsize > 8 or max(a.shape, default=0) > len(line) for a in arrays):
                raise ValueError
            printed = self.output.read()[:KEPT_OUTPUT].decode(errors="replace").replace("\r\n", "\n")
            file, number = (str(file)[:300], int(number)) if number else (None, None)
            self.active = math.inf  # until the next request, it is the checker that keeps it waiting
            return Reply(arrays, str(error)[:1000], str(kind)[:50], file, number, printed)
        except OSError:
            raise self._ending() from None
        except Exception:
            raise self.stopped or Stopped("crashed", "What the code sent back is not a usable result.") from None

    def _ending(self) -> Stopped:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        code = self.process.returncode
        how = f"exited the interpreter, with status {code}" if code in range(128) else "crashed the interpreter"
        return self.stopped or Stopped("crashed", f"The code {how}.")

    def watch(self) -> None:
        """A sandbox or Windows' launcher stands in between, so the processes below it are counted too."""
        for tick in itertools.takewhile(lambda _: not self.stopped, itertools.count()):
            with contextlib.suppress(psutil.Error):
                if tick % 10 == 0:
                    self.family = [*(top := psutil.Process(self.process.pid)).children(recursive=True), top]
                if sum(one.memory_info().rss for one in self.family) > self.limits.megabytes << 20:
                    self.stop("error", f"Stopped at more than {self.limits.megabytes} MB of memory. Is an array N × N?")
                if (used := sum(sum(one.cpu_times()[:4]) for one in self.family)) > self.used + 0.05:
                    self.used, self.active = used, max(self.active, time.monotonic())
            if os.fstat(self.output.fileno()).st_size > MAX_OUTPUT:
                self.stop("error", f"The code printed more than {MAX_OUTPUT >> 20} MB. Take the print out of the loop.")
            elif self.used > self.deadline:
                self.stop("timeout", f"Stopped after {self.limits.seconds:.0f} s. Is there a loop that never ends?")
            elif time.monotonic() > min(self.clock_end, self.active + max(self.limits.seconds, 10)):
                self.stop("timeout", "Stopped, because it gave no result in the time that there was. Is it waiting?")
            time.sleep(0.02)

    def stop(self, status: str, message: str) -> None:
        self.stopped = self.stopped or Stopped(status, message)
        with contextlib.suppress(OSError):  # it has ended already
            if sys.platform == "win32":
                self.process.kill()
            else:
                os.killpg(self.process.pid, signal.SIGKILL)  # the group that was made for it


@contextlib.contextmanager
def start_worker(job: Job, limits: Limits) -> Iterator[Worker]:
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="minigat-", ignore_cleanup_errors=True)))
        os.mkdir(folder := str(scratch / "work"), 0o700)
        written, output = (stack.enter_context(open(scratch / "output", mode)) for mode in ("ab", "rb"))
        sandbox = [*limits.sandbox, "--bind", folder, folder, "--chdir", folder] if limits.sandbox else []
        environment = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)} | _SETTINGS
        process = subprocess.Popen(
            [*sandbox, sys.executable, "-c", _START, str(PACKAGE.parent)], cwd=folder, start_new_session=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=written,
            env=environment | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), folder),
        )  # fmt: skip
        worker = Worker(process, output, limits)
        (watcher := threading.Thread(target=worker.watch, daemon=True)).start()
        _running.add(worker)
        try:
            try:
                worker.ask((job, limits.seconds, limits.megabytes, limits.unprivileged))
            except Stopped as stop:
                cause = output.read().decode(errors="replace").strip().splitlines() or stop.args
                raise RuntimeError(f"Python did not start: {cause[-1]}") from None
            worker.deadline, worker.clock_end = worker.used + limits.seconds, time.monotonic() + limits.clock_seconds
            yield worker
        finally:
            worker.stop("fault", "The check was over.")
            _running.discard(worker)
            watcher.join()
            with contextlib.suppress(OSError), process:  # closes the pipes, and waits for it
                pass


def in_parallel(function: Callable[[Any], Done], items: Iterable[Any], jobs: int | None = None) -> list[Done]:
    """In threads that each wait for a worker. Ctrl-C ends the workers too."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with ThreadPoolExecutor(jobs or min(cores, 8)) as pool:
        try:
            return list(pool.map(function, items))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            for worker in list(_running):
                worker.stop("fault", "The check was interrupted.")
            raise


def sandboxed(limits: Limits, secrets: Sequence[Path]) -> Limits:
    """These limits, with a sandbox that was seen to start and that hides the `secrets`, which must exist."""
    if sys.platform != "linux":
        raise MinigatError(_REFUSAL.format("this is not Linux"))
    secrets, reasons = [path.resolve() for path in secrets], []
    ways = [replace(limits, sandbox=_bubblewrap(bwrap, secrets))] if (bwrap := shutil.which("bwrap")) else []
    exposed = [path for path in secrets if all(one.stat().st_mode & 0o007 for one in (path, *path.parents))]
    if os.getuid() == 0 and exposed:
        reasons.append(f"other users can read {exposed[0]}, so put it in a folder of mode 700")
    elif os.getuid() == 0:
        ways.append(replace(limits, unprivileged=True))
    for way in ways:
        try:
            with start_worker(Job({"": [("", 1, "numba")]}, "", (), False, "", 0), way):
                return way
        except RuntimeError as error:
            reasons.append(f"{'in bubblewrap' if way.sandbox else 'as another user'}, {error}")
    raise MinigatError(_REFUSAL.format("; ".join(["bubblewrap is not installed"] * (not bwrap) + reasons)))


def _bubblewrap(program: str, secrets: Sequence[Path]) -> tuple[str, ...]:
    """An empty world with Python, its libraries and the worker's own modules in it, all read-only."""
    found = (importlib.util.find_spec(name) for name in ("numpy", "scipy", "numba", "llvmlite"))
    shown = [*map(Path, _SYSTEM.split()), *(Path(str(spec.origin)).parents[1] for spec in found if spec)]
    shown += [Path(prefix, name) for prefix in (sys.base_prefix, sys.prefix) for name in ("lib", "lib64", "pyvenv.cfg")]
    command = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    for path in dict.fromkeys(shown):
        command += ["--ro-bind-try", str(path), str(path)]
        for secret in (secret for secret in (*secrets, PACKAGE) if secret.is_relative_to(path.resolve())):
            inside = str(path / secret.relative_to(path.resolve()))
            command += ["--tmpfs", inside] if secret.is_dir() else ["--ro-bind", os.devnull, inside]
    for path in PACKAGE / "__init__.py", PACKAGE / "lab" / "__init__.py", PACKAGE / "lab" / "checking":
        command += ["--ro-bind", str(path), str(path)]
    python = os.path.realpath(sys.executable)
    command += ["--ro-bind", python, python, *["--symlink", python, sys.executable] * (python != sys.executable)]
    return (*command, "--dev", "/dev")
