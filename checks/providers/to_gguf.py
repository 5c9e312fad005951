"""Writes a SmolLM2 or SmolLM3 chat model from the Hugging Face hub or a folder as a 16-bit GGUF file.

Usage: to_gguf.py MODEL OUT [f16|bf16]. conda-forge's llama.cpp comes without a converter.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import safe_open

# By model type: llama.cpp's architecture, and its name for the way that text is split into words.
KINDS = {
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
}
TYPES = {
    "f16": (np.float16, gguf.GGMLQuantizationType.F16),
    "bf16": (ml_dtypes.bfloat16, gguf.GGMLQuantizationType.BF16),
}


def write_vocabulary(writer: gguf.GGUFWriter, folder: Path, splitter: str) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokens = {i: (text, gguf.TokenType.NORMAL) for text, i in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list([tokens[i][0] for i in range(len(tokens))])
    writer.add_token_types([tokens[i][1] for i in range(len(tokens))])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def write_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def main(model: str, out: str, precision: str = "f16") -> None:
    folder = Path(model)
    if not folder.is_dir():
        folder = Path(snapshot_download(model, allow_patterns=["*.json", "*.safetensors", "*.jinja"]))
    config = json.loads((folder / "config.json").read_text())
    architecture, splitter = KINDS[config["model_type"]]
    writer = gguf.GGUFWriter(out, gguf.MODEL_ARCH_NAMES[architecture])
    write_shape(writer, config)
    write_vocabulary(writer, folder, splitter)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    for shard in sorted(folder.glob("*.safetensors")):
        with safe_open(shard, "numpy") as tensors:
            for name in tensors.keys():  # noqa: SIM118  (it is not a dict)
                weight = tensors.get_tensor(name).astype(np.float32)
                if "q_proj" in name or "k_proj" in name:
                    # transformers rotates row i of a head with row i + half, and llama.cpp with its neighbour.
                    weight = weight.reshape(-1, 2, half, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
                dtype, kind = (np.float32, None) if weight.ndim == 1 else TYPES[precision]
                key = f"{names.get_name(name.removesuffix('.weight'))}.weight"
                writer.add_tensor(key, weight.astype(dtype), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
