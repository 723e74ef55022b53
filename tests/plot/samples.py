"""Small result files with round numbers, so that what a figure should show can be worked out."""

import json
from typing import Any

from figures.results import Results, parse_results

Json = dict[str, Any]

TOPOLOGY = {
    "system": {"sips": 2}, "sip": {"cubes": {"rows": 2, "cols": 2}},
    "cube": {"pes": {"rows": 2, "cols": 4}, "hbm": {"bandwidth_gb_s": 1024.0}},
    "pe": {"clock_ghz": 1.0, "gemm": {"rows": 32, "cols": 32, "depth": 4}},
}


def link(kind: str, source: int, target: int, utilisation: float) -> Json:
    return {"name": f"{source}->{target}", "kind": kind, "from": source, "to": target, "bytes": 4096,
            "utilisation": utilisation}


def row(name: str, latency_ns: float = 2000, **more: object) -> Json:
    return {"panel": f"long_{name}", "name": name, "params": {"dtype": "f16"}, "ok": True, "latency_ns": latency_ns,
            "roofline_ns": 500.0, "engine_occupancy_ns": {"pe_gemm": 3 * latency_ns, "pe_dma": latency_ns},
            "active_pes": 4, "bytes": {"hbm_read": 3000, "hbm_write": 1000}, "flops": 400_000} | more


def explained(name: str, latency_ns: float = 2000, **more: object) -> Json:
    return row(name, latency_ns, critical_path_ns={"hbm": 0.25 * latency_ns, "pe_gemm": 0.75 * latency_ns, "port": 0},
               bottleneck="pe_gemm", explanation=f"The bottleneck of {name} is the GEMM array.",
               critical_path_lines=[{"where": "k.cpp:7", "label": "gemm", "resource": "pe_gemm", "ns": latency_ns}],
               links=[link("hbm", 0, 0, 0.8), link("cube_link", 0, 1, 0.4), link("sip_link", 3, 8, 0.2),
                      link("port", 0, 0, 0.9), link("system_link", 0, -1, 0.1),
                      link("system_link", -1, 32, 0.1)]) | more


def failed(name: str, **more: object) -> Json:
    return {"name": name, "ok": False, "error": "scratch overflow"} | more


def document(*rows: Json, **more: object) -> Json:
    return {"schema": 1, "version": "0.1.0", "bench": "demo", "topology": TOPOLOGY, "rows": list(rows)} | more


def results(*rows: Json) -> Results:
    return parse_results(json.dumps(document(*rows)).encode())


def sweep_rows() -> list[Json]:
    """Two panels, three lengths and two bandwidths. `tile` follows the length, and one point fails."""
    rows = [row(panel, scale * length / bandwidth, params={"length": length, "tile": length // 4},
                set={"cube.hbm.bandwidth_gb_s": bandwidth})
            for panel, scale in (("a", 100), ("b", 300)) for length in (512, 2048, 8192) for bandwidth in (512, 1024)]
    return rows[:-1] + [failed("b", params={"length": 8192}, set={"cube.hbm.bandwidth_gb_s": 1024})]
