"""The manual's Python runs, and prints what is shown."""

import contextlib
import io
import sys
from collections import defaultdict

from support import ROOT, Case

sys.path.append(str(ROOT / "tests/project"))


class Snippets(Case):
    def test_they_print_what_is_shown(self):
        from test_manual import check_blocks
        names = defaultdict(dict)

        def run(body, folder):
            with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as out:
                exec(body, names[folder])
            return out.getvalue()

        check_blocks(self, "python", run)
        self.assertTrue(any("bench" in defined for defined in names.values()))
