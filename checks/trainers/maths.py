"""Checks coevo's advantages, loss and gradient against TRL's and verl's own functions."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer
from verl.trainer.ppo import core_algos
from verl.workers.config import ActorConfig

LIMIT = 1e-5
TOKENIZER = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
Case = dict[str, Any]


def padded(case: Case, key: str) -> torch.Tensor:
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(row[key]) for row in case["rows"]], batch_first=True)


def column(case: Case, key: str) -> torch.Tensor:
    return torch.tensor([row[key] for row in case["rows"]])


def trl_trainer(reward: Any = lambda **_: [], **settings: Any) -> Any:
    """A real trainer on a small model, whose sampling is replaced by one fixed token."""
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model("llama", **shape))
    config = GRPOConfig(tempfile.gettempdir(), use_cpu=True, bf16=False, report_to="none", **settings)
    trainer: Any = GRPOTrainer(model, reward, config, Dataset.from_dict({"prompt": [""]}), processing_class=TOKENIZER)
    trainer.rollout_func = lambda prompts, _: {
        key: [[value]] * len(prompts) for key, value in [("prompt_ids", 5), ("completion_ids", 6), ("logprobs", -1.0)]
    }
    trainer.current_gradient_accumulation_steps = 1
    trainer.model.train()
    return trainer


def trl_advantages(case: Case) -> torch.Tensor:
    """TRL's groups are all of one size, so each runs alone. Its epsilon of 1e-4 is turned into ours."""
    parts, scaled = [], case["settings"]["scale"] == "std"
    for group in sorted({row["group"] for row in case["rows"]}):
        rewards = [row["reward"] for row in case["rows"] if row["group"] == group]
        size = len(rewards)
        trainer = trl_trainer(
            lambda rewards=rewards, **_: rewards,
            num_generations=size,
            per_device_train_batch_size=size,
            scale_rewards="group" if scaled else "none",
        )
        spread = torch.tensor(rewards).std()
        advantages = trainer._generate_and_score_completions([{"prompt": "x"}] * size)["advantages"]
        parts.append(advantages * ((spread + 1e-4) / (spread + 1e-6) if scaled else 1))
    return torch.cat(parts)


def trl_loss(case: Case, now: torch.Tensor, mask: torch.Tensor) -> Any:
    settings = case["settings"]
    trainer = trl_trainer(
        loss_type="bnpo" if settings["average"] == "token" else "grpo",
        importance_sampling_level=settings["ratio"],
        epsilon=settings["clip"],
        epsilon_high=settings.get("clipHigh"),
        use_bias_correction_kl=False,
    )
    trainer.beta = settings["kl"]
    trainer._get_per_token_logps_and_entropies = lambda *_, **__: (now, torch.zeros_like(now), None)
    inputs = {
        "prompt_ids": mask[:, :1],
        "prompt_mask": mask[:, :1],
        "completion_ids": mask,
        "completion_mask": mask,
        "advantages": column(case, "advantage"),
        "old_per_token_logps": padded(case, "old"),
        "ref_per_token_logps": padded(case, "base"),
    }
    return trainer._compute_loss(trainer.model, inputs)


def verl_advantages(case: Case) -> Any:
    rewards, groups = column(case, "reward")[:, None], np.array([row["group"] for row in case["rows"]])
    scaled = case["settings"]["scale"] == "std"
    return core_algos.compute_grpo_outcome_advantage(rewards, torch.ones_like(rewards), groups, 1e-6, scaled)[0][:, 0]


def verl_loss(case: Case, now: torch.Tensor, mask: torch.Tensor) -> Any:
    settings = case["settings"]
    config = ActorConfig(
        strategy="fsdp",
        rollout_n=1,
        ppo_micro_batch_size_per_gpu=1,
        clip_ratio_low=settings["clip"],
        clip_ratio_high=settings.get("clipHigh", settings["clip"]),
    )
    mode = "token-mean" if settings["average"] == "token" else "seq-mean-token-mean"
    policy_loss = core_algos.get_policy_loss_fn("vanilla" if settings["ratio"] == "token" else "gspo")
    loss = policy_loss(padded(case, "old"), now, column(case, "advantage")[:, None] * mask, mask, mode, config)[0]
    kl = core_algos.kl_penalty(now, padded(case, "base"), "k3")
    return loss + settings["kl"] * core_algos.agg_loss(kl, mask, mode)


def main() -> int:
    script = Path(__file__).with_name("loss.ts")
    cases = json.loads(subprocess.run(["node", "--import", "tsx", script], check=True, stdout=subprocess.PIPE).stdout)
    batches = {json.dumps(case["rows"]): case for case in cases}.values()
    failed = 0
    for peer, advantages_of, loss_of in [("TRL", trl_advantages, trl_loss), ("verl", verl_advantages, verl_loss)]:
        gaps: dict[str, list[Any]] = {"advantages": [], "loss": [], "gradient": []}
        gaps["advantages"] = [(advantages_of(case) - column(case, "advantage")).abs().max() for case in batches]
        for case in cases:
            now = padded(case, "now").requires_grad_()
            mask = (now != 0).long()
            loss = loss_of(case, now, mask)
            (gradient,) = torch.autograd.grad(loss, now)
            gaps["loss"].append((loss.detach() - case["loss"]).abs())
            gaps["gradient"].append((gradient[mask == 1] - torch.tensor(case["gradient"])).abs().max())
        worst = {what: float(torch.stack(values).max()) for what, values in gaps.items()}
        failed += not all(gap < LIMIT for gap in worst.values())
        print(f"{peer}, {len(cases)} cases: " + ", ".join(f"{what} {gap:.1e}" for what, gap in worst.items()))
    print(f"maths: {2 - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
