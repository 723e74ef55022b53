"""The benchmarks' options, and how they time a program and write a table."""

import argparse
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PARSER = argparse.ArgumentParser(description="Measures kernbench beside its peers.")
PARSER.add_argument("build", type=Path)
PARSER.add_argument("groups", nargs="+",
                    choices=["engine", "model", "values", "shortcuts", "llm", "serve", "growth", "memory", "tools",
                             "python", "interfaces"])
PARSER.add_argument("--runs", type=int, default=5)
PARSER.add_argument("--write", action="store_true", help="also replace the tables in the page")
OPTIONS = PARSER.parse_args()
BUILD = OPTIONS.build
PROGRAMS = BUILD / "tests/benchmarks"
PEERS = Path(__file__).resolve().parent / "peers"
PAGE = PEERS.parents[2] / "docs/performance.md"
# OpenBLAS must pick the code for this processor by itself.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
ENVIRONMENT["OPENBLAS_NUM_THREADS"] = "1"


class Outcome(NamedTuple):
    text: str
    wall: float
    cpu: float
    peak_mib: float

    @property
    def last_number(self):
        return float(self.text.split()[-1])


def execute(*command):
    def cpu_so_far():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with tempfile.NamedTemporaryFile("r") as peak:
        wall, cpu = time.perf_counter(), cpu_so_far()
        done = subprocess.run(["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)], env=ENVIRONMENT,
                              capture_output=True, text=True)
        wall, cpu = time.perf_counter() - wall, cpu_so_far() - cpu
        if done.returncode != 0:
            sys.exit(f"{command} failed:\n{done.stderr}")
        return Outcome(done.stdout, wall, cpu, int(peak.read()) / 1024)


def run(options):
    return execute(BUILD / "apps/kernbench", "run", "--json", "-", "--bench", *options.split())


def commands_a_second(options):
    """A command is one `tl` call that a PE's CPU issues, however many records it leaves in the op log."""
    outcome = run(options + " --timing-only --no-reuse --threads 1")
    result = json.loads(outcome.text)
    row, pe = result["rows"][0], result["topology"]["pe"]
    commands = row["engine_occupancy_ns"]["pe_cpu"] * pe["clock_ghz"] / pe["cpu"]["issue_cycles"]
    # The launch's share of the process's CPU time.
    return commands / (outcome.cpu * row["host"]["seconds"] / outcome.wall)


def medians(measure):
    return [statistics.median(column) for column in zip(*(measure() for _ in range(OPTIONS.runs)))]


def digits(value, count=3):
    return f"{float(f'{value:.{count}g}'):g}"


def judged(value, at_least=None, at_most=None, count=2):
    """A value's cell and its target's."""
    missed = value < (at_least or 0) or value > (at_most or value)
    text = digits(value, count)
    return [f"**{text}**" if missed else text, str(at_least or (f"at most {at_most}" if at_most else "none"))]


def pair(name, unit, first, second, ratio, **target):
    return [name, f"{digits(first)} {unit}", f"{digits(second)} {unit}", *judged(ratio, **target)]


def compare(name, unit, first, second, **target):
    a, b = medians(lambda: (first(), second()))
    return pair(name, unit, a, b, a / b, **target)


def table(heading, rows):
    """The page's table is the one with the same heading."""
    lines = [f"| {heading} |", "|---" * (heading.count("|") + 1) + "|", *(f"| {' | '.join(row)} |" for row in rows)]
    text = "\n".join(lines) + "\n"
    print(text, flush=True)
    if OPTIONS.write:
        page, found = re.subn(re.escape(lines[0]) + r"\n(\|.*\n)+", lambda _: text, PAGE.read_text())
        if found != 1:
            sys.exit(f"{PAGE} has {found} tables with this heading")
        PAGE.write_text(page)
