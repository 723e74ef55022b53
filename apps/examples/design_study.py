"""design_study.py [FIGURE]: how much HBM bandwidth is worth paying for, when Llama-3.1-8B decodes on one SIP?"""

import sys

import kernbench as kb

BANDWIDTH = "cube.hbm.bandwidth_gb_s"


def main(figure_file: str = "design_study.png") -> None:
    rows = kb.sweep("llm", "decode", model="llama-3.1-8b", topology={"system": {"sips": 1}}, timing_only=True,
                    params={"batch": [1, 16, 64], "context": 4096}, set={BANDWIDTH: [512, 1024, 2048, 4096]})
    for row in rows:
        print(f"batch {row['params']['batch']:2}, {row['set'][BANDWIDTH]:4.0f} GB/s a cube: "
              f"{row['tokens_per_s']:7.0f} tokens/s, {1000 * row['joules_per_token']:6.1f} mJ a token")
    kb.plot.curves(rows, x=BANDWIDTH, y="tokens_per_s", series="batch").savefig(figure_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
