"""What a user would write instead of `coevo export`: DuckDB to Arrow, NumPy to merge turns, pyarrow to write."""

import os
import sys
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

LABELS = ["reward", "advantage", "group_id", "task_id", "trajectory_id", "harness_version", "model_version"]
SCHEMA = pa.schema(
    [("input_ids", pa.list_(pa.int32())), ("loss_mask", pa.list_(pa.uint8())), ("logprobs", pa.list_(pa.float32()))]
    + [(name, pa.float64() if name in LABELS[:2] else pa.string()) for name in LABELS]
)
QUERY = """
SELECT a.*, prompt_ids, completion_ids, logprobs
FROM (FROM advantages QUALIFY bool_or(advantage <> 0) OVER (PARTITION BY group_id)) a JOIN turns USING (trajectory_id)
WHERE sampled ORDER BY group_id, trajectory_id, turn"""


def lists(column: Any) -> list[Any]:
    values, offsets = column.values.to_numpy(), column.offsets.to_pylist()
    return [values[start:end] for start, end in pairwise(offsets)]


def rows(batches: Any) -> Iterator[dict[str, Any]]:
    row: dict[str, Any] = {}
    for batch in batches:
        columns = [lists(batch[name]) for name in ["prompt_ids", "completion_ids", "logprobs"]]
        for labels, prompt, completion, logprobs in zip(batch.select(LABELS).to_pylist(), *columns, strict=True):
            ids = np.concatenate([prompt, completion])
            mask: Any = np.zeros(len(ids), np.uint8)
            scores: Any = np.zeros(len(ids), np.float32)
            mask[len(prompt) :], scores[len(prompt) :] = 1, logprobs
            known = len(row.get("input_ids", []))
            if row.get("trajectory_id") == labels["trajectory_id"] and np.array_equal(row["input_ids"], prompt[:known]):
                mask[:known], scores[:known] = row["loss_mask"], row["logprobs"]
            elif row:
                yield row
            row = {"input_ids": ids, "loss_mask": mask, "logprobs": scores, **labels}
    if row:
        yield row


if __name__ == "__main__":
    os.chdir(Path(sys.argv[1], "buffer"))
    database = duckdb.connect()
    database.execute(Path("views.sql").read_text())
    merged = rows(database.sql(QUERY).to_arrow_reader(10_000))
    with pa.ipc.new_file(sys.argv[2], SCHEMA) as writer:
        while page := list(islice(merged, 4096)):
            writer.write_table(pa.Table.from_pylist(page, SCHEMA))
