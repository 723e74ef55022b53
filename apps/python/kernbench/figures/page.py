"""The HTML page. It holds its own figures, and neither loads nor runs anything."""

import base64
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from .cases import Case, Cases
from .fields import is_number, spell
from .results import Outcome, Results
from .units import format_bytes, format_share, format_time

MOST_EXPLAINED = 24
MOST_LISTED = 6

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd; }
h3 { margin-bottom: .2rem; }
figure { margin: 2rem 0; break-inside: avoid; }
img { display: block; width: 100%; max-width: 54rem; margin: auto; }
figcaption, .note { color: #555; font-size: .9rem; }
figcaption { text-align: center; }
.table { overflow: auto; max-height: 40rem; margin: .6rem 0; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .7rem; text-align: left; vertical-align: top; border-bottom: 1px solid #e5e5e5; }
th { position: sticky; top: 0; background: #f3f3f3; }
.number { text-align: right; white-space: nowrap; }
.failed { color: #b2182b; white-space: pre-wrap; overflow-wrap: anywhere; }
.keys { columns: 20rem; font-size: .9rem; list-style: none; padding: 0; }
.keys span { color: #555; }
"""


@dataclass(frozen=True)
class Picture:
    stem: str
    caption: str
    svg: bytes


def table(head: Sequence[str], numeric: range, rows: Iterable[Sequence[str]]) -> str:
    """A row with too few cells is a failure, whose last cell takes the rest of the line."""
    def line(tag: str, cells: Sequence[str]) -> str:
        attributes = [' class="number"' if column in numeric else "" for column in range(len(cells))]
        if len(cells) < len(head):
            attributes[-1] = f' class="failed" colspan="{len(head) - len(cells) + 1}"'
        joined = "".join(f"<{tag}{more}>{escape(cell)}</{tag}>" for more, cell in zip(attributes, cells))
        return f"<tr>{joined}</tr>"

    body = "\n".join(line("td", cells) for cells in rows)
    return f'<div class="table"><table>\n{line("th", head)}\n{body}\n</table></div>'


def field_text(name: str, value: Any) -> str:
    if isinstance(value, list):
        short = len(value) <= MOST_LISTED and not any(isinstance(item, dict | list) for item in value)
        return ", ".join(field_text(name, item) for item in value) if short else f"{len(value)} values"
    if not is_number(value):
        return "" if value is None else spell(value)
    if "bytes" in name.split("_") and "per_s" not in name:
        return format_bytes(value)
    return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}" if abs(value) >= 1e5 else f"{value:,.6g}"


def results_table(cases: list[Case]) -> str:
    explained = any(case.outcome and case.outcome.bottleneck for case in cases)
    own = list(dict.fromkeys(name for case in cases for name in case.row.own_fields))
    memories = list(dict.fromkeys(name for case in cases if case.outcome for name in case.outcome.memory_bytes))

    def cells(case: Case) -> list[str]:
        run = case.outcome
        if not run:
            return [str(case.row.number), case.label, f"failed: {case.row.error}"]
        floor = f"{run.latency_ns / run.roofline_ns:.2f}×" if run.roofline_ns else ""
        return [str(case.row.number), case.label, f"{run.latency_ns:,.1f}", floor, f"{run.active_pes:.0f}",
                format_bytes(run.hbm_bytes), *(format_bytes(run.memory_bytes.get(name, 0)) for name in memories),
                format_bytes(run.ipcq_bytes),
                *(field_text(name, case.row.fields.get(name)) for name in own)] + [run.bottleneck] * explained

    head = ["Row", "Case", "Latency (ns)", "Over roofline", "PEs", "HBM", *memories, "Messages", *own]
    return table(head + ["Bottleneck"] * explained, range(2, len(head)), map(cells, cases))


def operator_table(run: Outcome) -> str:
    return table(["Operator", "Launches", "Time", "Of the latency"], range(1, 4), (
        [operator.name, f"{operator.count:,.0f}", format_time(operator.ns),
         format_share(operator.ns / (run.latency_ns or 1))]
        for operator in sorted(run.operators, key=lambda operator: -operator.ns)))


def explanation(run: Outcome) -> str:
    parts = [f"<p>{escape(run.sentence)}</p>"]
    if run.lines and run.latency_ns:
        parts.append(table(["Source line", "Operation", "Mostly", "Time", "Share"], range(3, 5), (
            [line.where, line.label, line.resource, format_time(line.ns), format_share(line.ns / run.latency_ns)]
            for line in run.lines[:MOST_LISTED])))
    if run.links:
        busiest = sorted(run.links, key=lambda link: -link.utilisation)[:MOST_LISTED]
        parts.append(table(["Busiest links", "Kind", "Carried", "Utilisation"], range(2, 4), (
            [link.name, link.kind, format_bytes(link.bytes), format_share(link.utilisation)] for link in busiest)))
    return "\n".join(parts)


def section(title: str, cases: Cases, has: Callable[[Outcome], object], describe: Callable[[Outcome], str]) -> str:
    """A part for each case that has something to say, or nothing."""
    shown, note = cases.at_most(MOST_EXPLAINED, [case for case in cases.all if case.outcome and has(case.outcome)])
    parts = [f"<h3>{escape(case.label)}</h3>\n{describe(case.outcome)}" for case in shown if case.outcome]
    return "\n".join([f"<h2>{escape(title + note)}</h2>", *parts]) if parts else ""


def settings_list(title: str, records: Iterable[dict[str, object]]) -> str:
    """Each key with the values that it takes."""
    values: dict[str, dict[str, None]] = {}
    for record in records:
        for key, value in record.items():
            values.setdefault(key, {})[spell(value)] = None

    def listed(taken: list[str]) -> str:
        return "; ".join(taken if len(taken) <= 12 else [*taken[:10], "…", taken[-1]])

    items = "\n".join(f"<li><span>{escape(key)}:</span> {escape(listed(list(taken)))}</li>"
                      for key, taken in values.items())
    return f'<h3>{title}</h3>\n<ul class="keys">\n{items}\n</ul>' if values else ""


def figure(picture: Picture) -> str:
    return (f'<figure><img alt="{escape(picture.caption)}" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(picture.svg).decode()}">\n'
            f"<figcaption>{escape(picture.caption)} <code>{picture.stem}.svg</code></figcaption></figure>")


def render_page(results: Results, cases: Cases, pictures: list[Picture]) -> str:
    rows = [case.row for case in cases.all]
    failures = sum(not row.outcome for row in rows)
    count = f"{len(rows)} of {len(results.rows)}" if len(rows) < len(results.rows) else len(rows)
    return "\n".join([
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        'content="default-src \'none\'; img-src data:; style-src \'unsafe-inline\'">',
        f"<title>{escape(results.bench)}: kernbench</title>\n<style>{STYLE}</style>\n</head>\n<body>",
        f"<h1>{escape(results.bench)}</h1>",
        f'<p class="note">From kernbench {escape(results.version)}. Rows: {count}. Failed: {failures}.</p>',
        "<h2>Results</h2>",
        results_table(cases.all),
        *(["<h2>Figures</h2>"] if pictures else []),
        *(figure(picture) for picture in pictures),
        section("Time by operator", cases, lambda run: len(run.operators) > 1, operator_table),
        section("Explanations", cases, lambda run: run.bottleneck, explanation)
        or '<p class="note">Run with <code>--explain</code> to add the critical path and the maps of links.</p>',
        "<h2>Configuration</h2>",
        settings_list("Parameters", (row.params for row in rows)),
        settings_list("Machine", (results.topology | row.overrides for row in rows)),
        "</body>\n</html>\n",
    ])
