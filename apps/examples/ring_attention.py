"""The tutorial's ring attention, checked against NumPy. It takes the same simulated time as in C++."""

import math
from typing import NamedTuple

import numpy as np

import kernbench as kb


class Running(NamedTuple):
    """A softmax over the keys so far: each row's largest score, its sum of weights, and its weighted sum of values."""

    top: kb.Tile
    total: kb.Tile
    out: kb.Tile


async def fold(tl: kb.TLContext, state: Running, q: kb.Tile, k: kb.Tile, v: kb.Tile) -> None:
    with tl.scratch_scope():
        scores = await tl.dot(q, k.T, epilogue=[kb.scale(1 / math.sqrt(q.shape[1]))])
        top = await tl.max(scores, 1, keep_dims=True)
        await tl.maximum(top, state.top, out=top)
        await tl.sub(scores, top, out=scores)
        weights = await tl.exp(scores, out=v.dtype)
        sums = await tl.sum(weights, 1, out="f32", keep_dims=True)

        decay = await tl.sub(state.top, top)
        await tl.exp(decay, out=decay)
        await tl.fma(state.total, decay, sums, out=state.total)
        await tl.mul(state.out, decay, out=state.out)
        await tl.dot(weights, v, acc=state.out)
        await tl.copy_to(state.top, top)


async def ring_attention(tl: kb.TLContext, q: kb.TensorRef, k: kb.TensorRef, v: kb.TensorRef, o: kb.TensorRef) -> None:
    """Each PE keeps its queries, and the keys and values go round the ring."""
    queries = await tl.load(q)
    held = [await tl.load(k), await tl.load(v)]
    coming = [tl.empty(tile.shape, tile.dtype) for tile in held]
    column = (q.shape[0], 1)
    state = Running(await tl.full(column, -math.inf), await tl.zeros(column), await tl.zeros(o.shape))

    for _ in range(tl.num_programs(0) - 1):
        sends = [tl.send("next", tile) for tile in held]
        receives = [tl.recv("prev", tile) for tile in coming]
        await fold(tl, state, queries, *held)
        for message in (*sends, *receives):
            await message
        held, coming = coming, held
    await fold(tl, state, queries, *held)
    await tl.store(o, await tl.div(state.out, state.total, out=o.dtype))


def main() -> None:
    q, k, v = np.random.default_rng(1).standard_normal((3, 1024, 128)).astype(np.float16)

    ctx = kb.Context(sanitize=True, explain=True)
    by_rows = kb.DPPolicy(pe="row_wise", num_pes=8)
    o = ctx.empty(q.shape, "f16", by_rows)
    kb.ccl.wire_pe_ring(ctx, 8)
    result = ctx.launch("ring_attention", ring_attention, *(ctx.from_host(x, by_rows) for x in (q, k, v)), o)

    scores = q.astype(np.float64) @ k.T.astype(np.float64) / math.sqrt(128)
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    expected = weights / weights.sum(axis=1, keepdims=True) @ v.astype(np.float64)
    error = np.linalg.norm(ctx.to_host(o) - expected) / np.linalg.norm(expected)
    print(f"ring attention: {result.latency_ns:.10g} ns, {'right' if error < 2e-3 else 'wrong'}")
    print(result.explanation)


if __name__ == "__main__":
    main()
