"""Runs the README and the manual. A fenced block is checked according to its language:

sh              run, page by page in an empty folder, with the programs on PATH
python          run by tests/python, page by page in one interpreter
text            straight after one of those, lines of its output, where `...` stands for anything
shell           commands on a checkout or an installation: each line is one that CI runs
anything else   code, which is part of a file that is built or run
"""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KERNBENCH_BUILD", ROOT / "build"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PATH = os.pathsep.join(map(str, [BUILD / "apps", BUILD / "apps/examples", ROOT / "apps/python", os.environ["PATH"]]))


def blocks_of(page):
    """Each block's language and body, and whether only blank lines lie between it and the one before."""
    text, end = page.read_text(), 0
    for match in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        yield match[1], match[2], not text[end:match.start()].strip()
        end = match.end()


def squeezed(text):
    # Errors may differ in the last digit between instruction sets.
    return " ".join(re.sub(r"error \d\.\d(e-\d+)", r"error \1", text).split())


def contents(*folders):
    files = (path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file())
    return squeezed(" ".join(path.read_text(errors="replace") for path in files))


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def check_blocks(test, language, run):
    """`run(body, folder)` gives what a block of that language prints."""
    for page in PAGES:
        with test.subTest(page.name), tempfile.TemporaryDirectory() as folder:
            output = None
            for kind, body, adjoins in blocks_of(page):
                if kind == "text" and adjoins and output is not None:
                    for line in body.splitlines():
                        pattern = ".*".join(re.escape(squeezed(part)) for part in line.split("..."))
                        test.assertTrue(re.search(pattern, squeezed(output)), f"{line}\nis not in\n{output}")
                output = run(body, folder) if kind == language else None


class Manual(unittest.TestCase):
    def test_commands_run_and_print_what_is_shown(self):
        def run(body, folder):
            done = subprocess.run(["bash", "-eo", "pipefail", "-c", body], cwd=folder, env=os.environ | {"PATH": PATH},
                                  text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            self.assertEqual(done.returncode, 0, body + done.stdout)
            return done.stdout

        check_blocks(self, "sh", run)

    def test_code_and_checkout_commands_come_from_files_that_run(self):
        code, scripts = contents("apps", "kernels", "lib", "tests"), contents(".ci", "tests/packaging")
        missing = []
        for page in PAGES:
            for language, body, _ in blocks_of(page):
                if language == "shell":
                    missing += [line for line in body.splitlines() if squeezed(line.split("#")[0]) not in scripts]
                elif language not in ("sh", "python", "text") and squeezed(body) not in code:
                    missing.append(f"{page.name}: {body}")
        self.assertEqual(missing, [])

    def test_links_lead_somewhere(self):
        broken = []
        for page in PAGES:
            prose = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text(), flags=re.DOTALL)
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors_of(target)):
                    broken.append((page.name, path, anchor))
        self.assertEqual(broken, [])

    def test_every_example_is_run_and_every_page_is_listed(self):
        commands = " ".join(body for page in PAGES for language, body, _ in blocks_of(page) if language == "sh")
        self.assertEqual([path.stem for path in ROOT.glob("apps/examples/*.cpp") if path.stem not in commands], [])
        self.assertEqual([page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()], [])


if __name__ == "__main__":
    unittest.main()
