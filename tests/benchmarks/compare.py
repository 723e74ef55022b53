"""compare.py BUILD GROUP...: measures kernbench beside its peers, and prints each ratio with its target.

Both sides of a ratio run in turn, five times, and the medians are compared. A missed target is printed, not an error:
it may only mean a busy machine.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

RUNS = 5
BUILD = Path(sys.argv[1])
PROGRAMS = BUILD / "tests/benchmarks"
PEERS = Path(__file__).parent / "peers"
# OpenBLAS must pick the code for this processor by itself.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
ENVIRONMENT["OPENBLAS_NUM_THREADS"] = "1"


class Outcome(NamedTuple):
    text: str
    seconds: float
    peak_mib: float

    @property
    def last_number(self):
        return float(self.text.split()[-1])

    @property
    def row(self):
        return json.loads(self.text)["rows"][0]


def execute(*command):
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)], env=ENVIRONMENT,
                              capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"{command} failed:\n{done.stderr}")
        return Outcome(done.stdout, seconds, int(peak.read()) / 1024)


def run(options):
    return execute(BUILD / "apps/kernbench", "run", "--json", "-", "--bench", *options.split())


def operations_a_second(options):
    row = run(options + " --timing-only --threads 1").row
    return sum(row["op_log_summary"].values()) / row["host"]["seconds"]


def report(name, figures, value, at_least=None, at_most=None):
    target = f"at least {at_least}" if at_least else f"at most {at_most}" if at_most else "no target"
    missed = value < (at_least or 0) or value > (at_most or value)
    print(f"{name:58} {figures:28} {value:8.2f}  ({target}){'  MISSED' if missed else ''}", flush=True)


def medians(measure):
    return [statistics.median(column) for column in zip(*(measure() for _ in range(RUNS)))]


def compare(name, unit, first, second, **target):
    a, b = medians(lambda: (first(), second()))
    report(name, f"{a:.3g} / {b:.3g} {unit}", a / b, **target)


def engine_rate(program, workload, n, events):
    return execute(*program, workload, n, events).last_number / 1e6


OURS = [PROGRAMS / "engine"]
SYSTEMC = [PROGRAMS / "engine_systemc"]
SIMPY = [sys.executable, PEERS / "engine_simpy.py"]


def engine():
    for workload, n, target in [("hold", 1024, 5), ("pingpong", 2, 8), ("resource", 64, 6)]:
        ends = {execute(*program, workload, n, 20480).text.split()[4] for program in (OURS, SYSTEMC, SIMPY)}
        if len(ends) != 1:
            sys.exit(f"{workload} ends at different times: {ends}")
        ours, systemc, simpy = medians(lambda: [engine_rate(program, workload, n, events) for program, events in
                                                [(OURS, 20_000_000), (SYSTEMC, 4_000_000), (SIMPY, 200_000)]])
        report(f"{workload} {n} / SystemC", f"{ours:.3g} / {systemc:.3g} M events/s", ours / systemc, at_least=target)
        report(f"{workload} {n} / SimPy", f"{ours:.3g} / {simpy:.3g} M events/s", ours / simpy)


def ring_messages_a_second():
    row = run("collective --panel ring -p sips=2 -p cubes=16 -p elements=4194304 --timing-only").row
    return row["op_log_summary"]["ipcq_copy"] / row["host"]["seconds"]


def model():
    compare("prefill case 3, operations / SystemC's bare waits", "M/s",
            lambda: operations_a_second("gqa-prefill --panel cube_repl_pe_sp -p tile_kv=64") / 1e6,
            lambda: engine_rate(SYSTEMC, "hold", 1024, 4_000_000), at_least=1)
    compare("ring all-reduce on 256 PEs / SimGrid", "k messages/s", lambda: ring_messages_a_second() / 1e3,
            lambda: execute(PROGRAMS / "ring_simgrid", 256, 16777216).last_number / 1e3, at_least=3)
    for stagger in (0, 8):
        ours, simgrid = medians(lambda: map(float, execute(PROGRAMS / "all_to_all", stagger).text.split()[3::2]))
        report(f"all-to-all started {stagger} ns apart, SimGrid / ours", f"{simgrid:.3g} / {ours:.3g} s",
               simgrid / ours, at_least=3)
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as traffic:
        print("- {pe: 0, op: read, slice: 7, bytes: 1048576}", file=traffic, flush=True)
        transfer = f"transfers --input transfers={traffic.name} --set "
        compare("one transfer, start-up included, 4096 PEs / 8 PEs", "ms",
                lambda: 1e3 * run(transfer + "system.sips=32").seconds,
                lambda: 1e3 * run(transfer + "system.sips=1 --set sip.cubes.rows=1 --set sip.cubes.cols=1").seconds,
                at_most=3)


def values():
    case1 = "gqa-prefill --panel cube_sp_pe_tp --no-verify --threads "
    numpy, one, two, timing = medians(lambda: [
        execute(sys.executable, PEERS / "attention_numpy.py", 32768, 4096, 128).last_number,
        run(case1 + "1").seconds, run(case1 + "2").seconds, run("gqa-prefill --timing-only --threads 1").seconds])
    report("prefill case 1 with values / NumPy", f"{one:.3g} / {numpy:.3g} s", one / numpy, at_most=1.5)
    report("prefill case 1, one thread / two", f"{one:.3g} / {two:.3g} s", one / two, at_least=1.5)
    report("the prefill study, timing-only / NumPy", f"{timing:.3g} / {numpy:.3g} s", timing / numpy, at_most=2)


def growth():
    decode = "gqa-decode --panel cube_sp_pe_sp -p S_kv="
    gemm = "gemm --panel blocked -p C=8 -p P=8 -p M=16384 -p N=4096 -p K="
    reduce = "collective --panel hierarchical -p cubes=16 -p elements=262144 --set system.sips=40 -p sips="
    for name, small, large in [
        ("context, 1M to 10M keys", decode + "1048576", decode + "10485760"),
        ("GEMM volume", gemm + "2048", gemm + "20480"),
        ("decode, 512 to 5120 PEs", decode + "262144 -p batch=8", decode + "262144 -p batch=80 --set system.sips=40"),
        ("all-reduce, 512 to 5120 ranks", reduce + "4", reduce + "40"),
    ]:
        compare(f"time an operation: {name}", "ns", lambda: 1e9 / operations_a_second(large),
                lambda: 1e9 / operations_a_second(small), at_most=1.5)


def memory():
    layer = " -p h_q=64 -p h_kv=8 --timing-only"
    small = "gqa-decode --panel cube_sp_pe_sp --timing-only"
    for name, options, limit in [
        ("the prefill study with values", "gqa-prefill", 1024),
        ("the same, timing-only with --explain", "gqa-prefill --timing-only --explain", 1024),
        ("decode case 2 with values", "gqa-decode --panel cube_repl_pe_tp", 1024),
        ("16384-cubed GEMM on 64 PEs", "gemm --panel blocked -p C=8 -p P=8 -p M=16384 -p N=16384 -p K=16384 "
         "--timing-only", 200),
        ("Llama-3.1-70B layer, decode at 1M", "gqa-decode --panel cube_sp_pe_sp -p S_kv=1048576" + layer, 500),
        ("Llama-3.1-70B layer, prefill of 32K", "gqa-prefill --panel cube_sp_pe_tp -p S_kv=32768" + layer, 500),
        ("decode on 64 of 512 PEs", small, None),
        ("decode on 64 of 65536 PEs", small + " --set system.sips=512", None),
    ]:
        outcome = run(options)
        report(f"peak MiB: {name}", f"{outcome.seconds:.3g} s", outcome.peak_mib, at_most=limit)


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
                       "/usr/include/eigen3", source.name).seconds


ASIO_AND_EIGEN = """#include <utility>
#include <Eigen/Core>
#include <boost/asio.hpp>
boost::asio::awaitable<void> work() { co_return; }
void start(boost::asio::io_context& io) { boost::asio::co_spawn(io, work(), boost::asio::detached); }"""
KERNEL = """#include <kernbench/kernbench.hpp>
kernbench::Task<> work(kernbench::TLContext& tl) { co_await tl.zeros({1}); }
void start(kernbench::Context& ctx) { ctx.launch_on({0}, "work", work); }"""


def tools():
    compare("compiling a kernel / an Asio coroutine with Eigen", "s", lambda: compile_seconds(KERNEL),
            lambda: compile_seconds(ASIO_AND_EIGEN), at_most=0.5)
    study = "gqa-prefill --timing-only"
    compare("the prefill study, --explain / without", "s", lambda: run(study + " --explain").seconds,
            lambda: run(study).seconds, at_most=3)
    sizes = list(range(1_000_000, 1_000_064))
    compare("a sweep, one job / two", "s", lambda: sweep(1, S_kv=sizes).seconds, lambda: sweep(2, S_kv=sizes).seconds,
            at_least=1.7)
    many, few = (sweep(2, C=1, P=1, S_kv=list(range(1, 101)), seed=list(range(n))).peak_mib for n in (100, 10))
    report("peak memory of a sweep, 10,000 points / 1,000", f"{many:.3g} / {few:.3g} MiB", many / few, at_most=1.2)


for group in sys.argv[2:]:
    {group.__name__: group for group in (engine, model, values, growth, memory, tools)}[group]()
