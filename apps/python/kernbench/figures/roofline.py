"""The roofline, for one PE, so that cases on different numbers of PEs share a roof."""

from collections.abc import Iterator

from . import style
from .cases import Case
from .results import Outcome
from .style import Drawing
from .units import three_digits

MOST_NAMED_POINTS = 12
ROOF_DASHES = ("-", "--", "-.", ":")


def bytes_moved(run: Outcome) -> float:
    return run.hbm_bytes + sum(run.memory_bytes.values())


def memory_gb_s(run: Outcome) -> float:
    """A PE reaches memory through its port, whose second direction counts only for a run that gains from it."""
    machine = run.machine
    both_ways = bytes_moved(run) / run.latency_ns / run.active_pes > machine.port_gb_s
    shared = sum(machine.memory_gb_s.get(name, 0) for name in run.memory_bytes) / max(run.pes_in_a_cube, 1)
    return min((machine.slice_gb_s if run.hbm_bytes or not shared else 0) + shared,
               machine.port_gb_s * (2 if both_ways else 1))


def draw_roofline(bench: str, cases: list[Case]) -> Iterator[Drawing]:
    """Nothing for results without matrix products."""
    series: dict[str, list[tuple[float, float]]] = {}
    distinct_roofs = set()
    for case in cases:
        run = case.outcome
        if run and all((run.flops, bytes_moved(run), run.latency_ns, run.active_pes, run.peak_flops_per_ns,
                        run.machine.slice_gb_s, run.machine.port_gb_s)):
            point = (run.flops / bytes_moved(run), run.flops / run.latency_ns / run.active_pes / 1000)
            series.setdefault(case.label if len(cases) <= MOST_NAMED_POINTS else case.row.name, []).append(point)
            distinct_roofs.add((run.peak_flops_per_ns / 1000, memory_gb_s(run) / 1000))
    if not series:
        return

    roofs = sorted(distinct_roofs, reverse=True)
    note = ""
    if len(roofs) > len(ROOF_DASHES):
        note = f" Of the {len(roofs)} roofs, the highest and the lowest are drawn."
        roofs = [roofs[0], roofs[-1]]
    points = [point for group in series.values() for point in group]
    intensities = [x for x, _ in points] + [peak / slope for peak, slope in roofs]
    left, right = min(intensities) / 4, max(intensities) * 4

    shared = any(case.outcome and case.outcome.memory_bytes for case in cases)
    if shared:
        note += " A PE's part of each shared memory that a case used counts with its slice."
    figure = style.new_figure(f"{bench}: roofline of one PE", 3.2)
    chart = figure.subplots()
    entries = []
    for index, (label, group) in enumerate(series.items()):
        # Hollow, and of different sizes, so that cases at one point all show.
        size = 6 + 2 * (index % 4) if len(points) <= MOST_NAMED_POINTS else 5
        marks, = chart.plot(*zip(*group), linestyle="", fillstyle="none", markersize=size, mew=1.2, zorder=3,
                            **style.series_style(index))
        entries.append((marks, label))
    for (peak, slope), dashes in zip(roofs, ROOF_DASHES):
        roof, = chart.plot([left, peak / slope, right], [left * slope, peak, peak], dashes, color=style.MUTED)
        entries.append((roof, f"roof: {three_digits(peak)} TFLOP/s, {three_digits(slope * 1000)} GB/s"))

    lowest = min([y for _, y in points] + [left * slope for _, slope in roofs])
    highest = max([y for _, y in points] + [peak for peak, _ in roofs])
    chart.set(xscale="log", yscale="log", xlim=(left, right), ylim=(lowest / 1.3, highest * 1.6),
              xlabel=f"FLOPs for each byte of {'memory' if shared else 'HBM'} traffic",
              ylabel="TFLOP/s on each active PE")
    style.plain_log_ticks(chart.xaxis)
    style.plain_log_ticks(chart.yaxis)
    chart.grid()
    style.legend_below(figure, entries)
    yield Drawing("roofline", "Matrix FLOPs that were executed, redundant ones included, under the roof of one PE's "
                  "GEMM array, and of the slower of its HBM slice and its port." + note, figure)
