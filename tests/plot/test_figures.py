"""What each figure draws, read back from matplotlib's objects."""

import math
import unittest

from kernbench_plot.cases import Axis, find_axes, name_cases
from kernbench_plot.main import draw_all
from kernbench_plot.mesh import Spot, arrow_of, spot_of
from kernbench_plot.results import Machine
from kernbench_plot.style import Axes, Figure

from samples import Json, explained, failed, results, row, sweep_rows


def figures(*rows: Json) -> dict[str, Figure]:
    parsed = results(*rows)
    axes = find_axes(parsed.rows)
    return {drawing.stem: drawing.figure for drawing in draw_all(parsed, axes, name_cases(parsed.rows, axes))}


def texts(chart: Axes) -> list[str]:
    return [text.get_text() for text in chart.texts]


def legend(figure: Figure) -> list[str]:
    return [text.get_text().strip() for text in figure.legends[0].texts]


class BarsTest(unittest.TestCase):
    def test_figures_appear_only_where_the_rows_have_their_data(self) -> None:
        self.assertEqual(list(figures(row("a"))), ["latency", "occupancy", "roofline"])
        self.assertEqual(list(figures(row("a", flops=0))), ["latency", "occupancy"])
        self.assertEqual(list(figures(failed("a"), explained("b"))),
                         ["latency", "occupancy", "critical_path", "roofline", "links_2"])
        self.assertEqual(list(figures(failed("a"))), [])

    def test_latency_bars_are_in_the_unit_of_the_axis_and_a_failure_is_marked(self) -> None:
        chart = figures(row("a", 2500), failed("b"), row("c", 800))["latency"].axes[0]
        self.assertEqual(chart.get_xlabel(), "Latency (µs)")
        self.assertEqual([label.get_text() for label in chart.get_yticklabels()], ["a", "b", "c"])
        self.assertEqual([(bar.get_width(), round(bar.get_center()[1])) for bar in chart.patches], [(2.5, 0), (0.8, 2)])
        self.assertEqual(texts(chart), ["failed", "2.5 µs", "800 ns"])
        self.assertEqual([list(mark.get_xdata()) for mark in chart.lines], [[0.5], [0.5]])

    def test_occupancy_is_a_share_of_the_latency_on_each_active_pe(self) -> None:
        charts = {chart.get_title(): texts(chart) for chart in figures(row("a"))["occupancy"].axes}
        self.assertEqual((charts["gemm"], charts["dma"], charts["math"]), (["75%"], ["25%"], ["0%"]))

    def test_the_critical_path_stacks_the_resources_that_took_time(self) -> None:
        figure = figures(explained("a"))["critical_path"]
        self.assertEqual([(bar.get_x(), bar.get_width()) for bar in figure.axes[0].patches], [(0, 0.75), (0.75, 0.25)])
        self.assertEqual(legend(figure), ["pe_gemm", "hbm"])

    def test_of_many_rows_the_fastest_get_bars_and_the_title_says_so(self) -> None:
        figure = figures(*(row("a", 900 - size, params={"size": size}) for size in range(100)))["latency"]
        self.assertEqual([bar.get_width() for bar in figure.axes[0].patches], list(range(801, 825)))
        self.assertEqual(figure.texts[0].get_text(), "demo: latency (fastest 24 of 100)")


class RooflineTest(unittest.TestCase):
    def test_a_point_is_one_pes_rate_under_the_roof_for_its_type(self) -> None:
        figure = figures(row("a"), row("b", params={"dtype": "f32"}))["roofline"]
        self.assertEqual(figure.axes[0].lines[0].get_xydata().tolist(), [[100, 0.05]])
        self.assertEqual(legend(figure), ["a", "b", "roof: 8.19 TFLOP/s, 128 GB/s", "roof: 4.1 TFLOP/s, 128 GB/s"])

    def test_the_roof_follows_the_rows_own_machine_and_peak(self) -> None:
        figure = figures(row("a", set={"cube.hbm.bandwidth_gb_s": 512}, peak={"flops_per_ns": 2000}))["roofline"]
        self.assertEqual(legend(figure)[-1], "roof: 2 TFLOP/s, 64 GB/s")


class MeshTest(unittest.TestCase):
    def test_routers_are_numbered_row_by_row_within_cubes_that_are_too(self) -> None:
        machine = Machine(pe_rows=2, pe_cols=4, cube_rows=2, cube_cols=2, sips=2, slice_gb_s=1,
                          flops_per_ns_at_16_bits=1)
        self.assertEqual([spot_of(machine, pe) for pe in (0, 5, 8, 31, 32)],
                         [(0, 0), (1, 1), (4.5, 0), (7.5, 3.5), (0, 0)])

    def test_a_link_that_wraps_round_leaves_by_the_far_edge(self) -> None:
        self.assertLess(arrow_of(Spot(1, 0), Spot(0, 0))[2], 0)
        self.assertGreater(arrow_of(Spot(3, 0), Spot(0, 0))[2], 0)

    def test_each_sip_gets_a_map_on_one_scale_that_ends_at_the_busiest_drawn(self) -> None:
        first, second, scale = figures(explained("a"))["links_1"].axes
        self.assertEqual((first.get_title(), second.get_title()), ("sip0", "sip1"))
        self.assertEqual(texts(first), ["cube0", "cube1"])
        self.assertEqual(scale.get_xlim(), (0, 0.8))
        arrows = first.collections[-1]
        self.assertEqual([round(x, 2) for x in arrows.X], [3.21, 0.21])


class SweepTest(unittest.TestCase):
    def test_axes_are_what_was_swept_and_not_what_followed(self) -> None:
        self.assertEqual(find_axes(results(*sweep_rows()).rows),
                         [Axis("cube.hbm.bandwidth_gb_s", ()), Axis("length", ("tile",))])
        self.assertEqual(find_axes(results(row("a", params={"tile": 1}), row("b", params={"tile": 2})).rows), [])

    def test_a_value_that_only_failed_still_names_its_row(self) -> None:
        rows = results(row("a", params={"P": 1}), failed("a", params={"P": 99})).rows
        self.assertEqual([case.label for case in name_cases(rows, find_axes(rows))], ["P=1", "P=99"])

    def test_there_is_a_curve_for_each_combination_of_the_other_settings_with_a_gap_for_a_failure(self) -> None:
        figure = figures(*sweep_rows())["sweep_length"]
        chart = figure.axes[0]
        self.assertEqual((chart.get_xlabel(), chart.get_ylabel()), ("length (with tile)", "Latency (µs)"))
        self.assertEqual(legend(figure), [f"{panel}, cube.hbm.bandwidth_gb_s={rate}"
                                          for panel in "ab" for rate in (512, 1024)])
        self.assertEqual(chart.lines[1].get_xydata().tolist(), [[512, 0.05], [2048, 0.2], [8192, 0.8]])
        self.assertTrue(math.isnan(chart.lines[3].get_ydata()[2]))

    def test_too_many_curves_fold_into_the_best_and_a_band(self) -> None:
        rows = [row("a", 10 * x + y, params={"x": x, "y": y}) for x in (1, 2) for y in range(3, 20)]
        figure = figures(*rows)["sweep_x"]
        self.assertEqual([line.get_xydata().tolist() for line in figure.axes[0].lines], [[[1, 13], [2, 23]]])
        self.assertEqual(legend(figure), ["a: best, and range over the other settings"])

    def test_settings_that_are_not_numbers_keep_their_order(self) -> None:
        chart = figures(*(row("a", params={"how": how}) for how in ("tree", True, [8, 5])))["sweep_how"].axes[0]
        self.assertEqual([label.get_text() for label in chart.get_xticklabels()], ["tree", "true", "8,5"])
