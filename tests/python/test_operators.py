"""Collectives and stock operators."""

import numpy as np

import kernbench as kb
from kernbench import attention, ccl, gemm, llm, moe, rowwise
from support import Case, example, noise

PES = [0, 1, 2, 9, 17]


def rms(x, weight):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weight


def silu(x):
    return x / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def turned(x, d_head):
    angles = np.arange(len(x))[:, None, None] * rowwise.rope_frequencies(d_head)
    a, b = np.split(x.reshape(len(x), -1, d_head), 2, axis=-1)
    pairs = [a * np.cos(angles) - b * np.sin(angles), b * np.cos(angles) + a * np.sin(angles)]
    return np.concatenate(pairs, -1).reshape(x.shape)


def causal_attention(q, k, v, d_head):
    q, k, v = (x.reshape(len(x), -1, d_head).transpose(1, 0, 2) for x in (q, k, v))
    k, v = (np.repeat(x, len(q) // len(x), axis=0) for x in (k, v))
    scores = q @ k.transpose(0, 2, 1) / np.sqrt(d_head) + np.triu(np.full((q.shape[1],) * 2, -np.inf), 1)
    return (softmax(scores) @ v).transpose(1, 0, 2).reshape(q.shape[1], -1)


class Collectives(Case):
    def setUp(self):
        self.ctx = kb.Context(sanitize=True)
        self.group = ccl.Group(self.ctx, PES, "auto")
        self.values = noise(5, 10, 7)

    def each_rank(self, body, rows=10):
        """The ranks' outputs of `body(tl, x, out)`, where x is a rank's part of `values`."""
        x = self.ctx.from_host(self.values.reshape(50, 7), ccl.part_per_rank(self.group, (10, 7)))
        out = self.ctx.zeros((5 * rows, 7), "f32", ccl.part_per_rank(self.group, (rows, 7)))

        async def kernel(tl, mine, answer):
            await body(tl, mine, answer)

        self.result = self.ctx.launch("k", kernel, x, out)
        return self.ctx.to_host(out).reshape(5, rows, 7)

    def test_each_operation_gives_numpys_answer(self):
        group, values = self.group, self.values
        self.assert_close(self.each_rank(lambda tl, x, out: ccl.all_reduce(tl, group, x, out)), [values.sum(0)] * 5)
        self.assert_close(self.each_rank(lambda tl, x, out: ccl.reduce_scatter(tl, group, x, out, op="max"), 2),
                          values.max(0).reshape(5, 2, 7))
        self.assert_close(self.each_rank(lambda tl, x, out: ccl.all_gather(tl, group, x, out), 50),
                          [values.reshape(50, 7)] * 5)
        self.assert_close(self.each_rank(lambda tl, x, out: ccl.broadcast(tl, group, x, out, root=3)), [values[3]] * 5)
        self.assert_close(self.each_rank(lambda tl, x, out: ccl.reduce(tl, group, x, out, op="min", root=2))[2],
                          values.min(0))
        swapped = values.reshape(5, 5, 2, 7).transpose(1, 0, 2, 3).reshape(5, 10, 7)
        self.assert_close(self.each_rank(lambda tl, x, out: ccl.all_to_all(tl, group, x, out)), swapped)
        self.assert_close(self.each_rank(lambda tl, x, out: ccl.all_to_all_v(tl, group, x, [2] * 5, out, [2] * 5)),
                          swapped)

    def test_a_host_launch_takes_the_time_of_the_same_call_in_a_kernel(self):
        self.each_rank(lambda tl, x, out: ccl.all_reduce(tl, self.group, x))
        ctx = kb.Context()
        group = ccl.Group(ctx, PES, "auto")
        x = ctx.from_host(self.values.reshape(50, 7), ccl.part_per_rank(group, (10, 7)))
        self.assertEqual(ccl.launch(ctx, group, "all_reduce", x, x).latency_ns, self.result.latency_ns)

    def test_a_merge_is_an_async_function(self):
        async def multiply(tl, into, other):
            await tl.mul(into, other, out=into)

        async def merge(tl, into, other):
            await multiply(tl, into[0], other[0])
            await tl.add(into[1], other[1], out=into[1])

        async def state(tl, x, out):
            tiles = [await tl.load(x[:4]), await tl.load(x[4:])]
            await ccl.all_reduce_state(tl, self.group, tiles, merge, "tree")
            await tl.store(out[:4], tiles[0])
            await tl.store(out[4:], tiles[1])

        product = self.values.prod(0)
        self.assert_close(self.each_rank(lambda tl, x, out: ccl.all_reduce(tl, self.group, x, out, op=multiply)),
                          [product] * 5)
        self.assert_close(self.each_rank(state), [np.concatenate([product[:4], self.values.sum(0)[4:]])] * 5)
        x = self.ctx.from_host(self.values.reshape(50, 7), ccl.part_per_rank(self.group, (10, 7)))
        self.ctx.overlap("later", lambda: ccl.launch(self.ctx, self.group, "all_reduce", x, x,
                                                     op=lambda *given: multiply(*given)))
        self.assert_close(self.ctx.to_host(x)[:10], product)

    def test_rotations_exchanges_and_multicasts(self):
        group = self.group

        async def rotate(tl, x, out):
            coming = tl.empty(x.shape, x.dtype)
            await ccl.rotate(tl, group, [await tl.load(x)], [coming]).done()
            await ccl.barrier(tl, group)
            await tl.store(out, coming)

        def shift(tl, x, out):
            rank = group.rank_of(tl.pe())
            return ccl.exchange(tl, group, [ccl.Parcel((rank + 2) % 5, x)], [ccl.Parcel((rank - 2) % 5, out)])

        self.assert_close(self.each_rank(rotate), self.values[[group.ring_rank(rank, -1) for rank in range(5)]])
        self.assert_close(self.each_rank(shift), np.roll(self.values, 2, axis=0))

        async def multicast(tl, x, out):
            port = self.group.multicast(1)
            await tl.store(out, await (tl.load(x, port=port) if tl.pe() == 1 else tl.recv(port, x.shape, x.dtype)))

        self.ctx = kb.Context(set={"cube.multicast": True})
        self.group = ccl.Group(self.ctx, range(5))
        self.assert_close(self.each_rank(multicast), [self.values[1]] * 5)


class Operators(Case):
    def setUp(self):
        self.ctx = kb.Context(sanitize=True)

    def both_ways(self, launch, kernel, arrays, layouts, expected, dtype="f32", **options):
        """The launch, and a kernel that awaits its share, give the same values."""
        async def fused(tl, *refs):
            await kernel(tl, *refs, **options)

        inputs = [self.ctx.from_host(array, layout) for array, layout in zip(arrays, layouts)]
        for run in (lambda out: launch(self.ctx, *inputs, out, **options),
                    lambda out: self.ctx.launch("fused", fused, *inputs, out)):
            out = self.ctx.empty(np.shape(expected), dtype, layouts[-1])
            run(out)
            self.assert_close(self.ctx.to_host(out), expected)

    def test_row_wise_operators(self):
        rows, whole = kb.Layout.rows(PES), kb.Layout.replicated(PES)
        x, y, w = noise(23, 32), noise(23, 32, seed=2), noise(32, seed=3)
        self.both_ways(rowwise.add, rowwise.add_kernel, [x, y], [rows] * 3, x + y)
        self.both_ways(rowwise.gate, rowwise.gate_kernel, [x, y], [rows] * 3, np.maximum(x, 0) * y, activation="relu")
        self.both_ways(rowwise.convert, rowwise.convert_kernel, [x], [rows] * 2, 2 * np.tanh(1.5 * x),
                       scale=3, softcap=2)
        self.both_ways(rowwise.rms_norm, rowwise.rms_norm_kernel, [x, w], [rows, whole, rows], rms(x, w + 1), offset=1)
        self.both_ways(rowwise.layer_norm, rowwise.layer_norm_kernel, [x, w, y[0]], [rows, whole, whole, rows],
                       rms(x - x.mean(1, keepdims=True), w) + y[0], epsilon=1e-6)
        self.both_ways(rowwise.embed, rowwise.embed_kernel, [[4, 22, 0, 4, 9, 1], x], [rows, whole, rows],
                       2 * x[[4, 22, 0, 4, 9, 1]], scale=2)
        self.both_ways(rowwise.rope, rowwise.rope_kernel, [x, np.arange(23), rowwise.rope_frequencies(16)],
                       [rows, rows, whole, rows], turned(x, 16), d_head=16)

    def test_operators_on_rows_that_pes_share(self):
        ctx, cols = self.ctx, kb.Layout.cols(PES)
        values, w = noise(23, 32), noise(32, seed=3)
        x, out = ctx.from_host(values, cols), ctx.empty(values.shape, "f32", cols)
        rowwise.split_rms_norm(ctx, x, ctx.from_host(w, kb.Layout.rows(PES)), out)
        self.assert_close(ctx.to_host(out), rms(values, w))
        best = ctx.empty(23, "i32", rowwise.rows_vector_beside(x.sharding))
        ctx.launch("best", rowwise_argmax, x, best, ccl.Group(ctx, rowwise.row_teams(x.sharding)[0]))
        self.assert_close(ctx.to_host(best), values.argmax(1))
        picked = ctx.empty((2, 32), "f32", rowwise.picked_layout(x.sharding, [3, 20]))
        rowwise.pick_rows(ctx, x, [3, 20], picked)
        self.assert_close(ctx.to_host(picked), values[[3, 20]])

    def test_products_and_resharding(self):
        ctx = self.ctx
        a, b, bias = noise(23, 130), noise(130, 45, seed=2), noise(45, seed=3)
        whole, cols = kb.Layout.replicated(PES), kb.Layout.cols(PES)
        self.both_ways(gemm.launch, gemm.kernel, [a, b], [whole, cols, cols], np.maximum(a @ b, 0), epilogue="relu")
        out = ctx.empty((23, 45), "f32", cols)
        weights = gemm.Weights(ctx.from_host(b, cols), ctx.from_host(bias, kb.Layout.rows(PES)))
        gemm.linear(ctx, ctx.from_host(a, whole), weights, out)
        self.assert_close(ctx.to_host(out), a @ b + bias)

        self.both_ways(gemm.launch, gemm.view_kernel, [a, b], [kb.DPPolicy()] * 3, a @ b, method="composite")
        grid = gemm.plan_multicast(ctx, (23, 130, 45), range(6), "f32")
        blocks = ctx.empty((23, 45), "f32", grid.out)
        gemm.launch_multicast(ctx, ctx.from_host(a, grid.a), ctx.from_host(b, grid.b), blocks, grid)
        self.assert_close(ctx.to_host(blocks), a @ b)

        plan = gemm.make_plan(ctx, (23, 130, 45), PES, "f32", split=(1, 5, 1))
        terms, total = ctx.empty((23, 45), "f32", plan.out), ctx.empty((23, 45), "f32", whole)
        gemm.launch(ctx, ctx.from_host(a, plan.a), ctx.from_host(b, plan.b), terms, method="composite")
        self.assertEqual(terms.sharding.terms, 5)
        kb.reshard(ctx, terms, out)
        self.assert_close(ctx.to_host(out), a @ b)
        route = kb.ReshardPlan(terms.sharding, total.sharding)
        teams = kb.reshard_teams(ctx, route)

        async def add_up(tl, source, target):
            await kb.reshard_kernel(tl, route, teams, source, target)

        ctx.launch("add_up", add_up, terms, total)
        self.assert_close(ctx.to_host(total, replica=4), a @ b)

    def test_attention_over_a_cache_in_two_steps(self):
        ctx = self.ctx
        cache = attention.KvCache(ctx, attention.Layer(h_q=4, h_kv=2, d_head=16, dtype="f32"), range(6), capacity=64)
        q, k, v = noise(37, 64), noise(37, 32, seed=2), noise(37, 32, seed=3)
        expected = causal_attention(q, k, v, 16)

        async def fused(tl, step):
            await attention.attend(tl, step)

        for rows in (slice(0, 30), slice(30, 37)):
            plan = cache.plan_step([(0, len(q[rows]))])
            tensors = [ctx.from_host(x[rows], layout) for x, layout in [(q, plan.q), (k, plan.k), (v, plan.v)]]
            out = ctx.empty(q[rows].shape, "f32", plan.out)
            if rows.start == 0:
                attention.launch(ctx, plan, cache, *tensors, out)
            else:
                ctx.launch_on(cache.pes, "fused", fused, attention.Step(ctx, plan, cache, *tensors, out))
                cache.advance(plan)
            self.assert_close(ctx.to_host(out), expected[rows])
        self.assertEqual(cache.length(0), 37)

    def test_a_decoder_layer_takes_the_time_of_its_twin(self):
        ctx, pes, hidden, kv, width = self.ctx, range(4), 256, 128, 704
        shapes = [(50, hidden), (hidden,), (hidden, hidden + 2 * kv), (hidden, hidden), (hidden, 2 * width),
                  (width, hidden)]
        arrays = [0.2 * noise(*shape, seed=seed) for seed, shape in enumerate(shapes)]
        whole, rows, cols = kb.Layout.replicated(pes), kb.Layout.rows(pes), kb.Layout.cols(pes)
        layouts = [whole, whole, cols.packed([hidden, kv, kv]), rows, cols.packed([width, width]), rows]
        x, gain, qkv, out, gate_up, down = map(ctx.from_host, arrays, layouts)
        rates = ctx.from_host(rowwise.rope_frequencies(32), whole)
        cache = attention.KvCache(ctx, attention.Layer(h_q=8, h_kv=4, d_head=32, dtype="f32"), pes, capacity=50)

        step = llm.Step(ctx)
        heads = step.heads(step.linear("qkv", step.rms_norm(x, gain), qkv), cache.plan_step([(0, 50)]))
        x = step.add(x, step.linear("out", step.attend(step.rope(heads, rates), cache), out))
        x = step.add(x, step.linear("down", step.gate(step.linear("gate_up", step.rms_norm(x, gain), gate_up)), down))
        view = x[:10]
        del x
        self.assertEqual(f"{step.finish().latency_ns:.10g} ns, right", example("decoder_layer").splitlines()[1])

        y, gain, qkv, out, gate_up, down = map(np.float64, arrays)
        q, k, v = np.split(rms(y, gain) @ qkv, [hidden, hidden + kv], axis=1)
        y = y + causal_attention(turned(q, 32), turned(k, 32), v, 32) @ out
        gate, up = np.split(rms(y, gain) @ gate_up, 2, axis=1)
        self.assert_close(ctx.to_host(view), (y + silu(gate) * up @ down)[:10])

    def test_a_mixture_of_experts(self):
        ctx, sizes = self.ctx, moe.Sizes(experts=6, active=2, hidden=24, width=20)
        x, logits = noise(19, 24), noise(19, 6, seed=2)
        gate_up, down = noise(6, 24, 40, seed=3), noise(6, 20, 24, seed=4)
        seating = moe.Seating(ctx.topology, sizes, range(4, 10), ep=3)
        homes, beside = seating.at_stations(19), seating.at_stations(19, hidden=False, gates=True)
        experts, gates = ctx.empty((19, 2), "i32", beside), ctx.empty((19, 2), "f32", beside)
        moe.route(ctx, sizes, ctx.from_host(logits, kb.Layout.rows(range(4, 10))), experts, gates)
        choices = np.argsort(-logits)[:, :2]
        np.testing.assert_array_equal(ctx.to_host(experts), choices)

        answer = llm.Step(ctx).experts(ctx.from_host(x, homes), gates, moe.Plan(seating, homes, choices),
                                       ctx.from_host(gate_up.reshape(-1, 40), seating.gate_up),
                                       ctx.from_host(down.reshape(-1, 24), seating.down))
        gate, up = np.split(np.einsum("th,tahw->taw", x, gate_up[choices]), 2, axis=-1)
        weights = softmax(np.take_along_axis(logits, choices, 1))
        self.assert_close(ctx.to_host(answer), np.einsum("ta,taw,tawh->th", weights, silu(gate) * up, down[choices]))


async def rowwise_argmax(tl, x, out, team):
    await rowwise.argmax_kernel(tl, x, out, team)
