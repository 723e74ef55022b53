"""Studies, Python benches and figures."""

import contextlib
import io
import json
import os
import signal
import tempfile
import threading
import time
import traceback
from pathlib import Path

import matplotlib
import numpy as np
import pandas

import kernbench as kb
from support import BUILD, Case, command, example, line_of, noise, output_of, simulated

TINY = dict(model_type="llama", hidden_size=64, intermediate_size=96, num_hidden_layers=2, vocab_size=100,
            num_attention_heads=4, num_key_value_heads=2)
ENDLESS = dict(bench="gqa-prefill", params={"S_kv": 1 << 22}, timing_only=True)


class InAFolder(Case):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)


class StockBenches(InAFolder):
    def test_rows_equal_the_commands(self):
        rows = kb.run("gqa-decode", ["cube_sp_pe_sp", "cube_sp_pe_tp"], explain=True, jitter=0,
                      params={"S_kv": np.int64(500), "batch": 2, "kv_lens": [500, 77], "causal": True, "window": None,
                              "dtype": np.float32, "scale": 0.1},
                      set={"system.sips": 2, "sip.cubes": {"rows": 2, "cols": 4}, "system.network": "ring"})
        file = command("run --bench gqa-decode --panel cube_sp_pe_sp --panel cube_sp_pe_tp --explain --jitter 0 "
                       "-p S_kv=500 -p batch=2 -p kv_lens=500,77 -p causal=true -p dtype=f32 -p scale=0.1 "
                       "--set system.sips=2 --set sip.cubes.rows=2 --set system.network=ring")
        self.assertEqual(simulated(rows), simulated(file.pop("rows")))
        self.assertEqual(rows[0].heading, file)
        self.assertEqual(list(pandas.json_normalize(rows)["params.S_kv"]), [500, 500])

    def test_a_model_and_a_machine_may_be_maps(self):
        Path("config.json").write_text(json.dumps(TINY))
        expected = command("run --bench llm --panel decode --model config.json -p context=50 --set system.sips=1")
        for machine in ({"system": {"sips": 1}}, kb.load_topology(set={"system.sips": 1})):
            rows = kb.run("llm", panel="decode", model=TINY, params={"context": 50}, topology=machine)
            self.assertEqual(simulated(rows), simulated(expected["rows"]))

    def test_arrays_go_in_and_come_out(self):
        a, b = noise(70, 130), noise(45, 130, seed=2).T
        (row,) = kb.run("gemm", "blocked", inputs={"a": a, "b": b}, outputs="out", trace=Path("trace.json"))
        self.assert_close(row.outputs["out"], a @ b)
        self.assertIn("traceEvents", Path("trace.json").read_text())
        kb.run("gemm", "blocked", inputs={"a": a, "b": b}, outputs={"out": "out.npy"})
        np.testing.assert_array_equal(np.load("out.npy"), row.outputs["out"])
        (row,) = kb.run("transfers", inputs={"transfers": [{"pe": 0, "op": "read", "slice": 7, "bytes": 4096}]})
        self.assertEqual(row["bytes"]["hbm_read"], 4096)

    def test_requests_may_be_a_data_frame(self):
        requests = pandas.DataFrame({"TIMESTAMP": pandas.date_range("2024-01-01", periods=3, freq="10ms"),
                                     "ContextTokens": [5, 40, 17], "GeneratedTokens": [2, 1, 3]})
        requests.to_csv("requests.csv", index=False)
        ours, theirs = (kb.run("serve", "colocated", model=TINY, set={"system.sips": 1}, inputs={"requests": given},
                               outputs="requests") for given in (requests, "requests.csv"))
        self.assertEqual(simulated(ours), simulated(theirs))
        self.assertEqual(len(ours[0].outputs["requests"].splitlines()), 4)
        self.assertIn("serve", kb.plot.timeline(ours).texts[0].get_text())

    def test_a_sweep_equals_the_commands_and_resumes(self):
        Path("one.yaml").write_text("system: {sips: 1}")
        keys = dict(params={"S_kv": [512, 1024], "C": [1, 2]}, set={"pe.clock_ghz": [1.0, 2.0]}, zip=["S_kv", "C"],
                    timing_only=True, topology="one.yaml")
        Path("sweep.json").write_text(json.dumps({"bench": "gqa-decode", "panels": "cube_sp_pe_sp", **keys}))
        output_of(BUILD / "apps/kernbench", "sweep", "sweep.json", "--out", "theirs")
        keys["params"] = {"S_kv": range(512, 1025, 512), "C": np.array([1, 2])}
        rows = kb.sweep("gqa-decode", panels="cube_sp_pe_sp", **keys, out="ours")
        self.assertEqual((len(rows), simulated(rows)), (4, simulated(kb.load_rows("theirs"))))
        self.assertEqual(kb.sweep(file="sweep.json", out="ours"), rows)  # With the same host times.

    def test_tune_equals_the_commands(self):
        rows = kb.tune("gqa-decode", params={"S_kv": 512, "C": 1, "P": 2}, top=2, minimise="energy")
        expected = command("tune --bench gqa-decode -p S_kv=512 -p C=1 -p P=2 --top 2 --minimise energy")["rows"]
        self.assertEqual(simulated(rows), simulated(expected))
        self.assertEqual(rows[0]["command"].split()[1:], expected[0]["command"].split()[1:])

    def test_errors_have_our_messages_and_name_no_hidden_file(self):
        for call, message in [
            (lambda: kb.run("gem"), "^unknown bench 'gem'; did you mean 'gemm'"),
            (lambda: kb.run("gemm", params={"M": -1}), "^parameter 'M': "),
            (lambda: kb.run("gemm", inputs={"a": [[1j]]}), "^a: .*complex"),
            (lambda: kb.run("gemm", topology={"cub": {}}), "^topology: .*did you mean 'cube'"),
            (lambda: kb.sweep("gemm", params={"m": [1, 2]}), "^sweep: params.m: .*did you mean 'M'"),
            (lambda: kb.sweep("gemm", file="s.yaml"), "does not go with bench"),
            (lambda: kb.describe("nothing"), "^unknown bench"),
        ]:
            self.assertRaisesRegex(kb.InputError, message, call)
        with self.assertRaisesRegex(kb.Error, "^blocked: .*limit of 10 events") as caught:
            kb.run("gemm", "blocked", max_events=10)
        self.assertEqual([row["ok"] for row in caught.exception.rows], [False])


async def exp_kernel(tl, x, y, block):
    for rows in kb.blocks(x.shape[0], block):  # cuts
        with tl.scratch_scope():
            await tl.store(y[rows], await tl.exp(await tl.load(x[rows])))


def run_exp(run):
    ctx, by_rows = run.context, kb.DPPolicy(pe="row_wise", num_pes=8)
    x = ctx.random((run["rows"], 128), "f32", 1, by_rows, "x")
    y = ctx.empty(x.shape, "f32", by_rows, "y")
    result = ctx.launch("exp", exp_kernel, x, y, run["block"])
    if run.verifying:
        run.verify(y, np.exp(np.float64(ctx.to_host(x))))
    return result


def exp_bench(panel=run_exp, **more):
    return kb.Bench("exp", {"blocked": panel}, {"rows": 1000, "block": 16}, tunables={"block": [8, 32, 128]}, **more)


class PythonBenches(InAFolder):
    def test_it_is_tuned_as_its_twin_is(self):
        ours = simulated(kb.tune(exp_bench()))
        theirs = simulated(command("tune --bench exp", "apps/examples/own_bench")["rows"])
        self.assertAlmostEqual(ours[0].pop("verify")["rel_l2"], theirs[0].pop("verify")["rel_l2"], 12)
        self.assertEqual((len(ours), ours), (4, theirs))

    def test_a_sweep_gives_the_same_rows_on_several_threads_and_warns_of_failures(self):
        with self.assertWarnsRegex(kb.FailedRows, line_of(exp_kernel, "cuts") + ".*a block needs at least one"):
            one, several = (kb.sweep(exp_bench(), params={"block": range(6)}, jobs=jobs) for jobs in (None, 3))
        self.assertEqual([row["ok"] for row in one], [False] + [True] * 5)
        self.assertEqual(simulated(one), simulated(several))

    def test_stored_points_are_reused_only_under_a_version(self):
        calls = []

        def panel(run):
            calls.append(1)
            return kb.Result()

        for version, total in [("", 1), ("", 2), ("a", 3), ("a", 3), ("b", 4)]:
            kb.sweep(exp_bench(panel, version=version), out="points")
            self.assertEqual(len(calls), total)

    def test_plans_inputs_outputs_and_fields(self):
        def plan(point):
            point.derive("count", point.input_shape("x")[0])
            point.state(not_applicable="it is odd" if point.panel == "never" else None)

        def panel(run):
            run.output("y", run.input("x") * run["factor"])
            run.report("sizes", [run["count"], 2])
            return kb.Result()

        bench = kb.Bench("scale", {"once": panel, "never": panel}, plan=plan, inputs=["x"], outputs=["y"], params=[
            kb.Param.count("count", None), kb.Param.number("factor", 2, "by how much"), kb.Param.choice("way", ["up"])])
        (row,) = kb.run(bench, inputs={"x": [1.5, 2, 3]}, outputs=["y"], params={"factor": 4})
        self.assertEqual((row["params"], row["sizes"], row.outputs["y"].tolist()),
                         ({"count": 3, "factor": 4, "way": "up"}, [3, 2], [6, 8, 12]))
        self.assertIn("by how much", kb.describe(bench))
        with contextlib.redirect_stderr(io.StringIO()) as err:
            self.assertEqual(kb.main(bench, arguments=["run", "--bench", "scale"]), 2)
        self.assertIn("needs the input 'x'", err.getvalue())

    def test_a_panels_exception_and_a_wrong_value_fail_its_row(self):
        def raises(run):
            raise LookupError("mine")  # here

        def wrong(run):
            run.verify([1.0, 2.0], [1.0, 2.1])
            return kb.Result()

        with self.assertRaisesRegex(kb.Error, f"^blocked: {line_of(raises, 'here')}: LookupError: mine$") as caught:
            kb.run(exp_bench(raises))
        self.assertEqual(traceback.extract_tb(caught.exception.__cause__.__traceback__)[-1].name, "raises")
        self.assertRaisesRegex(kb.Error, "tolerance", kb.run, exp_bench(wrong))
        self.assertRaisesRegex(kb.Error, "expected a panel to return a Result", kb.run, exp_bench(lambda run: None))


class Interruption(InAFolder):
    def check_interrupted(self, work):
        """The work would take hours. An alarm stands for Ctrl-C, since no thread runs while a launch has the GIL."""
        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, signal.default_int_handler))
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        self.assertRaises(KeyboardInterrupt, work)

    def test_ctrl_c_stops_a_study_while_other_threads_run_and_progress_shows(self):
        err = io.StringIO()

        def interrupt_once_it_shows():
            while "% done" not in err.getvalue():
                time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)

        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        threading.Thread(target=interrupt_once_it_shows, daemon=True).start()
        with contextlib.redirect_stderr(err), self.assertRaises(KeyboardInterrupt):
            kb.run(**ENDLESS, progress=True)
        self.assertIn("0 of 4 panels", err.getvalue())

    def test_it_stops_sweeps_searches_and_traces_and_leaves_no_file(self):
        self.check_interrupted(lambda: kb.sweep(**ENDLESS))
        self.check_interrupted(lambda: kb.tune(**ENDLESS))
        self.check_interrupted(lambda: kb.run(**ENDLESS, panel="cube_sp_pe_tp", op_log="ops.jsonl"))
        self.assertEqual(os.listdir(), [])

    def test_it_stops_kernels_and_the_context_goes_on(self):
        async def spin(tl):
            while True:
                with tl.scratch_scope():
                    await tl.zeros(4)

        def long_product(ctx):
            x = ctx.empty((65536, 4096), "f16", kb.DPPolicy())
            return kb.gemm.launch(ctx, x.T, x, ctx.empty((4096, 4096), "f16", kb.DPPolicy()), block=(1, 1, 1))

        ctx = kb.Context(timing_only=True)
        self.check_interrupted(lambda: ctx.launch_on([0, 1], "spin", spin))
        self.check_interrupted(lambda: long_product(ctx))
        self.check_interrupted(lambda: kb.sweep(exp_bench(lambda run: run.context.launch_on([0], "spin", spin))))
        self.check_interrupted(lambda: kb.sweep(
            exp_bench(lambda run: run.context.launch_on([0], "spin", spin) if run["block"] else kb.Result()),
            params={"block": [0, 1]}, jobs=2))
        self.check_interrupted(lambda: kb.run(exp_bench(lambda run: long_product(run.context)), timing_only=True))
        self.assertEqual(kb.ccl.launch_barrier(ctx, kb.ccl.Group(ctx, [0, 1])).pes, [0, 1])


class Figures(InAFolder):
    def test_figures_show_the_rows_and_leave_matplotlibs_settings_alone(self):
        before = dict(matplotlib.rcParams)
        rows = kb.sweep("gqa-decode", ["cube_sp_pe_sp", "cube_sp_pe_tp"], params={"S_kv": [512, 2048]}, explain=True,
                        timing_only=True)
        figure = kb.plot.curves(rows, y="flops", where={"panel": "cube_sp_pe_tp"})
        self.assertIsInstance(figure, matplotlib.figure.Figure)
        self.assertEqual([list(line.get_ydata()) for line in figure.axes[0].lines],
                         [[row["flops"] for row in rows if row["name"] == "cube_sp_pe_tp"]])
        self.assertTrue(figure._repr_png_().startswith(b"\x89PNG"))
        for draw, title in [(kb.plot.latency, "latency"), (kb.plot.occupancy, "occupancy"), (kb.plot.links, "links"),
                            (kb.plot.critical_path, "what sets"), (kb.plot.roofline, "roofline"),
                            (lambda rows: kb.plot.pareto(rows, "latency_ns", "energy"), "energy")]:
            self.assertIn(title, draw(rows[1:]).texts[0].get_text())
        self.assertIn("sweep_S_kv", kb.plot.all_figures(rows))
        self.assertEqual(dict(matplotlib.rcParams), before)
        self.assertRaisesRegex(kb.InputError, "^y: no setting or field 'flop'", kb.plot.curves, rows, y="flop")
        self.assertRaisesRegex(kb.InputError, "needs rows of `serve`", kb.plot.load, rows)
        self.assertRaisesRegex(kb.InputError, "know their bench and machine", kb.plot.latency, [dict(rows[0])])

    def test_rows_of_several_machines_are_drawn_and_saved_as_a_sweeps_are(self):
        clocks = [{"pe.clock_ghz": 1}, {"pe.clock_ghz": 2}]
        rows = [row for clock in clocks for row in kb.run("gemm", "blocked", set=clock, timing_only=True)]
        self.assertIn("pe.clock_ghz", kb.plot.curves(rows).axes[0].get_xlabel())
        kb.save_rows(rows, "rows.json")
        self.assertEqual(kb.load_rows("rows.json"), [row | {"set": clock} for row, clock in zip(rows, clocks)])

    def test_the_design_study_ends_in_a_figure(self):
        rates = [float(line.split(":")[1].split()[0]) for line in example("design_study.py", "study.svg").splitlines()]
        self.assertEqual([rates[i] < rates[i + 1] for i in (0, 4, 8)], [True] * 3)
        self.assertIn("<svg", Path("study.svg").read_text())
