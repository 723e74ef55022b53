# mypy: disable-error-code="import, misc"
"""What all figures share: the look, safe text and saving. The only module that imports matplotlib."""

import io
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from matplotlib import cm, colors, figure, patches, style, ticker

from .units import three_digits

# matplotlib has no type annotations before 3.8.
Figure = Any
Axes = Any
Artist = Any

WIDTH = 7.0
"""Inches: both columns of a paper."""

INK = "#222222"
MUTED = "#666666"
FAINT = "#e3e3e3"
FAILED = "#b2182b"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
SERIES_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
SERIES_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
# Paul Tol's muted palette, in an order that keeps neighbours apart, and two more.
OPERATOR_COLOURS = ("#332288", "#88ccee", "#cc6677", "#ddcc77", "#117733", "#aa4499", "#44aa99", "#882255", "#999933",
                    "#ee8866", "#4477aa")
# Cool for a PE's engines, warm for memory and links.
RESOURCE_COLOURS = {
    "pe_gemm": "#1f5fa8", "pe_math": "#1b9e77", "pe_fetch_store": "#8fc3e8", "pe_cpu": "#5e4b9c", "pe_dma": "#a8ddb5",
    "pe_ipcq": "#c2b3e0", "hbm": "#e69f00", "port": "#f5e08a", "cube_link": "#f4a6a0", "sip_link": "#d1481f",
    "system_link": "#7f1d3a", "rack_link": "#3d0c11", "memory": "#a6761d", "launch": "#999999",
}

LOOK = {
    "font.size": 8, "axes.titlesize": 8, "figure.titlesize": 9.5, "figure.titleweight": "bold",
    "text.color": INK, "text.parse_math": False,
    "axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True, "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False, "grid.color": FAINT, "grid.linewidth": 0.6,
    "legend.frameon": False, "lines.linewidth": 1.3, "lines.markersize": 4.5,
    "svg.hashsalt": "kernbench", "savefig.dpi": 200, "savefig.bbox": "tight", "savefig.pad_inches": 0.08,
}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are made inside it. The settings of a notebook around it stay as they were."""
    with style.context(LOOK, after_reset=True):
        yield


class StyledFigure(figure.Figure):
    """matplotlib reads some settings only as it draws or saves."""

    draw = styled()(figure.Figure.draw)
    savefig = styled()(figure.Figure.savefig)

    def _repr_png_(self) -> bytes:
        """For notebooks."""
        out = io.BytesIO()
        self.savefig(out, format="png", dpi=120)
        return out.getvalue()


@dataclass(frozen=True)
class Drawing:
    stem: str
    caption: str
    figure: Figure

    def render(self, extension: str) -> bytes:
        """The same bytes for the same results."""
        out = io.BytesIO()
        self.figure.savefig(out, format=extension, metadata={"Date": None} if extension == "svg" else None)
        return out.getvalue()


def fit(text: str, width: int = 40) -> str:
    """Users' text as at most three printable lines."""
    printable = "".join(char if char.isprintable() else " " for char in text[:4 * width])
    return "\n".join(textwrap.wrap(printable, width, max_lines=3, placeholder="…", break_on_hyphens=False))


def new_figure(title: str, height: float) -> Figure:
    made = StyledFigure(figsize=(WIDTH, height), layout="constrained")
    made.suptitle(fit(title, 80))
    return made


def series_style(index: int) -> dict[str, str]:
    return {"color": SERIES_COLOURS[index % len(SERIES_COLOURS)], "marker": SERIES_MARKERS[index % len(SERIES_MARKERS)]}


def ink_on(background: str) -> str:
    red, green, blue = colors.to_rgb(background)
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 0.55 else "white"


def legend_below(target: Figure, entries: list[tuple[Artist, str]]) -> None:
    """Hangs a legend under the figure, in as many columns as fit; saving takes it in."""
    labels = [fit(label, 100) for _, label in entries]
    longest = max(len(line) for label in labels for line in label.split("\n"))
    # The space keeps a label that starts with an underscore, which matplotlib would drop.
    target.legend([artist for artist, _ in entries], [" " + label for label in labels], loc="upper center",
                  bbox_to_anchor=(0.5, 0), ncols=max(1, 112 // (longest + 7)), handletextpad=0.3, columnspacing=1.2)


def plain_log_ticks(axis: Any) -> None:
    """Labels a logarithmic axis with plain numbers, at 1, 2 and 5 if it is short."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 500 * low else (1,)))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: three_digits(value)))
    axis.set_minor_formatter(ticker.NullFormatter())


def percent_ticks() -> Any:
    return ticker.FuncFormatter(lambda value, _: f"{three_digits(100 * value)}%")


def heat_scale() -> Any:
    """Maps 0 to a pale colour that still shows on white, and 100% to a dark one, so that maps can be compared."""
    ramp = colors.LinearSegmentedColormap.from_list("heat", ["#f6dc7d", "#f39b34", "#d1381f", "#5c0a2e"])
    return cm.ScalarMappable(colors.Normalize(0, 1), ramp)


def rectangle(left: float, top: float, width: float, height: float, **look: Any) -> Artist:
    return patches.Rectangle((left, top), width, height, **look)
