"""The command line."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from .bars import draw_bars
from .cases import Cases
from .curves import Chart, CurveOptions, draw_curves, plan_charts
from .fields import InputError
from .files import write_whole
from .mesh import draw_maps
from .page import Picture, render_page
from .pareto import Goal, draw_front, plan_front
from .query import rows_where
from .results import Results, parse_results
from .roofline import draw_roofline
from .serving import draw_serving
from .style import Drawing, styled


def draw_all(bench: str, cases: Cases, charts: list[Chart], goals: list[Goal]) -> Iterator[Drawing]:
    yield from draw_front(bench, cases, goals)
    yield from draw_serving(bench, cases)
    yield from draw_curves(bench, cases, charts)
    yield from draw_bars(bench, cases)
    yield from draw_roofline(bench, cases.all)
    yield from draw_maps(bench, cases)


def read_results(name: str) -> Results:
    path = Path(name) / "sweep.json" if Path(name).is_dir() else Path(name)
    try:
        return parse_results(sys.stdin.buffer.read() if name == "-" else path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{'standard input' if name == '-' else path}: {error}") from error


@styled()
def plot(results: Results, out: Path, where: list[str], curves: CurveOptions, pareto: str | None) -> list[Path]:
    cases = Cases(rows_where(results.rows, where))
    charts = plan_charts(cases, curves)
    goals = plan_front(cases, pareto)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {out}: {error.strerror}") from error
    pictures = []
    written = []
    for drawing in draw_all(results.bench, cases, charts, goals):
        pictures.append(Picture(drawing.stem, drawing.caption, drawing.render("svg")))
        written.append(write_whole(out / f"{drawing.stem}.svg", pictures[-1].svg))
        written.append(write_whole(out / f"{drawing.stem}.png", drawing.render("png")))
    return written + [write_whole(out / "index.html", render_page(results, cases, pictures).encode(errors="replace"))]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="kernbench-plot", description="Draws a result file's figures as SVG and PNG, and gathers them with its "
        "table and configuration in DIR/index.html.")
    parser.add_argument("result", metavar="RESULT.json",
                        help="from kernbench run or tune --json, or a sweep's file or folder; - is standard input")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="made if it does not exist")
    parser.add_argument("--x", metavar="KEY", help="draw curves against this alone; by default, against each swept key")
    parser.add_argument("--y", metavar="FIELD",
                        help="what the curves show, such as bytes.hbm_read; latency_ns by default")
    parser.add_argument("--series", metavar="KEY", action="append", default=[],
                        help="a curve for each value of this key, or of `panel`, with the rest fixed; repeatable")
    parser.add_argument("--where", metavar="KEY=VALUE", action="append", default=[],
                        help="use only the rows with this value, or one of A,B; repeatable")
    parser.add_argument("--pareto", metavar="FIELD,FIELD",
                        help="mark the rows that no other beats in both, such as latency_ns,energy_pj; less is better "
                        "except of rates, and min:FIELD or max:FIELD says otherwise")
    options = parser.parse_args(arguments)
    try:
        series = [key.strip() for keys in options.series for key in keys.split(",")]
        curves = CurveOptions(options.x, options.y, series)
        print(*plot(read_results(options.result), options.out, options.where, curves, options.pareto), sep="\n")
    except InputError as error:
        print(f"kernbench-plot: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
