"""The kernel language, and that it takes the same simulated time as in C++."""

import math
import re

import numpy as np

import kernbench as kb
from support import ONE_PE, ROOT, Case, example, line_of, noise, on_one_pe

BY_ROWS = kb.DPPolicy(pe="row_wise", num_pes=8)


async def marked_exp(tl, x, y, block):
    for rows in tl.rounds("rows", kb.blocks(x.shape[0], block)):
        with tl.scratch_scope():
            values = await tl.load(x[rows])
            await tl.store(y[rows], await tl.exp(values))  # stores


class Twins(Case):
    def test_the_harness_prints_what_its_twin_prints(self):
        self.assertEqual(example("add_neighbour.py"), "latency_ns 14808.000 messages 128 sum 1048574976000\n")
        self.assertEqual(example("add_neighbour.py"), example("add_neighbour"))

    def test_the_tutorials_kernels_take_the_same_times(self):
        exp, _, ring, sentence, estimated = example("tutorial").splitlines()
        self.assertEqual(example("ring_attention.py").splitlines()[0], ring)
        self.assertEqual(example("ring_attention.py").splitlines()[1].split(" ")[:8], sentence.split(" ")[:8])

        ctx = kb.Context()
        x, y = ctx.random((4000, 128), "f32", 1, BY_ROWS), ctx.empty((4000, 128), "f32", BY_ROWS)
        self.assertEqual(f"exp: {ctx.launch('exp', marked_exp, x, y, block=16).latency_ns:.10g} ns, right", exp)
        self.assert_close(ctx.to_host(y), np.exp(ctx.to_host(x)))

        ctx = kb.Context(estimate=True)
        x = ctx.empty((50_000_000, 128), "f32", kb.Layout.rows(range(8)))
        result = ctx.launch("exp", marked_exp, x, x, 16)
        ns, run, whole = map(int, re.findall(r"\d+", estimated))
        self.assertEqual((result.latency_ns, result["estimate"]["simulated"]), (ns, run / whole))

    def test_every_method_of_tl_is_there(self):
        header = (ROOT / "lib/kernbench/tl/tl_context.hpp").read_text()
        public = header.split("class TLContext {")[1].split("private:")[0]
        methods = set(re.findall(r"^  (?![ /~]|KERN|template|explicit)[^(\n]*[ &](\w+)\(", public, re.MULTILINE))
        table = (ROOT / "lib/kernbench/ops/math_op.hpp").read_text().split("#define KERNBENCH_INTERNAL_OPS")[0]
        names = methods - {"actor", "name"} | set(re.findall(r"^  X\((\w+),", table, re.MULTILINE))
        self.assertLessEqual({"load", "rounds", "spawn", "where", "simulation"}, names)
        self.assertEqual(names, {name for name in dir(kb.TLContext) if not name.startswith("_")})


class Values(Case):
    def test_element_wise_operations_take_tiles_and_numbers_in_order(self):
        a, b = noise(5, 7), noise(7, seed=2)
        self.assert_close(on_one_pe(lambda tl, a, b: tl.sub(a, b), a, b), a - b)
        self.assert_close(on_one_pe(lambda tl, a: tl.div(np.float32(2), a), a), 2 / a)
        self.assert_close(on_one_pe(lambda tl, a, b: tl.fma(a, 3, b), a, b), a * 3 + b)
        self.assert_close(on_one_pe(lambda tl, a: tl.tanh(a, out=np.float16), a), np.tanh(a).astype(np.float16))
        whole = np.arange(6, dtype=np.int32) + 2 ** 24
        np.testing.assert_array_equal(on_one_pe(lambda tl, x: tl.add(x, np.int64(1)), whole), whole + 1)

    def test_subscripts_mean_what_they_do_in_numpy(self):
        a = noise(5, 7)
        for key in [np.s_[1:3], np.s_[3:99], np.s_[-2:, ::3], np.s_[:, 2], np.s_[-1], np.s_[2, 3], np.s_[4:2],
                    np.s_[1, 1:, None], np.s_[None, 2]]:
            with self.subTest(key):
                np.testing.assert_array_equal(on_one_pe(lambda tl, x: tl.cast(x[key]), a), a[key])
        np.testing.assert_array_equal(on_one_pe(lambda tl, x: tl.cast(x.T[1:3]), a), a.T[1:3])
        np.testing.assert_array_equal(on_one_pe(lambda tl, x: tl.cast(x.reshape((-1, 5))), a), a.reshape(-1, 5))
        for key, kind in [(5, IndexError), (np.s_[::-1], ValueError), ((0, 0, 0), IndexError), (1.5, TypeError)]:
            with self.assertRaises(kb.KernelError) as caught:
                on_one_pe(lambda tl, x: tl.cast(x[key]), a)
            self.assertIsInstance(caught.exception.__cause__, kind)

    def test_reductions_scans_and_fills(self):
        a = noise(5, 7)
        self.assert_close(on_one_pe(lambda tl, x: tl.sum(x), a), a.sum())
        self.assert_close(on_one_pe(lambda tl, x: tl.max(x, -1, keep_dims=True), a), a.max(-1, keepdims=True))
        self.assert_close(on_one_pe(lambda tl, x: tl.min(x, 0), a), a.min(0))
        self.assert_close(on_one_pe(lambda tl, x: tl.argmax(x, 1), a), a.argmax(1))
        self.assert_close(on_one_pe(lambda tl, x: tl.argmin(x, 0), a), a.argmin(0))
        self.assert_close(on_one_pe(lambda tl, x: tl.cumsum(x, 1), a), a.cumsum(1))
        self.assert_close(on_one_pe(lambda tl, x: tl.softmax(x, 1), a), np.exp(a) / np.exp(a).sum(1, keepdims=True))
        self.assert_close(on_one_pe(lambda tl: tl.arange(3, 8)), np.arange(3, 8))
        self.assert_close(on_one_pe(lambda tl: tl.full((2, 3), 2.7, dtype="i8")), np.full((2, 3), 2))

    def test_products_take_accumulators_and_epilogues(self):
        a, b, row, acc = noise(5, 7), noise(7, 3, seed=2), noise(3, seed=3), noise(5, 3, seed=4)
        self.assert_close(on_one_pe(lambda tl, a, b, acc: tl.dot(a, b, acc), a, b, acc), a @ b + acc)
        self.assert_close(on_one_pe(lambda tl, a, b, r: tl.dot(a, b, epilogue=[kb.bias(r), kb.relu()]), a, b, row),
                          np.maximum(a @ b + row, 0))
        self.assert_close(on_one_pe(lambda tl, a, b: tl.dot(a, b, epilogue="scale=0.5"), a, b), a @ b / 2)

    def test_a_composite_streams_references_and_a_gather_picks_rows(self):
        a, b = noise(70, 130), noise(130, 45, seed=2)
        ctx = kb.Context()
        out, grown, picked = (ctx.empty(shape, "f32", ONE_PE) for shape in [(70, 45), a.shape, (3, 130)])

        async def kernel(tl, x, y, picks):
            self.assertIsNone(await tl.composite(x, y, out=out.on(0), epilogue=[kb.scale(2).at("k_tile")]))
            await tl.wait(tl.composite(x, out=grown.on(0), math="exp"))
            await tl.store(picked.on(0), await tl.gather(x, await tl.load(picks)))

        ctx.launch("k", kernel, ctx.from_host(a, ONE_PE), ctx.from_host(b, ONE_PE), ctx.from_host([69, 0, 7], ONE_PE))
        self.assert_close(ctx.to_host(out), 2 * a @ b)
        self.assert_close(ctx.to_host(grown), np.exp(a))
        self.assert_close(ctx.to_host(picked), a[[69, 0, 7]])

    def test_arrays_arrive_whatever_their_type_and_strides(self):
        ctx = kb.Context()
        a = noise(9, 11)
        for given, dtype in [(a, "f32"), (a.T, "f32"), (a[::2, 1::3], "f32"), (a.astype(">f4"), "f32"),
                             (a.astype(np.float64), "f32"), (a.astype(np.float16), "f16"), (a > 0, "i8"),
                             (np.arange(5), "i32"), ([[1.5, 2]], "f32")]:
            tensor = ctx.from_host(given, BY_ROWS)
            self.assertEqual((tensor.dtype, tensor.shape), (dtype, np.shape(given)))
            np.testing.assert_array_equal(ctx.to_host(tensor), given)
        np.testing.assert_array_equal(ctx.to_host(ctx.from_host([1 + 2 ** -9, 3], ONE_PE, dtype="bf16")), [1, 3])
        np.testing.assert_array_equal(ctx.to_host(ctx.from_host(a, BY_ROWS)[2:7, -4:].T), a[2:7, -4:].T)
        for given, dtype, message in [([2 ** 40], None, "does not fit i32"), ([1e6], "f16", "does not fit f16"),
                                      ([1j], None, "complex"), ([None], None, "objects")]:
            with self.assertRaisesRegex(kb.InputError, message):
                ctx.from_host(given, ONE_PE, dtype=dtype)

    def test_raw_addresses_and_other_pes_shards(self):
        ctx = kb.Context()
        a = noise(16, 4)
        x = ctx.from_host(a, BY_ROWS)
        address = ctx.topology.address(3, 1 << 20)

        async def kernel(tl, mine):
            theirs = mine.on(5)
            self.assertEqual((theirs.offset(0), theirs.whole_shape, theirs.part.rows), (10, (16, 4), range(10, 12)))
            await tl.store(tl.ref(address, (1, 4), "f32"), await tl.load(kb.select(theirs, [11], range(4))))

        ctx.launch_on([0], "k", kernel, x)
        np.testing.assert_array_equal(ctx.read(address, 4, "f32"), a[11])


class Control(Case):
    def test_spawned_coroutines_share_tiles_queues_and_the_clock(self):
        seen = []

        async def produce(tl, queue, tile):
            for _ in range(3):
                await tl.simulation().delay(100)
                await queue.push(tile)

        async def kernel(tl):
            queue = kb.Queue(tl.simulation(), 1)
            tile = await tl.full(1, 7)
            start = tl.now()
            child = tl.spawn(0, produce, queue, tile=tile)
            for _ in range(3):
                self.assertIs(await queue.pop(), tile)
                seen.append(tl.now() - start)
            await child
            seen.append(await tl.read(tile))

        kb.Context().launch_on([0], "k", kernel)
        self.assertEqual(seen, [100, 200, 300, 7])

    def test_a_resource_lets_one_in_at_a_time(self):
        ends = []

        async def use(tl, lock):
            await lock.acquire()
            await tl.simulation().delay(30)
            lock.release()
            ends.append(tl.now())

        async def kernel(tl):
            lock = kb.Resource(tl.simulation(), 1)
            for _ in range(3):
                tl.spawn(0, use, lock)

        kb.Context().launch_on([0], "k", kernel)
        self.assertEqual(np.diff(ends).tolist(), [30, 30])

    def test_a_scope_gives_scratch_back_however_it_is_left(self):
        async def kernel(tl):
            before = tl.scratch_available()
            for _ in tl.rounds("tries", 9):
                with tl.scratch_scope():
                    tl.empty(256, "f32")
                    self.assertEqual(tl.scratch_available(), before - 1024)
                    break
            with self.assertRaises(kb.KernelError), tl.span("wrong"), tl.scratch_scope():
                await tl.dot(tl.empty((2, 3), "f16"), tl.empty((2, 3), "f16"))
            self.assertEqual(tl.scratch_available(), before)

        self.assertEqual(kb.Context().launch_on([0], "k", kernel)["scratch_peak_bytes"], 1024)

    def test_an_estimate_weighs_short_and_uneven_rounds(self):
        async def kernel(tl, x):
            for row in tl.rounds("rows", range(0, x.shape[0], 64)):
                with tl.scratch_scope():
                    await tl.load(x[row:row + 64])
            for size in tl.rounds("sizes", range(1, 900), work=lambda size: size):
                with tl.scratch_scope():
                    await tl.zeros((size, 256))

        def result(**options):
            ctx = kb.Context(**options)
            return ctx.launch("k", kernel, ctx.empty((64 * 2000 + 1, 256), "f32", ONE_PE))

        estimated, exact = result(estimate=True), result(timing_only=True)
        self.assertLess(estimated["estimate"]["simulated"], 0.35)
        self.assertTrue(math.isclose(estimated.latency_ns, exact.latency_ns, rel_tol=0.01))

    def test_overlapped_launches_run_at_once(self):
        ctx = kb.Context()
        tensors = [ctx.random((64, 128), "f32", 1, kb.Layout.rows([pe])) for pe in (0, 8)]
        alone = ctx.launch("exp", marked_exp, tensors[0], tensors[0], 16)
        both = ctx.overlap("both", lambda: [ctx.launch("exp", marked_exp, x, x, 16) for x in tensors])
        self.assertEqual((both.latency_ns, both.pes), (alone.latency_ns, [0, 8]))
        self.assertEqual(sum([alone, both]).count("dma_read"), 12)
        self.assertEqual(dict(both), both.to_dict())
        self.assertAlmostEqual(both.energy_pj(ctx.topology)["hbm"] / ctx.topology["energy.hbm_pj_per_byte"], 4 * 32768)

    def test_the_critical_path_names_python_lines(self):
        ctx = kb.Context(explain=True)
        x = ctx.zeros((64, 128), "f32", ONE_PE)
        lines = ctx.launch("exp", marked_exp, x, x, 16)["critical_path_lines"]
        self.assertIn((line_of(marked_exp, "stores"), "dma_write"), [(line["where"], line["label"]) for line in lines])
