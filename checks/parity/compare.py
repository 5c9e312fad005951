"""Checks the embedded model against transformers and PEFT.

Runs on the default model's real weights, and on small random models of each other supported kind.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import PeftModel
from safetensors.torch import load_file

DEFAULT = "HuggingFaceTB/SmolLM2-135M-Instruct"
LIMIT = 1e-3
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
KINDS: dict[str, tuple[torch.dtype, dict[str, Any]]] = {
    "llama": (torch.float16, {"rope_parameters": LLAMA3_ROPE, "attention_bias": True}),
    "mistral": (torch.float32, {}),
    "qwen2": (torch.bfloat16, {"tie_word_embeddings": True}),
    "qwen3": (torch.float32, {"head_dim": 24}),
}


def random_model(kind: str, folder: Path) -> str:
    """Saves a small sharded model whose norms and biases, too, are far from their defaults."""
    dtype, extra = KINDS[kind]
    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT)
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=3,
        num_attention_heads=4,
        num_key_value_heads=2,
        **extra,
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.to(dtype).save_pretrained(folder, max_shard_size="4MB")
    tokenizer.save_pretrained(folder)
    return str(folder)


def relative_error(ours: dict[str, torch.Tensor], theirs: dict[str, torch.Tensor]) -> float:
    """The worst over the adapter's tensors."""
    assert ours.keys() == theirs.keys()
    return max(float((ours[k] - theirs[k]).norm() / theirs[k].norm()) for k in theirs)


def errors_of(name: str, out: Path) -> dict[str, float]:
    script = Path(__file__).with_name("dump.ts")
    subprocess.run(["node", "--import", "tsx", script, name, out], check=True)
    dump = json.loads((out / "dump.json").read_text())
    # Every model here has the default model's tokenizer, whatever class its kind would pick.
    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT)
    wrong_prompts = sum(
        tokenizer.apply_chat_template(chat["messages"], add_generation_prompt=True, return_dict=False) != chat["ids"]
        for chat in dump["chats"]
    )
    base = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    model = PeftModel.from_pretrained(base, out / "adapter", is_trainable=True)

    lengths = Counter(t["episode"] for sequence in dump["sequences"] for t in sequence["terms"])
    gap = total = 0.0
    for sequence in dump["sequences"]:
        logits = model(torch.tensor([sequence["ids"]])).logits[0]
        losses = []
        for term in sequence["terms"]:
            row = logits[term["after"]] / term["temperature"]
            logprob = row[term["token"]] - (row[term["allowed"]] if term["allowed"] else row).logsumexp(0)
            gap = max(gap, abs(logprob.item() - term["sampled"]))
            ratio = (logprob - term["behaviourLogprob"]).exp()
            gain = torch.min(ratio * term["advantage"], ratio.clamp(0.8, 1.2) * term["advantage"])
            if term["allowed"]:
                shares = row[term["allowed"]].log_softmax(0)
                gain = gain - 0.2 * (shares.exp() * shares).sum()
            losses.append(-gain / lengths[term["episode"]] / len(lengths))
        loss = torch.stack(losses).sum()
        torch.autograd.backward(loss)
        total += loss.item()

    theirs = {k.replace(".default", ""): p.grad for k, p in model.named_parameters() if p.grad is not None}
    packed = load_file(out / "packed.safetensors")
    return {
        "prompts with other ids": wrong_prompts,
        "log-prob": gap,
        "loss": abs(total - dump["loss"]),
        "gradient": relative_error(packed, theirs),
        "packed against unpacked": relative_error(packed, load_file(out / "unpacked.safetensors")),
        "first-step log-ratio": dump["firstStepGap"],
    }


def main() -> int:
    transformers.logging.disable_progress_bar()
    failed = 0
    for kind in [DEFAULT, *KINDS]:
        with tempfile.TemporaryDirectory() as scratch:
            name = kind if kind == DEFAULT else random_model(kind, Path(scratch, "model"))
            errors = errors_of(name, Path(scratch, "out"))
        failed += not all(error < LIMIT for error in errors.values())
        print(f"{kind}: " + ", ".join(f"{what} {error:.1e}" for what, error in errors.items()))
    print(f"parity: {1 + len(KINDS) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
