"""What the figures of serving draw."""

import unittest

from figures.fields import InputError

from samples import Json, results, row
from test_figures import figures, legend


def served(rate: float | None = None, ttft_ns: float = 2e6, **more: object) -> Json:
    return row("colocated", 2.5e9, params={"rate": rate, "slo_ttft_ms": 3, "slo_tpot_ms": 100}, slo_attainment=0.5,
               percentiles={"ttft_ns": {"p90": ttft_ns}, "tpot_ns": {"p90": 4e3}},
               distribution={"ttft_ns": [1e6, 2e6, 4e6], "request_ns": [1e9, 1.5e9, 2e9]},
               timeline={"interval_ns": 1e9, "running": [1, 3, 2], "waiting": [0, 0, 0],
                         "cache": [0.1, 0.4, 0.2]}) | more


class ServingTest(unittest.TestCase):
    def test_a_distribution_rises_through_its_percentiles_and_marks_the_deadline(self) -> None:
        first, other, whole = figures(served())["request_latency"].axes
        self.assertEqual(first.get_xlabel(), "Time to first token (ms)")
        self.assertEqual(first.lines[0].get_xydata().tolist(), [[1, 0], [2, 0.5], [4, 1]])
        self.assertEqual(list(first.lines[1].get_xdata()), [3, 3])
        self.assertEqual(other.lines[0].get_xydata().tolist(), [])
        self.assertEqual(whole.lines[0].get_xydata().tolist(), [[1, 0], [1.5, 0.5], [2, 1]])

    def test_a_timeline_ends_with_the_run(self) -> None:
        running, _, cache = figures(served())["timeline_1"].axes
        self.assertEqual(running.patches[0].get_data().values.tolist(), [1, 3, 2])
        self.assertEqual(cache.patches[0].get_data().edges.tolist(), [0, 1, 2, 2.5])

    def test_latency_against_load_comes_from_a_sweep_or_from_a_search(self) -> None:
        self.assertNotIn("load", figures(served(4)))
        swept = figures(served(8, 6e6), served(4, 2e6))["load"]
        self.assertEqual(swept.axes[0].lines[0].get_xydata().tolist(), [[4, 2], [8, 6]])
        self.assertEqual(legend(swept), ["colocated"])

        search = {"rate": [1, 2], "ttft_p90_ns": [1e6, 5e6], "tpot_p90_ns": [1e3, 2e3], "slo_attainment": [1, 0.25]}
        searched = figures(served(1, max_rate=1, search=search))["load"]
        self.assertEqual([chart.lines[0].get_xydata().tolist() for chart in searched.axes],
                         [[[1, 1], [2, 5]], [[1, 1], [2, 2]], [[1, 1], [2, 0.25]]])

    def test_long_lists_stay_out_of_the_table_and_a_bad_one_is_named(self) -> None:
        self.assertEqual(list(results(served()).rows[0].own_fields),
                         ["slo_attainment", "percentiles.ttft_ns.p90", "percentiles.tpot_ns.p90"])
        with self.assertRaisesRegex(InputError, r"rows\[0\].distribution.request_ns\[1\]: expected a number"):
            figures(served(distribution={"request_ns": [1, "x"]}))
