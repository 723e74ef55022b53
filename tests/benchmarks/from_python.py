"""from_python.py kernel: the commands a second of a Python kernel.
from_python.py study ARGUMENTS: the CPU seconds of `kb.run` with these arguments, in JSON, and its first latency.
"""

import json
import sys
import time

import kernbench as kb


async def add_neighbour(tl, x, y):
    """The example's kernel, a row at a time: five commands, a scope and two slices."""
    for row in range(x.shape[0]):
        with tl.scratch_scope():
            mine = await tl.load(x[row:row + 1])
            sent = tl.send("next", mine)
            theirs = await tl.recv("prev", mine.shape, mine.dtype)
            await tl.store(y[row:row + 1], await tl.add(mine, theirs))
            await sent


if sys.argv[1] == "kernel":
    ctx = kb.Context(timing_only=True)
    kb.ccl.wire_pe_ring(ctx, 8)
    rows = ctx.empty((100_000, 128), "f32", kb.Layout.rows(range(8)))
    start = time.process_time()
    ctx.launch("add_neighbour", add_neighbour, rows, rows)
    print(5 * rows.shape[0] / (time.process_time() - start))
else:
    start = time.process_time()
    latency = kb.run(**json.loads(sys.argv[2]), threads=1)[0]["latency_ns"]
    print(time.process_time() - start, latency)
