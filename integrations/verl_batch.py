"""Reads a file of `coevo export --format verl` as the batch that verl's `update_actor` takes."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from verl import DataProto


def read_batch(path: str, temperature: float = 1.0) -> Any:
    """`temperature` is the manifest's. Skip verl's `compute_advantage`: an episode may be several rows."""
    table = pq.read_table(path)
    tensors, labels = {}, {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_list(column.type):
            values = torch.tensor(column.combine_chunks().flatten().to_numpy()).view(len(table), -1)
            tensors[name] = values if values.is_floating_point() else values.long()
        else:
            labels[name] = np.array(column.to_pylist(), dtype=object)
    # The ratio's denominator is the log-prob under the checkpoint that sampled the token.
    tensors["old_log_probs"] = tensors["rollout_log_probs"]
    tokens = tensors["attention_mask"].sum(-1).tolist()
    return DataProto.from_dict(tensors, labels, {"temperature": temperature, "global_token_num": tokens})
