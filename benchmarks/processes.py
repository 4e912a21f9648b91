"""Timing whole processes."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

WORK = Path(".bench")
ODDFRAME = [sys.executable, "-m", "oddframe"]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


def new_folder(name):
    """A scan into a folder that has one already does only what is new, so it is emptied first."""
    shutil.rmtree(WORK / name, ignore_errors=True)
    return WORK / name


def measure(command, limit_s=None):
    """Raises TimeoutExpired if it had to be stopped at the limit."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=output)
        stopper = threading.Timer(limit_s or 0, os.kill, [process.pid, signal.SIGKILL])
        if limit_s:
            stopper.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        stopper.cancel()
        if limit_s and seconds >= limit_s:
            raise subprocess.TimeoutExpired(command, limit_s)
        if status:
            output.seek(0)
            sys.exit(f"{command} failed:\n{output.read()}")
    return Run(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)
