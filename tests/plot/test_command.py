"""The command as users run it: files in, files and messages out."""

import base64
import contextlib
import io
import json
import subprocess
import sys
import tempfile
import unittest
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

from figures.main import main
from figures.results import parse_results

from samples import Json, document, explained, failed, link, row, sweep_rows

SCRIPT = Path(__file__).resolve().parents[2] / "apps/python/kernbench-plot"


class Page(HTMLParser):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.sources: list[str] = []
        self.texts: list[str] = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.add(tag)
        self.sources += [value or "" for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data: str) -> None:
        self.texts.append(data)


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.file = self.folder / "sweep.json"
        self.out = self.folder / "new" / "figures"

    def plot(self, contents: Json | str | None, source: Path | None = None, options: str = "") -> tuple[int, str]:
        """The exit status and what went to standard error."""
        if contents is not None:
            self.file.write_text(contents if isinstance(contents, str) else json.dumps(contents), encoding="utf-8")
        errors = io.StringIO()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(errors):
            return main([str(source or self.file), "--out", str(self.out), *options.split()]), errors.getvalue()

    def test_the_script_writes_each_figure_twice_and_a_page_that_holds_them_all(self) -> None:
        contents = document(explained("a"), failed("b"))
        run = subprocess.run([sys.executable, SCRIPT, "-", "--out", self.out], input=json.dumps(contents), text=True,
                             capture_output=True, check=True, cwd=self.folder)
        stems = ["latency", "occupancy", "critical_path", "roofline", "links_1"]
        names = [f"{stem}.{extension}" for stem in stems for extension in ("svg", "png")] + ["index.html"]
        self.assertEqual(run.stdout.splitlines(), [str(self.out / name) for name in names])
        written = {path.name: path.read_bytes() for path in self.out.iterdir()}
        self.assertCountEqual(written, names)
        self.assertTrue(all(written[f"{stem}.png"].startswith(b"\x89PNG") for stem in stems))

        page = Page(self.out / "index.html")
        self.assertEqual([base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
                          for source in page.sources],
                         [written[f"{stem}.svg"] for stem in stems])
        for text in ("2,000.0", "4.00×", "failed: scratch overflow", "The bottleneck of a is the GEMM array.",
                     "k.cpp:7",
                     "cube.hbm.bandwidth_gb_s:"):
            self.assertIn(text, page.texts)

        self.assertEqual(self.plot(contents, self.folder), (0, ""))
        self.assertEqual({path.name: path.read_bytes() for path in self.out.iterdir()}, written)

    def test_the_page_shows_a_benchs_own_fields_and_its_operators(self) -> None:
        operators = [{"name": "<norm>", "count": 161, "ns": 500}, {"name": "qkv", "count": 80, "ns": 1500}]
        own = {"busbw_gb_s": 109.0972, "kv_bytes_per_pe": 4096, "wait": {"p99": 7}, "done_ns": [1.5] * 99,
               "how": "<b>"}
        contents = document(failed("a"), row("b", operators=operators, **own))
        self.assertEqual(self.plot(contents, options="--where panel=long_b"), (0, ""))
        text = "|".join(text for text in Page(self.out / "index.html").texts if text.strip())
        self.assertIn("Messages|busbw_gb_s|kv_bytes_per_pe|wait.p99|done_ns|how|2|b|", text)
        self.assertIn("|109.097|4 KiB|7|99 values|<b>|", text)
        self.assertIn("|qkv|80|1.5 µs|75%|<norm>|161|500 ns|25%|", text)
        self.assertIn("Rows: 1 of 2.", text)

    def test_an_option_that_names_nothing_is_refused_before_anything_is_written(self) -> None:
        for options, message in {
            "--x lenght": "--x: no setting or field 'lenght'; did you mean 'length'?",
            "--y panel": "--y: 'panel' is not a number in any row that ran",
            "--series latency_ns": "--series: no swept setting 'latency_ns'; there are: panel, "
                                   "cube.hbm.bandwidth_gb_s, tile, length",
            "--x tile --series length": "--x and --series: 'tile' cannot both change along a curve and tell the curves "
                                        "apart",
            "--pareto flops": "--pareto: expected two fields, such as latency_ns,energy_pj, got 'flops'",
            "--pareto flops,latency": "--pareto: no setting or field 'latency'; did you mean 'latency_ns'?",
            "--pareto flops,most:tile": "--pareto: expected min: or max: before 'tile', got 'most:'",
            "--pareto flops,panel": "--pareto: no row that ran has numbers for both 'flops' and 'panel'",
            "--where length": "--where: expected KEY=VALUE, got 'length'",
            "--where length=5": "--where: no row has length=5; it takes 512; 2048; 8192",
            "--where length=512 --where tile=512": "--where: no row has all of length=512, tile=512",
        }.items():
            self.assertEqual(self.plot(document(*sweep_rows()), options=options), (2, f"kernbench-plot: {message}\n"))
        self.assertFalse(self.out.exists())

    def test_users_text_stays_text(self) -> None:
        name = "_<script>$\\frac{$ --> & \x00../x"
        rows = [row(name, params={name: value}, flops=0) for value in (1, name)] + [failed(name, error=name)]
        self.assertEqual(self.plot(document(*rows, bench=name, version=name)), (0, ""))
        page = Page(self.out / "index.html")
        self.assertNotIn("script", page.tags)
        self.assertIn(f"failed: {name}", page.texts)
        self.assertEqual([ElementTree.parse(path).getroot().tag for path in self.out.glob("*.svg")],
                         ["{http://www.w3.org/2000/svg}svg"] * 3)

    def test_rows_that_all_failed_or_took_no_time_still_give_a_page(self) -> None:
        self.assertEqual(self.plot(document(failed("a"))), (0, ""))
        self.assertEqual([path.name for path in self.out.iterdir()], ["index.html"])
        idle = explained("a", 0, roofline_ns=0, active_pes=0, links=[link("hbm", 0, 0, 0)])
        self.assertEqual(self.plot(document(idle)), (0, ""))
        self.assertIn("0.0", Page(self.out / "index.html").texts)

    def test_a_file_saved_by_a_windows_editor_or_shell_reads_the_same(self) -> None:
        text = json.dumps(document(explained("é")), indent=1, ensure_ascii=False)
        for encoding in ("utf-8-sig", "utf-16"):
            self.assertEqual(parse_results(text.replace("\n", "\r\n").encode(encoding)), parse_results(text.encode()))

    def test_a_file_whose_numbers_all_became_floats_reads_the_same(self) -> None:
        text = json.dumps(document(explained("a")))
        self.assertEqual(parse_results(json.dumps(json.loads(text, parse_int=float)).encode()),
                         parse_results(text.encode()))

    def test_a_bad_file_is_refused_by_name_before_anything_is_written(self) -> None:
        cases: list[tuple[Json | str, str]] = [
            ("", "not JSON: Expecting value: line 1 column 1 (char 0)"),
            ("[" * 100_000, "nested too deeply to be a result file"),
            ({"traceEvents": []}, "not a result file; `kernbench run --json FILE` and `kernbench sweep` write those"),
            (document(row("a"), schema=2), "schema: expected 1, the only schema that this version reads, got 2"),
            (document(), "rows: there is nothing to draw"),
            (document(rows={"a": 1}), 'rows: expected a list, got {"a": 1}'),
            (document(rows=[3]), "rows[0]: expected an object, got 3"),
            (document(row("a", ok="yes")), 'rows[0].ok: expected true or false, got "yes"'),
            (document(row("a", float("nan"))), "rows[0].latency_ns: expected a number from 0 to 1e+30, got NaN"),
            (document(row("a"), topology={}),
             "topology.cube.pes.rows: expected a whole number from 1 to 256, got nothing"),
            (document(explained("a", links=[link("hbm", 64, 64, 1)])),
             "rows[0].links[0].from: expected a whole number from -1 to 63, got 64"),
        ]
        for contents, message in cases:
            with self.subTest(message):
                self.assertEqual(self.plot(contents), (2, f"kernbench-plot: {self.file}: {message}\n"))
        self.assertFalse(self.out.exists())

    def test_paths_that_cannot_be_used_are_named(self) -> None:
        self.assertEqual(self.plot(None), (2, f"kernbench-plot: cannot read {self.file}: No such file or directory\n"))
        (self.out / "index.html").mkdir(parents=True)
        self.assertEqual(self.plot(document(failed("a"))),
                         (2, f"kernbench-plot: cannot write {self.out / 'index.html'}: Is a directory\n"))
        self.assertEqual([path.name for path in self.out.iterdir()], ["index.html"])
        self.out = self.file
        self.assertEqual(self.plot(None), (2, f"kernbench-plot: cannot make the folder {self.file}: File exists\n"))
