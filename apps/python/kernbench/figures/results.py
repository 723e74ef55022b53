"""Reads a result file, a sweep's or a tuning run's, into plain records."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .fields import LARGEST_NUMBER, Field, InputError, is_number

ENGINES = ("pe_gemm", "pe_math", "pe_fetch_store", "pe_cpu", "pe_dma", "pe_ipcq")
RESOURCES = ENGINES + ("hbm", "port", "cube_link", "sip_link", "system_link", "rack_link", "memory", "launch")
ELEMENT_BYTES = {"f32": 4, "i32": 4, "f16": 2, "bf16": 2, "f8": 1, "i8": 1}
PANEL = "panel"
ENERGY = "energy_pj"
# The rest of a row is its energy and price, and what its bench adds.
NAMING_FIELDS = {"panel", "name", "params", "set", "error", "command"}
COMMON_FIELDS = {"ok", "latency_ns", "roofline_ns", "peak", "engine_occupancy_ns", "active_pes", "op_log_summary",
                 "bytes", "flops", "scratch_peak_bytes", "operators", "critical_path_ns", "bottleneck", "explanation",
                 "critical_path_lines", "links", "what_if", "verify", "host"}
# Long lists, which figures show better than a table.
DRAWN_FIELDS = {"distribution", "timeline", "search"}


@dataclass(frozen=True)
class Machine:
    """What the figures need of a topology."""

    pe_rows: int
    pe_cols: int
    cube_rows: int
    cube_cols: int
    sips: int
    slice_gb_s: float
    port_gb_s: float
    flops_per_ns_at_16_bits: float
    memory_gb_s: dict[str, float] = field(default_factory=dict)
    """Of each shared memory, in one cube."""

    @property
    def pes_per_sip(self) -> int:
        return self.pe_rows * self.pe_cols * self.cube_rows * self.cube_cols


@dataclass(frozen=True)
class Link:
    name: str
    kind: str
    source: int
    target: int
    bytes: float
    utilisation: float


@dataclass(frozen=True)
class SourceLine:
    where: str
    label: str
    resource: str
    ns: float


@dataclass(frozen=True)
class Operator:
    name: str
    count: float
    ns: float


@dataclass(frozen=True)
class Outcome:
    """What a row that ran measured. The last five are empty without --explain."""

    machine: Machine
    latency_ns: float
    roofline_ns: float
    active_pes: float
    occupancy_ns: dict[str, float]
    flops: float
    peak_flops_per_ns: float
    hbm_bytes: float
    ipcq_bytes: float
    operators: list[Operator]
    memory_bytes: dict[str, float]
    """Read and written, of each shared memory."""
    pes_in_a_cube: float
    """Of the active ones."""
    critical_path_ns: dict[str, float] = field(default_factory=dict)
    bottleneck: str = ""
    sentence: str = ""
    lines: list[SourceLine] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)


@dataclass(frozen=True)
class Row:
    number: int
    """Its place in the file, from 1."""
    name: str
    long_name: str
    params: dict[str, Any]
    overrides: dict[str, Any]
    fields: dict[str, Any]
    """All that it reports, under dotted names, and the sum of its energy."""
    outcome: Outcome | None
    error: str
    tuned: bool

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self.overrides | self.params

    @cached_property
    def values(self) -> dict[str, Any]:
        """What an option may name. A field that is named like a setting is `row.NAME`."""
        fields = {f"row.{key}" if key in self.settings else key: value for key, value in self.fields.items()}
        return self.settings | fields | {PANEL: self.name}

    @property
    def own_fields(self) -> dict[str, Any]:
        return {key: value for key, value in self.fields.items()
                if key.partition(".")[0] not in COMMON_FIELDS | DRAWN_FIELDS and not key.startswith(f"{ENERGY}.")}


@dataclass(frozen=True)
class Results:
    bench: str
    version: str
    topology: dict[str, Any]
    rows: list[Row]


def read_machine(keys: dict[str, Any]) -> Machine:
    def key(name: str) -> Field:
        return Field(keys.get(name), f"topology.{name}")

    pe_rows, pe_cols, cube_rows, cube_cols = (
        key(f"{grid}.{axis}").whole(1, 256) for grid in ("cube.pes", "sip.cubes") for axis in ("rows", "cols"))
    multiply_adds = key("pe.gemm.rows").number() * key("pe.gemm.cols").number() * key("pe.gemm.depth").number()
    return Machine(pe_rows, pe_cols, cube_rows, cube_cols, key("system.sips").whole(1, 512),
                   key("cube.hbm.bandwidth_gb_s").number() / (pe_rows * pe_cols),
                   key("pe.port_gb_s").number(LARGEST_NUMBER),
                   2 * multiply_adds * key("pe.clock_ghz").number(),
                   {name.split(".")[2]: key(name).number() for name in keys
                    if name.startswith("cube.memories.") and name.endswith(".bandwidth_gb_s")})


def read_link(link: Field, machine: Machine) -> Link:
    last_pe = machine.sips * machine.pes_per_sip - 1
    switch = -2 if link["kind"].text() == "rack_link" else -1
    return Link(link["name"].text(), link["kind"].text(), link["from"].whole(switch, last_pe),
                link["to"].whole(switch, last_pe), link["bytes"].number(), link["utilisation"].number())


def read_outcome(row: Field, machine: Machine) -> Outcome:
    element_bytes = ELEMENT_BYTES.get(row["params"]["dtype"].text("f16"), 2)
    return Outcome(
        machine=machine,
        latency_ns=row["latency_ns"].number(),
        roofline_ns=row["roofline_ns"].number(0),
        active_pes=row["active_pes"].number(0),
        occupancy_ns={key: time.number() for key, time in row["engine_occupancy_ns"].members().items()},
        flops=row["flops"].number(0),
        peak_flops_per_ns=row["peak"]["flops_per_ns"].number(machine.flops_per_ns_at_16_bits * 2 / element_bytes),
        hbm_bytes=row["bytes"]["hbm_read"].number(0) + row["bytes"]["hbm_write"].number(0),
        ipcq_bytes=row["bytes"]["ipcq"].number(0),
        operators=[Operator(entry["name"].text(), entry["count"].number(), entry["ns"].number())
                   for entry in row["operators"].items()],
        memory_bytes={name: traffic["read"].number(0) + traffic["write"].number(0)
                      for name, traffic in row["bytes"]["memories"].members().items()},
        pes_in_a_cube=row["params"]["P"].value if is_number(row["params"]["P"].value)
        else min(row["active_pes"].number(0), machine.pe_rows * machine.pe_cols),
        critical_path_ns={key: time.number() for key, time in row["critical_path_ns"].members().items()},
        bottleneck=row["bottleneck"].text(""),
        sentence=row["explanation"].text(""),
        lines=[SourceLine(line["where"].text(), line["label"].text(), line["resource"].text(), line["ns"].number())
               for line in row["critical_path_lines"].items()],
        links=[read_link(link, machine) for link in row["links"].items()],
    )


def read_row(number: int, row: Field, topology: dict[str, Any]) -> Row:
    overrides = row["set"].flatten()
    ok = row["ok"].flag()
    fields = Field({key: value for key, value in row.value.items() if key not in NAMING_FIELDS}).flatten()
    parts = [part.value for part in row[ENERGY].members().values()] if isinstance(row[ENERGY].value, dict) else []
    if parts and all(map(is_number, parts)):
        fields[ENERGY] = sum(parts)
    return Row(number=number,
               name=row["name"].text(row["panel"].text("")),
               long_name=row["panel"].text(""),
               params=row["params"].flatten(),
               overrides=overrides,
               fields=fields,
               outcome=read_outcome(row, read_machine(topology | overrides)) if ok else None,
               error="" if ok else row["error"].text(""),
               tuned=row["command"].value is not None)


def parse_results(data: bytes) -> Results:
    try:
        document = Field(json.loads(data))
        if not isinstance(document.value, dict) or "schema" not in document.value:
            raise InputError("not a result file; `kernbench run --json FILE` and `kernbench sweep` write those")
        if document["schema"].value != 1:
            document["schema"].refuse("1, the only schema that this version reads")
        topology = document["topology"].flatten()
        rows = [read_row(number, row, topology) for number, row in enumerate(document["rows"].items(), 1)]
    except ValueError as error:
        raise InputError(f"not JSON: {error}") from error
    except RecursionError as error:
        raise InputError("nested too deeply to be a result file") from error
    if not rows:
        raise InputError("rows: there is nothing to draw")
    return Results(document["bench"].text(), document["version"].text(""), topology, rows)
