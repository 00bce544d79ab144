"""What a whole process costs."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import psutil

CROWDFUSE = Path(sys.executable).with_name("crowdfuse")


class Cost(NamedTuple):
    seconds: float
    cpu: float
    mebibytes: float  # its peak, which starts from this process's size, plus that of any child
    output: str


def cost_of(*command: object, **environment: str) -> Cost:
    # An installed package has its bytecode.
    inherited = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    ended, children = Event(), [0]
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), env=inherited | environment, stdout=output, stderr=output
        )
        Thread(target=_watch_children, args=[process.pid, ended, children]).start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        ended.set()
        output.seek(0)
        said = output.read()
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{said}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) + max(children)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak / 2**20, said)


def simulated(folder: Path, responses: int, workers: int = 2000, classes: int = 3) -> Path:
    """A CSV file with five responses an item."""
    out, names = folder / f"{responses}-{workers}-{classes}", [f"c{n}" for n in range(classes)]
    crowd = ["--items", responses // 5, "--workers", workers, "--classes", ",".join(names)]
    cost_of(CROWDFUSE, "simulate", *crowd, "--out", out)
    return out / "responses.csv"


def cost_of_run(file: Path, **environment: str) -> Cost:
    return cost_of(CROWDFUSE, "run", file, "--out", file.with_name("results"), **environment)


def _watch_children(pid: int, ended: Event, sizes: list[int]) -> None:
    while not ended.wait(1):
        with suppress(psutil.Error):
            sizes.append(sum(each.memory_info().rss for each in psutil.Process(pid).children()))
