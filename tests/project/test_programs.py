"""The programs as users run them: the demos, and kernbench on arrays that NumPy saved and reads back."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

APPS = Path(os.environ.get("KERNBENCH_BUILD", Path(__file__).resolve().parents[2] / "build")) / "apps"
CASES = ["cube_sp_pe_tp", "cube_repl_pe_tp", "cube_repl_pe_sp", "cube_sp_pe_sp"]
PANELS = [f"{users}_user_{phase}" for users in ("single", "multi") for phase in ("prefill", "decode")]
DEMOS = {"prefill": CASES, "decode": CASES, "llama70b": PANELS}


def attention(q, k, v):
    """(heads, tokens, size) in f64, with the KV heads repeated."""
    k, v = (np.repeat(x, len(q) // len(k), axis=0) for x in (k, v))
    scores = q @ k.transpose(0, 2, 1) / np.sqrt(q.shape[2])
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    return weights @ v / weights.sum(axis=2, keepdims=True)


class Programs(unittest.TestCase):
    def test_each_demo_runs_its_panel_with_no_arguments_and_checks_it(self):
        for bench, panels in DEMOS.items():
            for panel in panels:
                with self.subTest(bench=bench, panel=panel):
                    out = subprocess.check_output([APPS / f"gqa_{bench}_{panel}"], text=True)
                    self.assertRegex(out, rf"(?s)^gqa-{bench}:.*latency \(ns\).*\n{panel} .* ok \(error ")

    def test_attention_on_numpy_files_matches_numpy(self):
        random = np.random.default_rng(1)
        q, k, v = (random.standard_normal((1, *shape)).astype(np.float16) for shape in [(6, 37, 32), (2, 301, 32),
                                                                                        (2, 301, 24)])
        expected = attention(*(x[0].astype(np.float64) for x in (q, k, v)))
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/q.npy", np.asfortranarray(q))
            np.save(f"{folder}/k.npy", k.astype(">f2"))
            with open(f"{folder}/v.npy", "wb") as file:
                np.lib.format.write_array(file, v, version=(3, 0))
            for case in CASES:
                out = subprocess.check_output([APPS / "kernbench", "run", "--bench", "gqa-prefill", "--panel", case,
                                               *(f"--input={name}={name}.npy" for name in "qkv"), "--output=o=o.npy",
                                               "--json", "-"], cwd=folder)
                self.assertEqual(json.loads(out)["rows"][0]["params"]["S_kv"], 301)
                found = np.load(f"{folder}/o.npy")
                self.assertEqual((found.shape, found.dtype), ((1, 6, 37, 24), np.float16))
                self.assertLess(np.linalg.norm(found[0] - expected) / np.linalg.norm(expected), 2e-3)


if __name__ == "__main__":
    unittest.main()
