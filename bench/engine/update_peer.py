"""Times the update in a job file with PEFT, in fp32 and in bf16, under TRL's loss or one in plain PyTorch."""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import trl_trainer
from peft import PeftModel
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer

Row = dict[str, Any]
# Quicker than 300 and than 4,096, for both losses.
MICRO_TOKENS = trl_trainer.MICRO_TOKENS = 1024


def plain_loss(model: Any, rows: list[Row], weights: dict[str, float], settings: dict[str, Any]) -> Any:
    """Padding is on the right, so it needs no mask. Only tokens that carry loss get logits."""
    ids = pad_sequence([torch.tensor(row["input_ids"]) for row in rows], batch_first=True)
    places = [(i, at) for i, row in enumerate(rows) for at, on in enumerate(row["loss_mask"]) if on]
    index, position = torch.tensor(places).T
    temperature, advantage, old, weight = torch.tensor(
        [
            (rows[i]["temperature"], rows[i]["advantage"], rows[i]["logprobs"][at], weights[rows[i]["trajectory_id"]])
            for i, at in places
        ]
    ).T
    states = model.get_decoder()(input_ids=ids[:, :-1], use_cache=False).last_hidden_state
    logits = model.get_output_embeddings()(states[index, position - 1]).float() / temperature[:, None]
    allowed = [dict(zip(row["constrained_positions"], row["allowed_ids"], strict=True)) for row in rows]
    hidden = torch.zeros_like(logits, dtype=torch.bool)
    for place, (i, at) in enumerate(places):
        if at in allowed[i]:
            hidden[place] = True
            hidden[place, allowed[i][at]] = False
    shares = logits.masked_fill(hidden, -1e4).log_softmax(-1)
    ratio = (shares.gather(1, ids[index, position, None])[:, 0] - old).exp()
    clipped = ratio.clamp(1 - settings["clip"], 1 + settings.get("clipHigh", settings["clip"]))
    entropy = -(shares.exp() * shares).sum(-1) * hidden.any(-1)
    return -((torch.minimum(ratio * advantage, clipped * advantage) + settings["entropy"] * entropy) * weight).sum()


def plain_backward(model: Any, rows: list[Row], settings: dict[str, Any]) -> float:
    lengths: Counter[str] = Counter()
    for row in rows:
        lengths[row["trajectory_id"]] += sum(row["loss_mask"])
    by_token = settings["average"] == "token"
    weights = {key: 1 / (lengths.total() if by_token else len(lengths) * count) for key, count in lengths.items()}
    rows, total = sorted(rows, key=lambda row: -len(row["input_ids"])), 0.0
    while rows:
        size = max(1, MICRO_TOKENS // len(rows[0]["input_ids"]))
        loss = plain_loss(model, rows[:size], weights, settings)
        loss.backward()
        rows, total = rows[size:], total + loss.item()
    return total


def backward_of(model: Any, job: dict[str, Any]) -> Callable[[list[Row]], float]:
    settings = job["settings"]
    if job["peer"] == "PyTorch":
        return lambda rows: plain_backward(model, rows, settings)
    trainer = trl_trainer.trainer_of(model, AutoTokenizer.from_pretrained(job["model"]), settings, Path(job["out"]))
    return lambda rows: trl_trainer.backward(trainer, rows, settings["average"])["loss"]


def update(job: dict[str, Any], name: str, dtype: torch.dtype) -> dict[str, Any]:
    base = AutoModelForCausalLM.from_pretrained(job["model"], dtype=dtype, use_cache=False)
    model = PeftModel.from_pretrained(base, job["parent"], is_trainable=True)
    backward = backward_of(model, job)
    model.train()
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    backward(job["warmUp"][0])
    model.zero_grad()

    start, cpu = time.perf_counter(), time.process_time()
    optimizer = torch.optim.AdamW(weights, lr=job["settings"]["learningRate"], fused=True)
    losses = []
    for rows in job["steps"]:
        losses.append(backward(rows))
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
    timing = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu}

    model.save_pretrained(f"{job['out']}/{name}")
    tokens = sum(sum(row["loss_mask"]) for rows in job["steps"] for row in rows)
    loss = sum(losses) / len(losses)
    return {"name": f"{job['peer']} with PEFT, {name}", "dtype": name, "loss": loss, "lossTokens": tokens, **timing}


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    torch.set_num_threads(job["threads"])
    print(json.dumps([update(job, "fp32", torch.float32), update(job, "bf16", torch.bfloat16)]))
