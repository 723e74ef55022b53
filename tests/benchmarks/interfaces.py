"""The groups that compare the command, C++ and Python."""

import json
import random
import sys
import tempfile

from measure import BUILD, PEERS, PROGRAMS, compare, digits, execute, judged, medians, run, table

FROM_PYTHON = [BUILD / "apps/python/python3", PEERS.parent / "from_python.py"]

# A bench, a panel, and its parameters at a small size and at ten times the usual one. No size divides into tiles.
WORKS = [
    ("gqa-prefill", "cube_sp_pe_sp", "d_head=96 h_q=6 causal=true", "S_kv=411", "S_kv=41003"),
    ("gqa-decode", "cube_sp_pe_tp", "d_head=96 h_q=6 batch=3", "S_kv=1301", "S_kv=1310003"),
    ("gqa-llama70b", "multi_user_prefill", "d_head=96 h_q=6", "T_q=3 S_kv=7", "T_q=163 S_kv=641"),
    ("gqa-long-context", "prefill_64k", "d_head=96 T_q=5", "S_kv=6551", "S_kv=655363"),
    ("gemm", "sharded", "C=3 P=7", "M=101 N=97 K=103", "M=10243 N=10007 K=10301"),
    ("llm", "prefill", "", "prompt=41", "prompt=41003"),
    ("llm", "decode", "batch=7", "context=41", "context=41003"),
    ("serve", "colocated", "prompt=701 generate=53 rate=3", "requests=7", "requests=20011"),
    ("collective", "auto", "cubes=13 pes=7", "elements=1009", "elements=10485767"),
    ("transfers", "replay", "", "transfers=101", "transfers=100003"),
]


def seconds_and_latency(*command):
    return tuple(map(float, execute(*command).text.split()))


def through_each(bench, panel, words, traffic):
    """The CPU seconds of the whole command, of `run_study` and of `kb.run`."""
    params = dict(word.split("=") for word in words.split())
    inputs = {"transfers": traffic} if params.pop("transfers", None) else {}
    assignments = [f"{name}={value}" for name, value in params.items()]
    command = run(f"{bench} --panel {panel} --timing-only --threads 1" + "".join(f" -p {each}" for each in assignments)
                  + "".join(f" --input {name}={path}" for name, path in inputs.items()))
    cpp = seconds_and_latency(PROGRAMS / "study", bench, panel, inputs.get("transfers", ""), *assignments)
    arguments = dict(bench=bench, panel=panel, params=params, inputs=inputs, timing_only=True)
    python = seconds_and_latency(*FROM_PYTHON, "study", json.dumps(arguments))
    if len({json.loads(command.text)["rows"][0]["latency_ns"], cpp[1], python[1]}) != 1:
        sys.exit(f"{bench} {words} has different latencies")
    return command.cpu, cpp[0], python[0]


def write_traffic(file, count):
    draw = random.Random(count).randrange
    json.dump([{"pe": draw(512), "op": "read", "slice": draw(512), "bytes": draw(1, 9000), "at_ns": 3 * i}
               for i in range(count)], file)
    file.flush()


def interfaces():
    rows = []
    for bench, panel, common, *sizes in WORKS:
        for size in sizes:
            with tempfile.NamedTemporaryFile("w", suffix=".json") as traffic:
                if bench == "transfers":
                    write_traffic(traffic, int(size.partition("=")[2]))
                times = medians(lambda: through_each(bench, panel, f"{common} {size}", traffic.name))
            named = size == sizes[0]
            rows.append([f"`{bench}`, `{panel}`" * named, f"`{common}`" * bool(named and common), f"`{size}`",
                         *(digits(1e3 * seconds) for seconds in times)])
    table("Bench and panel | With | Size | Command (ms) | C++ (ms) | Python (ms)", rows)


def python():
    simpy = [sys.executable, PEERS / "engine_simpy.py", "pingpong", 2, 200_000]
    ours, theirs = medians(lambda: (execute(*FROM_PYTHON, "kernel").last_number, execute(*simpy).last_number))
    rows = [["Million commands a second of a Python kernel; events of SimPy's two queues", digits(ours / 1e6),
             digits(theirs / 1e6), *judged(ours / theirs, at_least=2)]]
    for name, options, arguments in [
        ("the timing-only prefill study", "gqa-prefill --timing-only", dict(bench="gqa-prefill", timing_only=True)),
        ("prefill case 1 with values", "gqa-prefill --panel cube_sp_pe_tp",
         dict(bench="gqa-prefill", panel="cube_sp_pe_tp")),
        ("a token of Llama-3.1-70B", "llm --panel decode", dict(bench="llm", panel="decode")),
    ]:
        rows.append(compare(f"`kb.run` of {name}; the command", "s",
                            lambda: seconds_and_latency(*FROM_PYTHON, "study", json.dumps(arguments))[0],
                            lambda: run(options + " --threads 1").cpu, at_most=1.05, count=3))
    table("From Python | First | Second | Ratio | Target", rows)
