"""What each figure draws, read back from matplotlib's objects."""

import math
import unittest
from typing import Any

from figures.cases import Axis, Cases, find_axes
from figures.curves import CurveOptions, plan_charts
from figures.main import draw_all
from figures.mesh import Spot, arrow_of, spot_of
from figures.pareto import plan_front
from figures.query import rows_where
from figures.results import Machine
from figures.style import Axes, Figure

from samples import Json, explained, failed, link, results, row, sweep_rows


def figures(*rows: Json, where: tuple[str, ...] = (), pareto: str | None = None, **options: Any) -> dict[str, Figure]:
    cases = Cases(rows_where(results(*rows).rows, list(where)))
    charts = plan_charts(cases, CurveOptions(**options))
    return {drawing.stem: drawing.figure for drawing in draw_all("demo", cases, charts, plan_front(cases, pareto))}


def title(figure: Figure) -> str:
    return figure.texts[0].get_text().replace("\n", " ")


def curves(figure: Figure) -> dict[str, list[list[float]]]:
    return dict(zip(legend(figure), (line.get_xydata().tolist() for line in figure.axes[0].lines)))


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

    def test_of_many_rows_bars_compare_those_that_do_the_same_work(self) -> None:
        rows = [row(panel, scale * length, params={"length": length})
                for length in range(30, 10, -1) for panel, scale in (("a", 1), ("b", 20))]
        figure = figures(*rows)["latency"]
        self.assertEqual([bar.get_width() for bar in figure.axes[0].patches], [30, 600])
        self.assertEqual(title(figure), "demo: latency (at length=30)")

    def test_one_long_list_is_thinned_and_the_tuners_best_come_first(self) -> None:
        rows = [row("a", 100 + size, params={"size": size}) for size in range(47)]
        figure = figures(*rows)["latency"]
        self.assertEqual([bar.get_width() for bar in figure.axes[0].patches], list(range(100, 147, 2)))
        self.assertEqual(title(figure), "demo: latency (24 of 47, evenly spaced)")
        figure = figures(*(each | {"command": "kernbench run"} for each in rows))["latency"]
        self.assertEqual([bar.get_width() for bar in figure.axes[0].patches], list(range(100, 124)))

    def test_several_operators_share_a_bar_and_the_smallest_are_lumped(self) -> None:
        self.assertNotIn("operators", figures(row("a", operators=[{"name": "gemm", "count": 1, "ns": 2000}])))
        operators = [{"name": f"op{index}", "count": 2, "ns": ns} for index, ns in enumerate([50] + [100] * 11 + [450])]
        figure = figures(row("a", 1600, operators=operators))["operators"]
        self.assertEqual(legend(figure), [f"op{index}" for index in (*range(1, 11), 12)] + ["all others"])
        self.assertEqual([1600 * bar.get_width() for bar in figure.axes[0].patches], [100] * 10 + [450, 150])


class RooflineTest(unittest.TestCase):
    def test_a_point_is_one_pes_rate_under_the_roof_for_its_type(self) -> None:
        figure = figures(row("a"), row("b", params={"dtype": "f32"}))["roofline"]
        self.assertEqual(figure.axes[0].lines[0].get_xydata().tolist(), [[100, 0.05]])
        self.assertEqual(legend(figure), ["a", "b", "roof: 8.19 TFLOP/s, 128 GB/s", "roof: 4.1 TFLOP/s, 128 GB/s"])

    def test_the_roof_follows_the_rows_own_machine_and_peak(self) -> None:
        figure = figures(row("a", set={"cube.hbm.bandwidth_gb_s": 512}, peak={"flops_per_ns": 2000}))["roofline"]
        self.assertEqual(legend(figure)[-1], "roof: 2 TFLOP/s, 64 GB/s")

    def test_the_roof_is_the_ports_where_the_slice_is_faster(self) -> None:
        machine = {"cube.hbm.bandwidth_gb_s": 8192, "pe.port_gb_s": 256}
        self.assertEqual(legend(figures(row("a", set=machine))["roofline"])[-1], "roof: 8.19 TFLOP/s, 256 GB/s")
        both_ways = row("a", 1, set=machine, bytes={"hbm_read": 1000, "hbm_write": 1000})
        self.assertEqual(legend(figures(both_ways)["roofline"])[-1], "roof: 8.19 TFLOP/s, 512 GB/s")

    def test_the_roof_is_a_pes_part_of_the_shared_memory_that_holds_the_operands(self) -> None:
        case = row("a", set={"cube.memories.sram.bandwidth_gb_s": 200},
                   bytes={"memories": {"sram": {"read": 1500, "write": 500}}})
        figure = figures(case)["roofline"]
        self.assertEqual(figure.axes[0].lines[0].get_xydata().tolist(), [[200, 0.05]])
        self.assertEqual(legend(figure)[-1], "roof: 8.19 TFLOP/s, 50 GB/s")


class MeshTest(unittest.TestCase):
    def test_banks_and_links_between_racks_are_drawn_at_their_routers(self) -> None:
        case = explained("a", links=[link("memory", 5, 5, 0.5), link("rack_link", 0, -2, 0.3)])
        chart, scale = figures(case)["links_1"].axes
        _, bank, _ = chart.patches
        self.assertEqual(bank.get_xy()[0].round(2).tolist(), [1.42, 1.29])
        self.assertIn("diamonds: banks; diagonal arrows: to other SIPs", scale.get_xlabel())

    def test_routers_are_numbered_row_by_row_within_cubes_that_are_too(self) -> None:
        machine = Machine(pe_rows=2, pe_cols=4, cube_rows=2, cube_cols=2, sips=2, slice_gb_s=1, port_gb_s=1,
                          flops_per_ns_at_16_bits=1)
        self.assertEqual([spot_of(machine, pe) for pe in (0, 5, 8, 31, 32)],
                         [(0, 0), (1, 1), (4.5, 0), (7.5, 3.5), (0, 0)])

    def test_a_link_that_wraps_round_leaves_by_the_far_edge(self) -> None:
        self.assertLess(arrow_of(Spot(1, 0), Spot(0, 0))[2], 0)
        self.assertGreater(arrow_of(Spot(3, 0), Spot(0, 0))[2], 0)

    def test_each_sip_gets_a_map_on_a_scale_that_is_the_same_for_every_run(self) -> None:
        first, second, scale = figures(explained("a"))["links_1"].axes
        self.assertEqual((first.get_title(), second.get_title()), ("sip0", "sip1"))
        self.assertEqual(texts(first), ["cube0", "cube1"])
        self.assertEqual(scale.get_xlim(), (0, 1))
        arrows = first.collections[-1]
        self.assertEqual([round(x, 2) for x in arrows.X], [3.21, 0.21])


class SweepTest(unittest.TestCase):
    def test_axes_are_what_was_swept_and_not_what_followed(self) -> None:
        self.assertEqual(find_axes(results(*sweep_rows()).rows),
                         [Axis("cube.hbm.bandwidth_gb_s", ()), Axis("length", ("tile",))])
        self.assertEqual(find_axes(results(row("a", params={"tile": 1}), row("b", params={"tile": 2})).rows), [])

    def test_a_value_that_only_failed_still_names_its_row(self) -> None:
        rows = results(row("a", params={"P": 1}), failed("a", params={"P": 99})).rows
        self.assertEqual([case.label for case in Cases(rows).all], ["P=1", "P=99"])

    def test_there_is_a_curve_for_each_combination_of_the_other_settings_with_a_gap_for_a_failure(self) -> None:
        figure = figures(*sweep_rows())["sweep_length"]
        chart = figure.axes[0]
        self.assertEqual((chart.get_xlabel(), chart.get_ylabel()), ("length (with tile)", "Latency (µs)"))
        self.assertEqual(legend(figure), [f"{panel}, cube.hbm.bandwidth_gb_s={rate}"
                                          for panel in "ab" for rate in (512, 1024)])
        self.assertEqual(chart.lines[1].get_xydata().tolist(), [[512, 0.05], [2048, 0.2], [8192, 0.8]])
        self.assertTrue(math.isnan(chart.lines[3].get_ydata()[2]))

    def test_too_many_curves_hold_a_setting_so_that_none_can_show_the_opposite_of_the_data(self) -> None:
        # The wider array is always faster, but the shortest context fails on it.
        rows = [row(panel, 100 * length / width, params={"width": width, "length": length})
                if (width, length) != (4, 1) else failed(panel, params={"width": width, "length": length})
                for width in (2, 4) for length in (1, *range(10, 20)) for panel in "ab"]
        figure = figures(*rows)["sweep_width"]
        self.assertEqual(title(figure), "demo: latency against width (at length=10)")
        self.assertEqual(curves(figure), {"a": [[2, 500], [4, 250]], "b": [[2, 500], [4, 250]]})

    def test_options_choose_the_axes_the_curves_and_the_rows(self) -> None:
        rate = "cube.hbm.bandwidth_gb_s"
        drawn = figures(*sweep_rows(), x="params.length", series=["panel"], where=(f"{rate}=1024.0",))
        self.assertEqual([stem for stem in drawn if stem.startswith("sweep")], ["sweep_length"])
        self.assertEqual(curves(drawn["sweep_length"])["a"], [[512, 50], [2048, 200], [8192, 800]])
        figure = figures(*sweep_rows(), x=rate, series=["tile"], where=("length=512,2048",))[
            "sweep_cube_hbm_bandwidth_gb_s"]
        self.assertEqual(title(figure), f"demo: latency against {rate} (at a)")
        self.assertEqual(curves(figure), {"tile=128": [[512, 100], [1024, 50]], "tile=512": [[512, 400], [1024, 200]]})

    def test_any_number_in_a_row_can_be_on_either_axis(self) -> None:
        rows = [row("a", 10 * load + seats, params={"load": load, "seats": seats}, served=2 * load,
                    wait={"p99_ns": load}) for load in (1, 2) for seats in (1, 2)]
        figure = figures(*rows, x="served", y="wait.p99_ns")["sweep_served"]
        self.assertEqual(curves(figure), {"seats=1": [[2, 1], [4, 2]], "seats=2": [[2, 1], [4, 2]]})
        self.assertEqual((figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()),
                         ("served (with load)", "wait.p99 (ns)"))
        figure = figures(row("a", rate=3), row("b", rate=4), y="rate")["sweep_panel"]
        self.assertEqual(curves(figure), {"rate": [[0, 3], [1, 4]]})

    def test_settings_that_are_not_numbers_keep_their_order(self) -> None:
        chart = figures(*(row("a", params={"how": how}) for how in ("tree", True, [8, 5])))["sweep_how"].axes[0]
        self.assertEqual([label.get_text() for label in chart.get_xticklabels()], ["tree", "true", "8,5"])


class ParetoTest(unittest.TestCase):
    POINTS = ((3000, 4, 10), (1000, 9, 20), (2000, 4, 30), (2000, 4, 5), (1000, 10, 40), (4000, 2, 35))

    def drawn(self, pareto: str) -> Figure:
        rows = [row("a", ns, params={"n": n}, energy_pj={"hbm": 1e6 * uj - 5e5, "static": 5e5}, tokens_per_s=rate)
                for n, (ns, uj, rate) in enumerate(self.POINTS)]
        return figures(*rows, failed("a", params={"n": 9}), pareto=pareto)["pareto"]

    def test_the_front_holds_the_rows_that_none_beats_in_both_and_keeps_ties(self) -> None:
        figure = self.drawn("latency_ns, energy")
        front, beaten = (line.get_xydata().tolist() for line in figure.axes[0].lines)
        self.assertEqual(front, [[1, 9], [2, 4], [2, 4], [4, 2]])
        self.assertEqual(beaten, [[3, 4], [1, 10]])
        self.assertEqual(texts(figure.axes[0]), ["2", "3, 4", "6"])
        self.assertEqual(legend(figure)[2:], ["2: n=1", "3: n=2", "4: n=3", "6: n=5"])
        self.assertEqual(figure.axes[0].get_ylabel(), "Energy (µJ); less is better")

    def test_more_of_a_rate_is_better_unless_the_option_says_otherwise(self) -> None:
        self.assertEqual(texts(self.drawn("tokens_per_s,energy_pj").axes[0]), ["5", "6"])
        self.assertEqual(texts(self.drawn("min:tokens_per_s,max:latency_ns").axes[0]), ["4", "1", "6"])
