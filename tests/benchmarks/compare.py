"""Measures kernbench beside its peers, and prints the tables of docs/performance.md.

Both sides of a ratio do the same job, in turn, and the medians are compared. Times are CPU time, except where threads
are the point. A missed target is shown in bold and is not an error: it may only mean a busy machine.
"""

import json
import math
import os
import sys
import tempfile
from pathlib import Path

from interfaces import interfaces, python  # noqa: F401
from measure import (BUILD, OPTIONS, PEERS, PROGRAMS, commands_a_second, compare, digits, execute, judged, medians,
                     pair, run, table)

# Each with the events that take it about a second.
OURS = ([PROGRAMS / "engine"], 20_000_000)
THREADS = ([PROGRAMS / "engine_systemc", "threads"], 4_000_000)
METHODS = ([PROGRAMS / "engine_systemc", "methods"], 8_000_000)
SIMPY = ([sys.executable, PEERS / "engine_simpy.py"], 200_000)


def engine_rate(program, workload, n):
    command, events = program
    return execute(*command, workload, n, events).last_number / 1e6


def engine():
    programs = (OURS, THREADS, METHODS, SIMPY)
    rows = []
    for name, workload, n, target in [("1024 timers", "hold", 1024, 5), ("Two queues", "pingpong", 2, 8),
                                      ("One lock for 64", "resource", 64, 6)]:
        ends = {execute(*command, workload, n, 20480).text.split()[4] for command, _ in programs}
        if len(ends) != 1:
            sys.exit(f"{workload} ends at different times: {ends}")
        rates = medians(lambda: [engine_rate(program, workload, n) for program in programs])
        rows.append([name, *map(digits, rates), digits(rates[0] / rates[2], 2),
                     *judged(rates[0] / rates[1], at_least=target)])
    table("Million events a second | kernbench | SystemC threads | SystemC methods | SimPy | Times methods | "
          "Times threads | Its target", rows)


def model():
    ring = "collective --panel ring -p sips=2 -p cubes=16 -p elements=4194304"
    ours, sampled, simgrid = medians(lambda: (run(ring + " --timing-only --no-reuse").cpu,
                                              run(ring + " --estimate").cpu,
                                              execute(PROGRAMS / "ring_simgrid", 256, 16777216).cpu))
    rows = [pair("Ring all-reduce of 16 MiB on 256 PEs", "s", ours, simgrid, simgrid / ours, at_least=3),
            pair("The same with `--estimate`", "s", sampled, simgrid, simgrid / sampled, at_least=5)]
    for name, stagger in [("All-to-all on 64 PEs: 4032 flows that start together", 0), ("The same, 8 ns apart", 8)]:
        ours, simgrid = medians(lambda: map(float, execute(PROGRAMS / "all_to_all", stagger).text.split()[3::2]))
        rows.append(pair(name, "s", ours, simgrid, simgrid / ours, at_least=3))
    table("The same job | kernbench | SimGrid | Times as fast | Target", rows)

    works = {"Prefill, case 1": "gqa-prefill --panel cube_sp_pe_tp",
             "Prefill, case 3": "gqa-prefill --panel cube_repl_pe_sp",
             "Decode of 1M keys, case 4": "gqa-decode --panel cube_sp_pe_sp -p S_kv=1048576", "The ring above": ring}
    threads, methods, *rates = medians(lambda: [engine_rate(THREADS, "hold", 1024), engine_rate(METHODS, "hold", 1024),
                                                *(commands_a_second(work) / 1e6 for work in works.values())])
    table("At default tiles | Million commands a second | Times SystemC's waits in methods | In threads | Its target",
          [[name, digits(rate), digits(rate / methods, 2), *judged(rate / threads, at_least=1)]
           for name, rate in zip(works, rates)])


def numpy_seconds():
    """N, the unit of the larger host times."""
    return execute(sys.executable, PEERS / "attention_numpy.py", 32768, 4096, 128).last_number


def values():
    case1 = "gqa-prefill --panel cube_sp_pe_tp --no-verify --threads "
    numpy, one, two, timing = medians(lambda: [
        numpy_seconds(), run(case1 + "1").wall, run(case1 + "2").wall,
        run("gqa-prefill --timing-only --threads 1").wall])
    table("Wall-clock time | First | Second | Ratio | Target", [
        pair("Prefill case 1 with values on one thread; NumPy", "s", one, numpy, one / numpy, at_most=1.5),
        pair("That case on one thread; on two", "s", one, two, one / two, at_least=1.5),
        pair("All four cases, timing-only, on one thread; NumPy", "s", timing, numpy, timing / numpy, at_most=2)])


def first_row(outcome):
    return json.loads(outcome.text)["rows"][0]


def in_n(options, command="run"):
    """The median CPU time on one thread in N, and the last run's outcome."""
    outcomes = []

    def measure():
        outcomes.append(execute(BUILD / "apps/kernbench", command, "--json", "-", "--threads", 1, "--bench",
                                *options.split()))
        return numpy_seconds(), outcomes[-1].cpu

    unit, ours = medians(measure)
    return ours / unit, outcomes[-1]


def shortcuts():
    group = "gqa-prefill --panel cube_sp_pe_tp -p causal=true -p S_kv="
    layer = " -p h_q=64 -p h_kv=8"
    direct = "collective --panel direct --timing-only -p cubes=16 "
    search = "gqa-decode -p batch=32 -p S_kv=8192" + layer
    one_group, _ = in_n(group + "32768 --timing-only")
    rows = [["One KV group of Llama-3.1-70B, causal prefill of 32K in case 1", *judged(one_group)]]
    for name, options, limit in [
        ("All 8 groups of the layer", group + "32768 --timing-only" + layer, float(digits(1.3 * one_group, 2))),
        ("The same at 1,048,576 tokens, `--estimate`", group + "1048576 --estimate" + layer, 2),
        ("`direct` all-reduce of 4 MiB on 128 ranks", direct + "-p elements=1048576", 4),
        ("`direct` all-to-all of 512 KiB on 512 PEs", direct + "-p sips=4 -p op=all_to_all -p elements=131072", 8),
    ]:
        rows.append([name, *judged(in_n(options)[0], at_most=limit)])
    host, outcome = in_n(search + " --estimate", "tune")
    rows.append(["`tune --estimate`, that layer's decode at batch 32 and 8192 keys", *judged(host, at_most=20)])
    table("Simulating less | Host time (N) | Target", rows)

    winner = first_row(outcome)["command"].split(" --bench ")[1].replace("--estimate", "--timing-only")
    best = first_row(execute(BUILD / "apps/kernbench", "tune", "--json", "-", "--timing-only", "--top", 1,
                             "--bench", *search.split()))["latency_ns"]
    table("That search | Latency | Target", [
        ["Its winner over that of a search without `--estimate`",
         *judged(first_row(run(winner))["latency_ns"] / best, at_most=1.02, count=4)]])


def model_row(name, options, share, limit, most_mib):
    host, outcome = in_n("llm --panel " + options)
    row = first_row(outcome)
    whole_machine = row["roofline_ns"] * math.prod(row["params"][axis] for axis in ("tp", "cp", "pp", "dp")) / 512
    return [name, digits(row["latency_ns"] / 1e6, 5),
            *judged(100 * whole_machine / row["latency_ns"], at_least=share, count=3),
            *judged(host, at_most=limit), judged(outcome.peak_mib, at_most=most_mib, count=3)[0]]


def llm():
    columns = " | Latency (ms) | Of the floor (%) | Target | Host time (N) | Target | Peak (MiB)"
    table("Llama-3.1-70B" + columns, [model_row(*work, 500) for work in [
        ("Decode, batch 1, context 8192", "decode -p context=8192", 60, 2),
        ("Decode, batch 32, context 131,072", "decode -p batch=32 -p context=131072", 80, 3),
        ("Prefill of 32,768 tokens", "prefill -p prompt=32768", 75, 60),
        ("The same, `--estimate`", "prefill -p prompt=32768 --estimate", 75, 4),
        ("Prefill of 1,048,576 tokens, `--estimate`", "prefill -p prompt=1048576 --estimate", 75, 6)]])
    table("With experts, `--estimate`" + columns, [model_row(name, options + " --estimate", 50, 20, 1024)
                                                   for name, options in [
        ("DeepSeek-V3 decode, batch 256, context 4096", "decode --model deepseek-v3 -p batch=256"),
        ("Qwen3-235B prefill of 8192 tokens", "prefill --model qwen3-235b-a22b -p prompt=8192")]])


def serve():
    """Printed only, since it needs the trace."""
    trace = Path(os.environ.get("KERNBENCH_REFERENCE_DATA", "")) / "traces/azure_conv.csv"
    if not trace.exists():
        print("serve needs traces/azure_conv.csv in the folder of -Dreference_data")
        return
    for requests, limit in [(2000, 30), (20000, 60)]:
        host, outcome = in_n(f"serve --input requests={trace} -p requests={requests}")
        print(f"{requests} requests: {digits(host)} N (at most {limit}), {outcome.peak_mib:.0f} MiB (at most 500)")


def growth():
    decode = "gqa-decode --panel cube_sp_pe_sp -p S_kv="
    gemm = "gemm --panel blocked -p C=8 -p P=8 -p M=16384 -p N=4096 -p K="
    reduce = "collective --panel hierarchical -p cubes=16 -p elements=262144 --set system.sips=40 -p sips="
    table("Host time a command | Large | Small | Ratio | Target", [
        compare(name, "ns", lambda: 1e9 / commands_a_second(large), lambda: 1e9 / commands_a_second(small), at_most=1.5)
        for name, small, large in [
            ("Decode of 10M keys; of 1M", decode + "1048576", decode + "10485760"),
            ("GEMM with K = 20480; 2048", gemm + "2048", gemm + "20480"),
            ("Decode on 5120 PEs; on 512", decode + "262144 -p batch=8",
             decode + "262144 -p batch=80 --set system.sips=40"),
            ("Hierarchical all-reduce on 5120 ranks; on 512", reduce + "4", reduce + "40")]])


def memory():
    layer = " -p h_q=64 -p h_kv=8 --timing-only"
    small = "gqa-decode --panel cube_sp_pe_sp --timing-only"
    long = "gqa-prefill --panel cube_sp_pe_tp -p S_kv=65536 --timing-only"
    rows = []
    with tempfile.NamedTemporaryFile("w", suffix=".json") as traffic:
        print(json.dumps([{"pe": i % 512, "op": "read", "slice": i % 512, "bytes": 4096} for i in range(500_000)]),
              file=traffic, flush=True)
        for name, options, limit in [
            ("The prefill study, with values and their check", "gqa-prefill", 1024),
            ("The same, `--timing-only --explain`", "gqa-prefill --timing-only --explain", 1024),
            ("Prefill case 1 at 64K tokens, `--timing-only --explain`", long + " --explain", 100),
            ("The same with `--sanitize` instead", long + " --sanitize", None),
            ("Decode case 2 at 131,072 tokens, with values", "gqa-decode --panel cube_repl_pe_tp", 1024),
            ("A 16384-cubed GEMM on 64 PEs, timing-only",
             "gemm --panel blocked -p C=8 -p P=8 -p M=16384 -p N=16384 -p K=16384 --timing-only", 200),
            ("A Llama-3.1-70B layer's attention on 512 PEs, timing-only: decode at 1M tokens",
             "gqa-decode --panel cube_sp_pe_sp -p S_kv=1048576" + layer, 500),
            ("The same: prefill of 32K in case 1", "gqa-prefill --panel cube_sp_pe_tp -p S_kv=32768" + layer, 500),
            ("Decode on 64 PEs of 512, timing-only", small, None),
            ("The same on 64 of 65,536", small + " --set system.sips=512", None),
            ("500,000 transfers that are due at once", f"transfers --input transfers={traffic.name}", None),
        ]:
            outcome = run(options)
            rows.append([name, digits(outcome.cpu, 2), *judged(outcome.peak_mib, at_most=limit, count=3)])
    table("Work | CPU time (s) | Peak (MiB) | Its target", rows)


def sweep(jobs, **params):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "sweep.json"
        file.write_text(json.dumps({"bench": "gqa-decode", "panels": "cube_sp_pe_sp", "timing_only": True,
                                    "params": params}))
        return execute(BUILD / "apps/kernbench", "sweep", file, "--out", Path(folder) / "out", "--jobs", jobs)


def compile_seconds(text):
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        print(text, file=source, flush=True)
        return execute("g++", "-std=c++20", "-O2", "-c", "-o", os.devnull, "-I", PEERS.parents[2] / "lib", "-I",
                       "/usr/include/eigen3", source.name).cpu


ASIO_AND_EIGEN = """#include <utility>
#include <Eigen/Core>
#include <boost/asio.hpp>
boost::asio::awaitable<void> work() { co_return; }
void start(boost::asio::io_context& io) { boost::asio::co_spawn(io, work(), boost::asio::detached); }"""
KERNEL = """#include <kernbench/kernbench.hpp>
kernbench::Task<> work(kernbench::TLContext& tl) { co_await tl.zeros({1}); }
void start(kernbench::Context& ctx) { ctx.launch_on({0}, "work", work); }"""


def tools():
    study = "gqa-prefill --timing-only"
    sizes = list(range(1_000_000, 1_000_064))
    many, few = (sweep(2, C=1, P=1, S_kv=list(range(1, 101)), seed=list(range(n))).peak_mib for n in (100, 10))
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as traffic:
        print("- {pe: 0, op: read, slice: 7, bytes: 1048576}", file=traffic, flush=True)
        transfer = f"transfers --input transfers={traffic.name} --set system.sips="
        table("Work | First | Second | Ratio | Target", [
            compare("Compiling a kernel; an Asio coroutine with Eigen", "s", lambda: compile_seconds(KERNEL),
                    lambda: compile_seconds(ASIO_AND_EIGEN), at_most=0.5),
            compare("Start-up and one transfer on 4096 PEs; on 8", "ms", lambda: 1e3 * run(transfer + "32").cpu,
                    lambda: 1e3 * run(transfer + "1 --set sip.cubes.rows=1 --set sip.cubes.cols=1").cpu, at_most=3),
            compare("The timing-only prefill study with `--explain`; without", "s",
                    lambda: run(study + " --explain").cpu, lambda: run(study).cpu, at_most=3),
            compare("A sweep's wall-clock time on one job; on two", "s", lambda: sweep(1, S_kv=sizes).wall,
                    lambda: sweep(2, S_kv=sizes).wall, at_least=1.7),
            pair("Peak memory of a sweep of 10,000 points; of 1,000", "MiB", many, few, many / few, at_most=1.2)])


for group in OPTIONS.groups:
    globals()[group]()
