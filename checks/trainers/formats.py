"""Checks that pyarrow, verl, Tinker and Harbor take coevo's exports of the campaign folder given."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import tinker
import torch

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "integrations"))
from verl_batch import read_batch


def export(campaign: str, name: str, out: Path) -> Path:
    command = ["node", "--import", "tsx", ROOT / "pipeline/cli/main.ts", "export", "--dir", campaign]
    subprocess.run([*command, "--format", name, "--out", out, "--keep-equal"], check=True)  # type: ignore[list-item]
    return out


def lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def main(campaign: str, out: Path) -> None:
    native = lines(export(campaign, "jsonl", out / "native.jsonl"))
    assert any(row["allowed_ids"] for row in native), "the campaign has no constrained turn"
    assert pa.ipc.open_file(export(campaign, "arrow", out / "native.arrow")).read_all().to_pylist() == native
    assert pq.read_table(export(campaign, "parquet", out / "native.parquet")).to_pylist() == native

    rows = lines(export(campaign, "trl", out / "trl.jsonl"))
    sequences = [row["prompt_ids"] + row["completion_ids"] for row in rows]
    batch = read_batch(str(export(campaign, "verl", out / "verl.parquet")))
    batch.check_consistency()
    tensors = batch.batch
    assert [
        ids[real == 1].tolist() for ids, real in zip(tensors["input_ids"], tensors["attention_mask"], strict=True)
    ] == sequences
    assert torch.equal(torch.cat([tensors["prompts"], tensors["responses"]], 1), tensors["input_ids"])
    assert tensors["rm_scores"].sum(-1).tolist() == [row["reward"] for row in rows]
    assert list(batch.non_tensor_batch["uid"]) == [row["group_id"] for row in rows]

    for line, ids in zip(lines(export(campaign, "tinker", out / "tinker.jsonl")), sequences, strict=True):
        fields = {key: line[key] for key in ["target_tokens", "logprobs", "advantages"]}
        datum = tinker.Datum(model_input=tinker.ModelInput.from_ints(line["model_input"]), loss_fn_inputs=fields)
        assert datum.model_input.to_ints() == ids[:-1] and datum.loss_fn_inputs["target_tokens"].tolist() == ids[1:]

    from harbor.utils.trajectory_validator import TrajectoryValidator

    files = list(export(campaign, "atif", out / "atif").glob("part-*/*.json"))
    validator = TrajectoryValidator()
    assert files
    for file in files:
        assert validator.validate(file), validator.errors
    print("formats: 5 passed, 0 failed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
