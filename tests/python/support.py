import inspect
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np

import kernbench as kb

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KERNBENCH_BUILD", ROOT / "build"))
ONE_PE = kb.DPPolicy()


def output_of(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


def example(name, *arguments):
    if name.endswith(".py"):
        return output_of(sys.executable, ROOT / "apps/examples" / name, *arguments)
    return output_of(BUILD / "apps/examples" / name, *arguments)


def command(line, program="apps/kernbench"):
    """The result file of a command line."""
    return json.loads(output_of(BUILD / program, *line.split(), "--json", "-"))


def simulated(rows):
    """Without what depends on the host."""
    return [{key: value for key, value in row.items() if key not in ("host", "command")} for row in rows]


def noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def line_of(function, marker):
    """"file.py:12" of the function's line that has the comment `marker`."""
    lines, first = inspect.getsourcelines(function)
    offset = next(i for i, line in enumerate(lines) if line.rstrip().endswith("# " + marker))
    return f"{inspect.getfile(function)}:{first + offset}"


def on_one_pe(body, *arrays, **options):
    """What `body(tl, tiles...)` gives, for tiles of these arrays."""
    ctx = kb.Context(**options)
    found = []

    async def kernel(tl, *refs):
        result = await body(tl, *[await tl.load(ref) for ref in refs])
        found.append(np.reshape(await tl.read_all(result), result.shape))

    ctx.launch_on([0], "one", kernel, *(ctx.from_host(array, ONE_PE) for array in arrays))
    return found[0]


class Case(unittest.TestCase):
    def assert_close(self, got, expected, tolerance=1e-5):
        self.assertEqual(np.shape(got), np.shape(expected))
        self.assertLessEqual(np.linalg.norm(got - np.float64(expected)), tolerance * np.linalg.norm(expected))

    def failure(self, kernel, *arguments, ctx=None, pes=(0,)):
        with self.assertRaises(kb.KernelError) as caught:
            (ctx or kb.Context()).launch_on(pes, "k", kernel, *arguments)
        return caught.exception
