"""The command line."""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from .bars import draw_bars
from .cases import Axis, Case, find_axes, name_cases
from .curves import draw_curves
from .fields import InputError
from .mesh import draw_maps
from .page import Picture, render_page
from .results import Results, parse_results
from .roofline import draw_roofline
from .style import Drawing


def draw_all(results: Results, axes: list[Axis], cases: list[Case]) -> Iterator[Drawing]:
    yield from draw_curves(results.bench, results.rows, axes)
    yield from draw_bars(results.bench, cases)
    yield from draw_roofline(results.bench, cases)
    yield from draw_maps(results.bench, cases)


def write_whole(path: Path, data: bytes) -> None:
    """The file appears whole or not at all."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
    print(path)


def read_results(name: str) -> Results:
    path = Path(name) / "sweep.json" if Path(name).is_dir() else Path(name)
    try:
        return parse_results(sys.stdin.buffer.read() if name == "-" else path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{'standard input' if name == '-' else path}: {error}") from error


def plot(results: Results, out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {out}: {error.strerror}") from error
    axes = find_axes(results.rows)
    cases = name_cases(results.rows, axes)
    pictures = []
    for drawing in draw_all(results, axes, cases):
        pictures.append(Picture(drawing.stem, drawing.caption, drawing.render("svg")))
        write_whole(out / f"{drawing.stem}.svg", pictures[-1].svg)
        write_whole(out / f"{drawing.stem}.png", drawing.render("png"))
    write_whole(out / "index.html", render_page(results, cases, pictures).encode(errors="replace"))


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="kernbench-plot", description="Draws a result file's figures as SVG and PNG, and gathers them with its "
        "table and configuration in DIR/index.html.")
    parser.add_argument("result", metavar="RESULT.json",
                        help="from kernbench run or tune --json, or a sweep's file or folder; - is standard input")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="made if it does not exist")
    options = parser.parse_args(arguments)
    try:
        plot(read_results(options.result), options.out)
    except InputError as error:
        print(f"kernbench-plot: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
