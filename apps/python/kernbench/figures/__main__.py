"""kernbench-plot."""

import sys


def script() -> int:
    try:
        from .main import main
    except ModuleNotFoundError as error:
        sys.exit(f"kernbench-plot: {sys.executable} has no module '{error.name}'. Install matplotlib 3.6 or later "
                 "(Debian: python3-matplotlib), or run this script with a Python that has it.")
    return main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(script())
