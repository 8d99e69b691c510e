"""Whole processes: how fast the commands start, and how `gdew check` grows with a document."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import Results, Target, times
from gdew.rules import catalogue

GDEW = ("-m", "gdew")
PAGE = r"""
\section{Lecture NN}
Let $X \in \mathbb{R}^{n \times d}$, $w, u \in \mathbb{R}^d$ and $y \in \mathbb{R}^n$. Now take
\[ f(w) = \|Xw - y\|^2 + NN \|w\|^2. \]
Then \[ \nabla f(w) = 2 X^\top (Xw - y) + 2 \cdot NN w. \]
We have
\begin{align}
\|w - NN u\|^2 &= \|w\|^2 - 2 \cdot NN w^\top u + NN^2 \|u\|^2 \\
&\le (\|w\| + NN \|u\|)^2.
\end{align}
Hence $\log \sum_{j=1}^d e^{NN w_j} \ge NN w_1$.
"""


class Usage(NamedTuple):
    seconds: float
    memory: int


def usage(arguments: Sequence[str]) -> Usage:
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"python {' '.join(arguments)} failed")
    return Usage(used.ru_utime + used.ru_stime, used.ru_maxrss)


def least(commands: Sequence[Sequence[str]], repeats: int) -> list[Usage]:
    rounds = [[usage(command) for command in commands] for _ in range(repeats)]
    return [min(each) for each in zip(*rounds, strict=True)]


def starting() -> Target:
    click, *ours = least([("-c", "import click"), (*GDEW, "--help"), (*GDEW, "list")], 9)
    ratios = [each.seconds / click.seconds for each in ours]
    target = "within 2× the time of importing click"
    return Target(
        "`gdew --help` and `gdew list`", target, " and ".join(map(times, ratios)), max(ratios) <= 2
    )


def deriving() -> Target:
    names = catalogue.names()
    sympy, *ours = least([("-c", "import sympy"), *((*GDEW, "derive", name) for name in names)], 2)
    ratios = {name: each.seconds / sympy.seconds for name, each in zip(names, ours, strict=True)}
    worst = max(ratios, key=lambda name: ratios[name])
    return Target(
        "`gdew derive` of each rule, whole process",
        "within 3× the time of importing SymPy",
        f"{times(min(ratios.values()))} to {times(ratios[worst])} (`{worst}`)",
        ratios[worst] <= 3,
    )


def checking() -> Target:
    with tempfile.TemporaryDirectory() as folder:
        paths = {pages: Path(folder, f"{pages}.tex") for pages in (10, 100)}
        for pages, path in paths.items():
            path.write_text("".join(PAGE.replace("NN", str(n + 2)) for n in range(pages)))
        small, large = least([(*GDEW, "check", str(path)) for path in paths.values()], 1)
    time, memory = large.seconds / small.seconds, large.memory / small.memory
    return Target(
        "`gdew check` on ten times the pages",
        "at most 12× the time; memory at most linear",
        f"{time:.1f}× the time and {memory:.1f}× the memory",
        time <= 12 and memory <= 10,
    )


def measure() -> Results:
    return Results([starting(), deriving(), checking()], [])
