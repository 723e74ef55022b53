"""The twin of add_neighbour.cpp: it prints the same line."""
import numpy as np

import kernbench as kb


async def add_neighbour(tl: kb.TLContext, x: kb.TensorRef, y: kb.TensorRef, block: int) -> None:
    """Each PE adds the previous PE's rows to its own."""
    for row in range(0, x.shape[0], block):
        with tl.scratch_scope():
            mine = await tl.load(x[row:row + block])
            sent = tl.send("next", mine)  # Under way while we receive.
            theirs = await tl.recv("prev", mine.shape, mine.dtype)
            total = await tl.add(mine, theirs)
            await tl.store(y[row:row + block], total)
            await sent


values = np.arange(8000 * 128, dtype=np.float32).reshape(8000, 128)

ctx = kb.Context()
dp = kb.DPPolicy(cube="replicate", pe="row_wise", num_cubes=1, num_pes=8)
x = ctx.from_host(values, dp)
y = ctx.empty((8000, 128), "f32", dp)
kb.ccl.wire_pe_ring(ctx, 8)

result = ctx.launch("add_neighbour", add_neighbour, x, y, 64)  # Raises kb.Error.
out = ctx.to_host(y)
print(f"latency_ns {result.latency_ns:.3f} messages {result.count('ipcq_copy')} sum {out.sum(dtype=np.float64):.0f}")
