"""Checks the rows under `forward` in families.yaml against the logits that transformers gives.

usage: compare_logits.py KERNBENCH [MODEL_TYPE]...

Each family gets a tiny model with random weights. It runs from the config as saved, and from one that leaves out every
key with a default, which tests the row's own defaults.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

os.environ["HF_HUB_OFFLINE"] = "1"
import numpy  # noqa: E402
import torch  # noqa: E402
import transformers  # noqa: E402
import yaml  # noqa: E402

FAMILIES = Path(__file__).resolve().parents[2] / "kernels/model/families.yaml"
TOLERANCE = 1e-4
# A family takes those that its config has.
TINY = {"num_hidden_layers": 6, "hidden_size": 48, "intermediate_size": 40, "vocab_size": 61, "head_dim": 8,
        "num_attention_heads": 6, "num_key_value_heads": 2, "sliding_window": 5, "pad_token_id": 0,
        "moe_intermediate_size": 12, "num_experts": 8, "num_local_experts": 8, "n_routed_experts": 8,
        "num_experts_per_tok": 2, "n_group": 2, "topk_group": 1, "q_lora_rank": 12, "kv_lora_rank": 16,
        "qk_nope_head_dim": 6, "qk_rope_head_dim": 8, "v_head_dim": 10, "query_pre_attn_scalar": 7,
        "embedding_multiplier": 3.0, "residual_multiplier": 0.4, "attention_multiplier": 0.2, "logits_scaling": 5.0}


def tiny_keys(family: str) -> dict[str, Any]:
    usual = transformers.AutoConfig.for_model(family)
    keys = {key: value for key, value in TINY.items() if hasattr(usual, key)}
    if "kv_lora_rank" in keys:
        keys["num_key_value_heads"] = keys["num_attention_heads"]
    return keys


def errors_of(kernbench: str, family: str, folder: Path) -> list[float]:
    torch.manual_seed(0)
    keys = tiny_keys(family)
    config = transformers.AutoConfig.for_model(family, **keys)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").float().eval()
    tokens = torch.randint(config.vocab_size, (1, 24))
    with torch.no_grad():
        for weights in model.parameters():
            weights += 0.15 * torch.randn_like(weights)
        expected = model(tokens).logits[0].numpy()
    model.save_pretrained(folder)
    numpy.save(folder / "tokens.npy", tokens[0].numpy().astype(numpy.int32))

    errors = []
    for text in ((folder / "config.json").read_text(), json.dumps({"model_type": family, **keys})):
        (folder / "config.json").write_text(text)
        subprocess.run([kernbench, "run", "--bench", "llm", "--panel", "prefill", "--model", ".", "-p", "tp=3",
                        "-p", "dtype=f32", "--input", "tokens=tokens.npy", "--output", "logits=logits.npy"],
                       cwd=folder, check=True, stdout=subprocess.DEVNULL)
        found = numpy.load(folder / "logits.npy")
        errors.append(float(numpy.linalg.norm(found - expected) / numpy.linalg.norm(expected)))
    return errors


def main() -> int:
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    transformers.logging.disable_progress_bar()
    wrong = 0
    for family in sys.argv[2:] or yaml.safe_load(FAMILIES.read_text())["forward"]:
        with tempfile.TemporaryDirectory() as folder:
            saved, bare = errors_of(os.path.abspath(sys.argv[1]), family, Path(folder))
        right = saved <= TOLERANCE and bare <= TOLERANCE
        wrong += not right
        print(f"{family}: error {saved:.1e} as saved and {bare:.1e} without defaults{'' if right else ', WRONG'}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
