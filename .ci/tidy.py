"""tidy.py BUILD: clang-tidy on all code, tests too, through the build's unity files."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(sys.argv[1]).resolve()


def sources_of(unit: Path) -> frozenset[Path]:
    return frozenset(Path(name).resolve() for name in re.findall(r"#include<(.*)>", unit.read_text()))


def tidy(unit: Path) -> str:
    # The database has g++'s flags.
    quiet = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-unused-command-line-argument"]
    done = subprocess.run(["clang-tidy", "-quiet", "-p", str(BUILD), *quiet, str(unit)], capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""


def main() -> int:
    units: dict[frozenset[Path], Path] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = BUILD / entry["file"]
        units.setdefault(sources_of(unit), unit)  # Some sources are built several ways.
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp"], cwd=ROOT, text=True).split()
    unchecked = [name for name in tracked if not any(ROOT / name in sources for sources in units)]
    if unchecked:
        print("not in the build:", *unchecked)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings = "".join(pool.map(tidy, units.values()))
    print(findings, end="")
    return 1 if findings or unchecked else 0


if __name__ == "__main__":
    sys.exit(main())
