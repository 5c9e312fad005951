"""One coevo model update with TRL's GRPO loss and a PEFT adapter, on CPU or GPU.

    train: { command: { run: [python, ./trl_trainer.py] } }      # or [accelerate, launch, ./trl_trainer.py]

TRL would sample its own groups and recompute advantages. This hands its loss coevo's advantages and
behaviour log-probs instead, step by step as the batch's manifest says. Processes share the rows of each step.
"""

import json
import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pyarrow as pa
import torch
from accelerate.utils import gather_object
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

Row = dict[str, Any]
MICRO_TOKENS = int(os.environ.get("COEVO_MICRO_TOKENS", "2048"))
MODULES = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]


class ReplayTrainer(GRPOTrainer):
    """Scores the rows in `self.rows` under the temperature and constraint that they were sampled with."""

    rows: list[Row]
    scored: torch.Tensor

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: torch.Tensor, attention_mask: torch.Tensor, *_: Any, **__: Any
    ) -> Any:
        places = [(i, at) for i, row in enumerate(self.rows) for at, on in enumerate(row["loss_mask"]) if on]
        rows, after = torch.tensor([(i, at - 1) for i, at in places], device=input_ids.device).T
        states = model.get_decoder()(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        logits = model.get_output_embeddings()(states[rows, after]).float()
        logits = logits / logits.new_tensor([row["temperature"] for row in self.rows])[rows, None]
        allowed = [dict(zip(row["constrained_positions"], row["allowed_ids"], strict=True)) for row in self.rows]
        hidden = torch.zeros_like(logits)
        for place, (i, at) in enumerate(places):
            if at in allowed[i]:
                hidden[place] = -1e30
                hidden[place, allowed[i][at]] = 0
        shares = (logits + hidden).log_softmax(-1)
        logprobs, entropies = (logits.new_zeros(input_ids[:, 1:].shape) for _ in range(2))
        logprobs[rows, after] = shares.gather(1, input_ids[rows, after + 1, None])[:, 0]
        # As in coevo's own trainer, only constrained choices earn the entropy bonus.
        entropies[rows, after] = -(shares.exp() * shares).sum(-1) * hidden.any(-1)
        self.scored = logprobs.detach()
        return logprobs, entropies, None

    def mean_loss(self, rows: list[Row]) -> Any:
        """TRL's loss, averaged over the rows' tokens."""
        self.rows = rows

        def padded(values: list[Any]) -> torch.Tensor:
            tensors = [torch.tensor(value) for value in values]
            return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True).to(self.accelerator.device)

        ids, real = padded([row["input_ids"] for row in rows]), padded([[1] * len(row["input_ids"]) for row in rows])
        inputs = {
            "prompt_ids": ids[:, :1],
            "prompt_mask": real[:, :1],
            "completion_ids": ids[:, 1:],
            "completion_mask": real[:, 1:],
            "tool_mask": padded([row["loss_mask"][1:] for row in rows]),
            "old_per_token_logps": padded([row["logprobs"][1:] for row in rows]),
            "advantages": padded([[row["advantage"]] for row in rows])[:, 0],
        }
        model: Any = self.model
        if self.beta:
            with torch.no_grad(), model.disable_adapter():
                inputs["ref_per_token_logps"] = self._get_per_token_logps_and_entropies(model, ids, real)[0]
        # TRL's metrics would wait for the other processes, which may have other numbers of rows.
        with patch.multiple(
            self.accelerator, gather=lambda x: x, gather_for_metrics=lambda x: x, reduce=lambda x, **_: x
        ):
            return self._compute_loss(model, inputs)


def trainer_of(model: Any, tokenizer: Any, settings: dict[str, Any], out: Path) -> ReplayTrainer:
    config = GRPOConfig(
        output_dir=str(out),
        loss_type="bnpo",
        importance_sampling_level=settings["ratio"],
        epsilon=settings["clip"],
        epsilon_high=settings.get("clipHigh", settings["clip"]),
        beta=settings["kl"],
        use_bias_correction_kl=False,
        entropy_coef=settings["entropy"],
        use_cpu=not torch.cuda.is_available(),
        bf16=False,
        activation_checkpointing=False,
        report_to="none",
    )
    unused = Dataset.from_dict({"prompt": [""]})
    trainer = ReplayTrainer(model, lambda **_: [], config, unused, processing_class=tokenizer)
    trainer.current_gradient_accumulation_steps = 1
    return trainer


def micro_batches(rows: list[Row], average: str) -> list[tuple[list[Row], float]]:
    """Rows whose tokens weigh the same, with their share of the step's loss."""
    lengths: Counter[str] = Counter()
    for row in rows:
        lengths[row["trajectory_id"]] += sum(row["loss_mask"])
    alike: dict[float, list[list[Row]]] = defaultdict(lambda: [[]])
    for row in sorted(rows, key=lambda row: len(row["input_ids"])):
        batches = alike[1 / (lengths.total() if average == "token" else len(lengths) * lengths[row["trajectory_id"]])]
        if batches[-1] and (len(batches[-1]) + 1) * len(row["input_ids"]) > MICRO_TOKENS:
            batches.append([])
        batches[-1].append(row)
    return [
        (batch, weight * sum(sum(row["loss_mask"]) for row in batch))
        for weight, batches in alike.items()
        for batch in batches
    ]


def backward(trainer: ReplayTrainer, rows: list[Row], average: str) -> dict[str, Any]:
    """Leaves this process's share of the step's gradient on the model, and gives the step's report."""
    batches, accelerator = micro_batches(rows, average), trainer.accelerator
    losses, seen = [], []
    for batch, share in batches[accelerator.process_index :: accelerator.num_processes]:
        loss = trainer.mean_loss(batch) * share
        loss.backward()
        losses.append(loss.item())
        for row, now in zip(batch, trainer.scored.tolist(), strict=True):
            terms = zip(now, row["logprobs"][1:], row["loss_mask"][1:], strict=False)
            seen.append((row["trajectory_id"], [new - old for new, old, on in terms if on]))
    log_ratios: dict[str, list[float]] = defaultdict(list)
    for trajectory_id, values in gather_object(seen):
        log_ratios[trajectory_id] += values
    return {"loss": sum(gather_object(losses)), "log_ratios": log_ratios}


def load_model(manifest: dict[str, Any], parent: str) -> Any:
    dtype = torch.bfloat16 if torch.cuda.is_available() else torch.float32
    model: Any = AutoModelForCausalLM.from_pretrained(os.environ.get("COEVO_MODEL", manifest["model"]), dtype=dtype)
    if torch.cuda.is_available():
        model.gradient_checkpointing_enable({"use_reentrant": False})
    if parent:
        return PeftModel.from_pretrained(model, parent, is_trainable=True)
    rank, depth = manifest["settings"]["rank"], model.config.num_hidden_layers
    layers = list(range(max(0, depth - manifest["settings"]["layers"]), depth))
    torch.manual_seed(manifest["seed"])
    lora = LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, target_modules=MODULES)
    lora.layers_to_transform = layers
    return get_peft_model(model, lora)


def main(batch: Path, parent: str, out: Path) -> None:
    manifest = json.loads((batch / "manifest.json").read_text())
    settings = manifest["settings"]
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in pa.ipc.open_file(batch / "rows.arrow").read_all().to_pylist():
        groups[row["group_id"]].append(row)
    model = load_model(manifest, parent)
    trainer = trainer_of(model, AutoTokenizer.from_pretrained(model.name_or_path), settings, out)
    model.train()

    weights = {name.replace(".default", ""): p for name, p in model.named_parameters() if p.requires_grad}
    optimizer = torch.optim.AdamW(weights.values(), lr=settings["learningRate"])
    moments = ["exp_avg", "exp_avg_sq"]
    if parent and Path(parent, "optimizer.safetensors").exists():
        saved = load_file(Path(parent, "optimizer.safetensors"))
        for name, weight in weights.items():
            optimizer.state[weight] = {key: saved[f"{name}.{key}"].to(weight.device) for key in moments}
            optimizer.state[weight]["step"] = saved["step"][0].clone()

    steps = []
    for ids in manifest["steps"]:
        if not (rows := [row for group_id in ids for row in groups[group_id]]):
            continue
        steps.append(backward(trainer, rows, settings["average"]))
        for weight in weights.values():
            own = torch.zeros_like(weight) if weight.grad is None else weight.grad
            weight.grad = trainer.accelerator.reduce(own, "sum")
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, error_if_nonfinite=True)
        optimizer.step()
        optimizer.zero_grad()

    if trainer.accelerator.is_main_process:
        model.save_pretrained(out)
        state = {f"{name}.{key}": optimizer.state[p][key] for name, p in weights.items() for key in moments}
        state["step"] = next(iter(optimizer.state.values()))["step"].reshape(1)
        save_file(state, out / "optimizer.safetensors")
        (out / "report.json").write_text(json.dumps({"steps": steps}))


if __name__ == "__main__":
    main(Path(os.environ["COEVO_BATCH"]), os.environ.get("COEVO_PARENT", ""), Path(os.environ["COEVO_OUT"]))
