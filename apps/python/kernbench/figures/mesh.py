"""Heat maps of the links, HBM slices and banks that a case used."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import style
from .cases import Cases, label_of
from .results import Link, Machine, Outcome
from .style import Axes, Drawing

MOST_MAPS = 8
MOST_SIPS = 4
CROSSINGS = ("system_link", "rack_link")
CUBE_GAP = 0.5
"""Between cubes, in steps from one router to the next."""


class Spot(NamedTuple):
    x: float
    y: float


def spot_of(machine: Machine, pe: int) -> Spot:
    """Where a PE's router lies in its SIP; y grows southwards."""
    cube, within = divmod(pe % machine.pes_per_sip, machine.pe_rows * machine.pe_cols)
    cube_row, cube_col = divmod(cube, machine.cube_cols)
    row, col = divmod(within, machine.pe_cols)
    return Spot(cube_col * (machine.pe_cols + CUBE_GAP) + col, cube_row * (machine.pe_rows + CUBE_GAP) + row)


def arrow_of(start: Spot, end: Spot) -> tuple[float, float, float, float]:
    """A tail and a vector, keeping to the right so that both directions show."""
    length = math.dist(start, end)
    dx, dy = (end.x - start.x) / length, (end.y - start.y) / length
    if length > 1 + CUBE_GAP:
        # A torus link wraps round: draw it leaving by the far edge.
        dx, dy, length = -dx, -dy, 0.8
    return start.x + 0.21 * dx - 0.11 * dy, start.y + 0.21 * dy + 0.11 * dx, (length - 0.42) * dx, (length - 0.42) * dy


def busiest(links: list[Link], *kinds: str) -> dict[tuple[int, int], float]:
    """Utilisation by pair of routers; of parallel networks or ports, the highest."""
    chosen = sorted((link for link in links if link.kind in kinds), key=lambda link: link.utilisation)
    return {(link.source, link.target): link.utilisation for link in chosen}


def router_of(link: Link) -> int:
    """The router at which a link is drawn. A switch, which is negative, has no place on the map."""
    return link.source if link.source >= 0 else link.target


def used_cubes(machine: Machine, links: list[Link]) -> list[int]:
    """By their number within a SIP."""
    return sorted({pe % machine.pes_per_sip // (machine.pe_rows * machine.pe_cols)
                   for link in links for pe in (link.source, link.target) if pe >= 0})


def draw_cubes(chart: Axes, machine: Machine, cubes: list[int], font_size: float) -> None:
    pes = machine.pe_rows * machine.pe_cols
    for cube in cubes:
        x, y = spot_of(machine, cube * pes)
        chart.add_patch(style.rectangle(x - 0.42, y - 0.42, machine.pe_cols - 0.16, machine.pe_rows - 0.16,
                                        facecolor="#f3f3f3", edgecolor="#c8c8c8", linewidth=0.5, zorder=0))
        if font_size >= 4.5:
            chart.text(x + 0.25, y - 0.46, f"cube{cube}" if machine.pe_cols > 1 else str(cube), va="bottom",
                       fontsize=font_size, color=style.MUTED, zorder=3,
                       bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.3, "alpha": 0.85})
    routers = [spot_of(machine, cube * pes + pe) for cube in cubes for pe in range(pes)]
    chart.scatter(*zip(*routers), s=2, color="#aaaaaa", linewidths=0)


def draw_links(chart: Axes, machine: Machine, links: list[Link], scale: Any) -> None:
    hops = {pair: heat for pair, heat in busiest(links, "cube_link", "sip_link").items()
            if spot_of(machine, pair[0]) != spot_of(machine, pair[1])}
    if hops:
        arrows = [arrow_of(spot_of(machine, source), spot_of(machine, target)) for source, target in hops]
        chart.quiver(*zip(*arrows), color=scale.to_rgba(list(hops.values())), angles="xy", scale_units="xy", scale=1,
                     units="xy", width=0.085, headwidth=2.4, headlength=2, headaxislength=2)
    for (pe, _), heat in busiest(links, "hbm").items():
        x, y = spot_of(machine, pe)
        chart.add_patch(style.rectangle(x - 0.16, y - 0.16, 0.32, 0.32, color=scale.to_rgba(heat), lw=0, zorder=2))
    for (pe, _), heat in busiest(links, "memory").items():
        x, y = spot_of(machine, pe)
        corners = [(x + 0.29 + 0.13 * dx, y + 0.29 + 0.13 * dy) for dx, dy in ((1, 0), (0, 1), (-1, 0), (0, -1))]
        chart.fill(*zip(*corners), color=scale.to_rgba(heat), lw=0, zorder=2)
    crossings = sorted((link for link in links if link.kind in CROSSINGS), key=lambda link: link.utilisation)
    for pe, heat in {router_of(link): link.utilisation for link in crossings}.items():
        x, y = spot_of(machine, pe)
        chart.arrow(x - 0.19, y - 0.19, -0.4, -0.4, width=0.12, head_width=0.32, head_length=0.22, linewidth=0,
                    length_includes_head=True, color=scale.to_rgba(heat), zorder=2)


def draw_map(stem: str, title: str, outcome: Outcome) -> Drawing:
    machine = outcome.machine
    links = [link for link in outcome.links if link.kind != "port"]
    traffic: Counter[int] = Counter()
    for link in links:
        traffic[router_of(link) // machine.pes_per_sip] += int(link.bytes)
    sips = sorted(sip for sip, _ in traffic.most_common(MOST_SIPS))
    note = f" (busiest {len(sips)} of {len(traffic)} SIPs)" if len(sips) < len(traffic) else ""

    cubes = used_cubes(machine, links)
    corners = [spot_of(machine, cube * machine.pe_rows * machine.pe_cols) for cube in cubes]
    left, top = min(x for x, _ in corners) - 0.8, min(y for _, y in corners) - 0.9
    right = max(x for x, _ in corners) + machine.pe_cols - 0.2
    bottom = max(y for _, y in corners) + machine.pe_rows - 0.3
    columns = min(len(sips), 2 if right - left < 12 else 1)
    lines = math.ceil(len(sips) / columns)
    inches_per_step = min(0.6, (style.WIDTH - 0.3) / columns / (right - left), 6 / (bottom - top))

    figure = style.new_figure(title + note, 1.0 + lines * (0.25 + inches_per_step * (bottom - top)))
    grid = figure.add_gridspec(lines, columns)
    scale = style.heat_scale()
    for index, sip in enumerate(sips):
        chart = figure.add_subplot(grid[divmod(index, columns)])
        draw_cubes(chart, machine, cubes, min(7, 22 * inches_per_step))
        draw_links(chart, machine, [link for link in links if router_of(link) // machine.pes_per_sip == sip], scale)
        chart.set(title=f"sip{sip}", xlim=(left, right), ylim=(bottom, top), aspect="equal")
        chart.set_axis_off()
    key = "squares: HBM slices; arrows: links"
    if any(link.kind == "memory" for link in links):
        key += "; diamonds: banks"
    if any(link.kind in CROSSINGS for link in links):
        key += "; diagonal arrows: to other SIPs"
    figure.colorbar(scale, ax=figure.axes, location="bottom", shrink=0.8, aspect=50, format=style.percent_ticks(),
                    label=f"Utilisation ({key})")
    return Drawing(stem, "Bytes carried over what each link or slice could have carried in the latency. "
                   "Only cubes that were used are drawn.", figure)


def draw_maps(bench: str, cases: Cases) -> Iterator[Drawing]:
    """Of cases that list links. A file's number is its row's."""
    mapped = [case for case in cases.all if case.outcome and any(link.kind != "port" for link in case.outcome.links)]
    for case in cases.at_most(MOST_MAPS, mapped)[0]:
        if case.outcome:
            title = f"{bench}: links of {label_of(case.row, cases.keys)}"
            yield draw_map(f"links_{case.row.number}", title, case.outcome)
