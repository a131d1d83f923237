"""Converts a SmolLM2 folder from Hugging Face to an 8-bit GGUF file: to_gguf.py FOLDER OUTPUT.

llama.cpp's own converter is not in its conda-forge package, and needs PyTorch.
"""

# These are installed only where the live test runs.
# mypy: disable-error-code="import-not-found, import-untyped"

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np


def tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """Reads bfloat16 safetensors as float32, since NumPy has no bfloat16."""
    with path.open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(size))
    header.pop("__metadata__", None)
    data = np.memmap(path, mode="r", offset=8 + size)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, not BF16")
        start, end = entry["data_offsets"]
        bits = np.array(data[start:end].view(np.uint16), dtype=np.uint32) << 16
        yield name, bits.view(np.float32).reshape(entry["shape"])


def add_weights(writer: Any, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, weights in tensors(folder / "model.safetensors"):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows of a head, and Transformers its two halves.
            halves = weights.reshape(-1, 2, head_size // 2, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        kinds = gguf.GGMLQuantizationType
        kind = kinds.Q8_0 if weights.ndim == 2 else kinds.F32
        writer.add_tensor(
            names.get_name(name, try_suffixes=(".weight",)),
            gguf.quantize(weights, kind),
            raw_dtype=kind,
        )


def add_vocabulary(writer: Any, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [kinds.CONTROL if token in special else kinds.NORMAL for token in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def convert(folder: Path, output: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_vocabulary(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
