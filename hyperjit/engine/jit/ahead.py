"""Compile on the idle cores what a long job is about to need.

Numba compiles on one thread of a process, so other processes do it, and hand over their work
through the disk cache. Nobody waits: the job compiles from the front of the list, and they from
the back.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from numba.core import event

_MOST_PROCESSES = 7
_PROGRAM = """
import gc, pkgutil, sys
gc.set_threshold(200_000)
for name in sys.argv[1:]:
    pkgutil.resolve_name(name).compile()
"""


@contextmanager
def compiling_ahead(
    kernels: Sequence[str], threads: int
) -> Iterator[list[subprocess.Popen[bytes]]]:
    """`kernels` are "module:name", in order of use. Nothing starts unless one is not yet cached."""
    listener = _AtFirstCompile(kernels, min(threads - 1, _MOST_PROCESSES))
    try:
        with event.install_listener("numba:compile", listener):
            yield listener.processes
    finally:
        for process in listener.processes:
            process.kill()
            process.wait()


class _AtFirstCompile(event.Listener):
    def __init__(self, kernels: Sequence[str], count: int) -> None:
        self._shares = [kernels[::-1][first::count] for first in range(count)]
        self.processes: list[subprocess.Popen[bytes]] = []

    def on_start(self, _: event.Event) -> None:
        # They must import this very package, and nothing from the user's working folder.
        paths = [*filter(None, sys.path), Path(__file__).parents[3]]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))}
        quiet = subprocess.DEVNULL
        while self._shares and Path(sys.executable or "").name.lower().startswith("python"):
            command = [sys.executable, "-P", "-c", _PROGRAM, *self._shares.pop()]
            with suppress(OSError):
                self.processes.append(
                    subprocess.Popen(
                        command, env=environment, stdin=quiet, stdout=quiet, stderr=quiet
                    )
                )

    def on_end(self, _: event.Event) -> None:
        pass
