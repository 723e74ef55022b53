"""Mistakes name their Python lines, and nothing that a program keeps can crash the interpreter."""

import asyncio
import gc
import pickle
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import kernbench as kb
from kernbench import attention, ccl, llm, rowwise
from support import ONE_PE, Case, line_of, output_of


class Mistakes(Case):
    def test_a_mistake_has_our_message_with_its_line_and_spans(self):
        async def kernel(tl):
            with tl.span("product"):  # span
                await tl.dot(tl.empty((32, 64), "f16"), tl.empty((32, 32), "f16"))  # wrong

        self.assertRegex(str(self.failure(kernel, pes=[3])),
                         rf"^kernel 'k' on sip0.cube0.pe3 at \d+ ns \({line_of(kernel, 'wrong')}, in product at "
                         rf"{line_of(kernel, 'span')}\): dot needs equal inner sizes, got \[32, 64\] and \[32, 32\]$")

    def test_a_kernels_own_exception_is_the_cause_and_keeps_its_traceback(self):
        def helper():
            raise LookupError("mine")

        async def kernel(tl):
            with tl.scratch_scope():
                tl.zeros(1000)  # Still under way as the scope unwinds, which is only a symptom.
                helper()  # calls

        error = self.failure(kernel)
        self.assertIn(f"({line_of(kernel, 'calls')}): LookupError: mine", str(error))
        self.assertEqual([frame.name for frame in traceback.extract_tb(error.__cause__.__traceback__)],
                         ["kernel", "helper"])

    def test_an_exception_passes_through_a_collective_from_its_merge(self):
        async def merge(tl, into, other):
            return 1 / 0  # divides

        async def kernel(tl, group):
            await ccl.all_reduce(tl, group, await tl.zeros(64), op=merge)

        ctx = kb.Context()
        error = self.failure(kernel, ccl.Group(ctx, [0, 1]), ctx=ctx, pes=[0, 1])
        self.assertIn(line_of(merge, "divides"), str(error))
        self.assertIsInstance(error.__cause__, ZeroDivisionError)

    def test_a_deadlock_names_the_lines_and_the_others_unwind(self):
        unwound = []

        async def kernel(tl):
            try:
                with tl.scratch_scope():
                    await tl.recv("prev", 4, "f32")  # waits
            finally:
                unwound.append(1)
                await tl.zeros(1)

        async def nothing(tl):
            pass

        ctx = kb.Context()
        ccl.wire_pe_ring(ctx, 2)
        self.assertRegex(str(self.failure(kernel, ctx=ctx, pes=[0, 1])), f"(?s)deadlock.*{line_of(kernel, 'waits')}")
        self.assertEqual(unwound, [1, 1])
        self.assertEqual(ctx.launch_on([0], "again", nothing).pes, [])

    def test_a_stock_kernels_mistake_names_the_python_line_too(self):
        async def kernel(tl, x):
            await rowwise.add_kernel(tl, x, x[:2], x)  # calls

        ctx = kb.Context()
        self.assertRegex(str(self.failure(kernel, ctx.zeros((4, 4), "f32", ONE_PE), ctx=ctx)),
                         f"in add at {line_of(kernel, 'calls')}.*needs a PE's whole shard")

    def test_a_forgotten_or_foreign_await_is_explained(self):
        ctx = kb.Context()
        group = ccl.Group(ctx, [0])

        async def no_await(tl):
            tl.exp(tl.zeros(4))  # here

        async def never_awaited(tl):
            ccl.barrier(tl, group)  # here

        async def own_helper(tl):
            never_awaited(tl)  # here

        async def unentered(tl):
            for _ in range(2):
                tl.scratch_scope()  # here

        async def branches(tl):
            return 1 if await tl.zeros(1) else 0  # here

        async def starves(tl):
            await kb.Queue(tl.simulation()).pop()  # here

        async def twice(tl):
            task = ccl.barrier(tl, group)
            await task
            await task  # here

        async def sleeps(tl):
            await asyncio.sleep(0)

        for kernel, message in [(no_await, "expected a Tile or a number, got Pending; await it first"),
                                (never_awaited, "this call was never awaited"),
                                (own_helper, "the call of never_awaited was never awaited"), (twice, "awaited once"),
                                (unentered, "never entered"), (branches, "steer by"), (starves, "")]:
            self.assertRegex(str(self.failure(kernel, ctx=ctx)), f"{line_of(kernel, 'here')}.*{message}")
        self.assertWarnsRegex(RuntimeWarning, "never awaited", lambda: bool(sleeps(None)))  # As ever, outside kernels.
        self.assertIn("nothing of asyncio", str(self.failure(sleeps)))
        self.assertIn("`async def`", str(self.failure(lambda tl: None)))
        self.assertIn("takes 1 positional argument but 2", str(self.failure(sleeps, 5)))

    def test_a_kernel_is_not_blamed_for_what_the_garbage_collector_drops(self):
        async def collects(tl):
            gc.collect()

        cycle = [asyncio.sleep(0)]
        cycle.append(cycle)
        gc.disable()
        self.addCleanup(gc.enable)
        del cycle
        self.assertWarnsRegex(RuntimeWarning, "'sleep' was never awaited", kb.Context().launch_on, [0], "k", collects)

    def test_a_running_event_loop_changes_nothing(self):
        async def tiles(tl):
            with tl.scratch_scope():
                yield await tl.zeros(256)

        async def kernel(tl):
            for _ in range(3):
                async for _ in tiles(tl):
                    break

        async def notebook():
            return kb.Context().launch_on([0], "k", kernel)["scratch_peak_bytes"]

        self.assertEqual(asyncio.run(notebook()), 1024)

    def test_host_calls_raise_input_errors(self):
        with self.assertRaisesRegex(kb.InputError, "did you mean 'row_wise'"):
            kb.DPPolicy(pe="rowwise")
        with self.assertRaisesRegex(kb.InputError, "did you mean 'sips'"):
            kb.Context(set={"system.sip": 2})
        with self.assertRaisesRegex(kb.InputError, "needs values"):
            ctx = kb.Context(timing_only=True)
            ctx.to_host(ctx.empty(4, "f32", ONE_PE))
        with self.assertRaisesRegex(TypeError, "expected a DPPolicy"):
            ctx.empty(4, "f32", None)
        with self.assertRaisesRegex(TypeError, "use ctx.to_host"):
            np.asarray(ctx.empty(4, "f32", ONE_PE))
        with self.assertRaisesRegex(KeyError, "did you mean 'flops'"):
            kb.Result()["flop"]


def kept_from_a_kernel(ctx):
    """Functions that each use one of its objects, given the `tl` of whoever calls."""
    uses = {}

    async def keep(tl):
        tile, command, simulation = await tl.zeros(4), tl.zeros(4), tl.simulation()
        raw, scope, rounds = tl.ref(ctx.topology.address(0), 4, "f32"), tl.scratch_scope(), tl.rounds("r", 3)
        with scope:
            pass
        begun = iter(tl.rounds("s", 3))
        next(begun)
        queue, lock, epilogue = kb.Queue(simulation), kb.Resource(simulation, 1), kb.scale(tile)
        group = ccl.Group(ctx, [0])
        rotation, parcel = ccl.rotate(tl, group, [tile], [tl.empty(4, "f32")]), ccl.Parcel(0, tile)
        task = ccl.barrier(tl, group)
        await task
        uses.update(
            tl=lambda _: tl.zeros(4), tile=lambda new: new.exp(tile[:2]), command=lambda _: command,
            task=lambda _: task, raw=lambda new: new.load(raw), scope=lambda _: scope.__enter__(),
            rounds=lambda _: list(rounds), begun=lambda _: next(begun), count=lambda _: rounds.take_count(),
            delay=lambda _: simulation.delay(1), queue=lambda _: queue.pop(),
            lock=lambda _: lock.release(), rotation=lambda _: rotation.done(),
            epilogue=lambda new: new.dot(*[new.empty((4, 4), "f32")] * 2, epilogue=[epilogue]),
            parcel=lambda new: ccl.exchange(new, group, [parcel], [parcel]))
        await tl.simulation().delay(1e6)

    return uses, keep


class Lifetimes(Case):
    def check_refused(self, uses, ctx):
        async def kernel(tl, use):
            await use(tl)

        self.assertEqual(len(uses), 15)
        for name, use in uses.items():
            with self.subTest(name):
                self.assertRegex(str(self.failure(kernel, use, ctx=ctx)), "has ended|awaited once")

    def test_a_kernels_objects_are_refused_in_a_later_launch_and_after_their_context(self):
        for same_context in (True, False):
            ctx = kb.Context()
            uses, keep = kept_from_a_kernel(ctx)
            ctx.launch_on([0], "keep", keep)
            del keep
            ctx = ctx if same_context else kb.Context()
            gc.collect()
            self.check_refused(uses, ctx)

    def test_they_are_refused_on_another_pe_while_it_runs(self):
        ctx = kb.Context()
        uses, keep = kept_from_a_kernel(ctx)
        refused = []

        async def kernel(tl):
            if tl.pe() == 0:
                return await keep(tl)
            await tl.simulation().delay(1e5)
            for name, use in uses.items():
                try:
                    await use(tl)
                except kb.Error:
                    refused.append(name)

        ctx.launch_on([0, 1], "both", kernel)
        self.assertEqual(refused, list(uses))

    def test_they_are_refused_on_the_host_and_on_other_threads(self):
        errors = []

        def use(tl):
            try:
                tl.zeros(4)
            except kb.KernelError as error:
                errors.append(error)

        async def kernel(tl):
            thread = threading.Thread(target=use, args=[tl])
            thread.start()
            thread.join()
            errors.append(tl)

        kb.Context().launch_on([0], "k", kernel)
        use(errors.pop())
        self.assertEqual(["belongs to another coroutine" in str(error) for error in errors], [True, True])

    def test_host_objects_know_when_they_are_freed_foreign_or_orphaned(self):
        async def load(tl, x):
            await tl.load(x)

        async def meet(tl, group):
            await ccl.barrier(tl, group)

        ctx, other = kb.Context(), kb.Context()
        x, freed = ctx.zeros(4, "f32", ONE_PE), ctx.zeros(4, "f32", ONE_PE)
        group, ref, view = ccl.Group(ctx, [0]), x.on(0), freed[:2]
        cache = attention.KvCache(ctx, attention.Layer(), [0], capacity=8)
        ctx.free(freed)
        for gone in (lambda: ctx.to_host(view), lambda: ctx.free(freed), lambda: freed.shape):
            self.assertRaisesRegex(kb.InputError, "freed", gone)
        for foreign in (lambda: other.to_host(x), lambda: other.launch("k", load, x), lambda: other.free(x),
                        lambda: other.launch_on([0], "k", meet, group), lambda: rowwise.add(other, x, x, x),
                        lambda: llm.Step(other).add(x, x), lambda: ccl.launch_barrier(other, group)):
            self.assertRaisesRegex(kb.Error, "another Context", foreign)
        ctx = None
        for orphaned in (lambda: x.pes, lambda: group.size, lambda: ref.on(0), lambda: cache.plan_step([(0, 1)]),
                         lambda: cache.free(), lambda: other.launch_on([0], "k", load, ref),
                         lambda: other.launch_on([0], "k", meet, group)):
            self.assertRaisesRegex(kb.Error, "Context is gone", orphaned)
        self.assertEqual(repr(x), "<Tensor that is gone>")

    def test_a_kernel_cannot_use_its_own_context_as_the_host(self):
        ctx = kb.Context()
        x = ctx.zeros(4, "f32", ONE_PE)

        async def kernel(tl, call):
            call()

        for call in (lambda: ctx.free(x), lambda: ctx.launch_on([1], "inner", kernel, int), lambda: ctx.to_host(x)):
            self.assertIn("is for the host between launches", str(self.failure(kernel, call, ctx=ctx)))

    def test_only_a_topology_is_pickled_and_nothing_is_subclassed(self):
        machine = kb.load_topology("wormhole")
        self.assertEqual(pickle.loads(pickle.dumps(machine)).to_dict(), machine.to_dict())
        self.assertRaisesRegex(TypeError, "use its to_dict", pickle.dumps, kb.Result(), 0)
        self.assertRaisesRegex(TypeError, "not an acceptable base", type, "Mine", (ccl.Group,), {})

    def test_the_interpreter_exits_while_another_thread_is_in_a_kernel(self):
        self.assertEqual(output_of(sys.executable, "-c", """if True:
            import threading, kernbench as kb
            begun = threading.Event()
            async def spin(tl):
                begun.set()
                while True:
                    await tl.simulation().delay(1)
            threading.Thread(target=lambda: kb.Context().launch_on([0], "spin", spin), daemon=True).start()
            print(begun.wait())"""), "True\n")

    def test_a_benchs_objects_end_with_its_run(self):
        kept = []

        def panel(run):
            kept.extend([run, run.context, llm.Step(run.context), run.context.zeros(4, "f32", ONE_PE)])
            with ThreadPoolExecutor() as pool:
                self.assertIn("own thread", str(pool.submit(run.context.now).exception()))
            return kb.Result()

        kb.run(kb.Bench("keeps", {"only": panel}, plan=kept.append))
        point, run, ctx, step, x = kept
        for use in (lambda: point.panel, lambda: run.context, lambda: run["size"], ctx.now, step.finish,
                    lambda: x.shape):
            self.assertRaises(kb.InputError, use)
