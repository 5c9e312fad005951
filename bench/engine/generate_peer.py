"""Times transformers' `generate` on the requests in a job file, in fp32 and in bf16, and saves the merged model."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer, LogitsProcessor, LogitsProcessorList

Request = dict[str, Any]
# As quick as 64 on free replies, and as 8 on long prompts.
BATCH = 32


class Constraints(LogitsProcessor):
    """Walks each request's trie of allowed tokens."""

    def __init__(self, requests: list[Request]) -> None:
        self.states = [request["allowed"] for request in requests]
        self.started = False

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if self.started:
            tokens = input_ids[:, -1].tolist()
            self.states = [state and state.get(str(token)) for state, token in zip(self.states, tokens, strict=True)]
        self.started = True
        for row, state in zip(scores, self.states, strict=True):
            if state:
                allowed = [int(token) for token in state]
                kept = row[allowed]
                row.fill_(-torch.inf)[allowed] = kept
        return scores


def generate(model: Any, job: dict[str, Any], requests: list[Request], temperature: float) -> list[list[int]]:
    prompts = [torch.tensor(request["prompt"]) for request in requests]
    ids = pad_sequence(prompts, batch_first=True, padding_side="left")
    mask = pad_sequence([torch.ones_like(prompt) for prompt in prompts], batch_first=True, padding_side="left")
    sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {"do_sample": False}
    written = model.generate(
        input_ids=ids,
        attention_mask=mask,
        max_new_tokens=job["maxTokens"],
        logits_processor=LogitsProcessorList([Constraints(requests)]),
        eos_token_id=job["stopIds"],
        pad_token_id=job["stopIds"][0],
        **sampling,
    )[:, ids.shape[1] :].tolist()
    return [row[: next((i + 1 for i, token in enumerate(row) if token in job["stopIds"]), None)] for row in written]


def play(model: Any, job: dict[str, Any]) -> list[list[int]]:
    """Turn by turn, in batches of prompts of like length."""
    episodes, replies = job["episodes"], {}
    for turn in range(max(map(len, episodes))):
        waiting = sorted((len(turns[turn]["prompt"]), i) for i, turns in enumerate(episodes) if turn < len(turns))
        for start in range(0, len(waiting), BATCH):
            batch = [i for _, i in waiting[start : start + BATCH]]
            written = generate(model, job, [episodes[i][turn] for i in batch], job["temperature"])
            replies.update({(i, turn): reply for i, reply in zip(batch, written, strict=True)})
    return [replies[key] for key in sorted(replies)]


def run(job: dict[str, Any], name: str, dtype: torch.dtype) -> dict[str, Any]:
    model = AutoModelForCausalLM.from_pretrained(job["merged"], dtype=dtype)
    greedy = generate(model, job, job["warmUp"], 0)
    torch.manual_seed(0)
    start, cpu = time.perf_counter(), time.process_time()
    replies = play(model, job)
    timing = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu}
    return {"name": f"transformers generate, {name}", "greedy": greedy, "replies": replies, **timing}


def merge(job: dict[str, Any]) -> None:
    model: Any = AutoModelForCausalLM.from_pretrained(job["model"], dtype=torch.float32)
    if job["adapter"]:
        model = PeftModel.from_pretrained(model, job["adapter"]).merge_and_unload()
    model.save_pretrained(job["merged"])
    AutoTokenizer.from_pretrained(job["model"]).save_pretrained(job["merged"])


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    torch.set_num_threads(job["threads"])
    merge(job)
    with torch.inference_mode():
        print(json.dumps([run(job, "fp32", torch.float32), run(job, "bf16", torch.bfloat16)]))
