"""Serve SmolLM2-1.7B-Instruct on this machine with llama.cpp, until interrupted.

The first run downloads the weights (3.4 GB) and converts them. If `llama-server` is not on the PATH, it is
installed from conda-forge with micromamba. Needs the `gguf` package, which the `dev` extra has.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from pyramid.models.catalog import Published

MODEL = Published("HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674")
NAME = "smollm2-1.7b-instruct"
CACHE = user_cache_path("memory-pyramid", appauthor=False)


def server_program() -> str:
    folder = CACHE / "llama.cpp"
    search = os.pathsep.join([os.environ.get("PATH", ""), str(folder / "bin"), str(folder / "Library/bin")])
    if not shutil.which("llama-server", path=search) and shutil.which("micromamba"):
        create = ["micromamba", "create", "-y", "-q", "-p", str(folder), "-c", "conda-forge"]
        subprocess.run([*create, "llama.cpp=*=cpu*"], check=True)
    return shutil.which("llama-server", path=search) or sys.exit("Install llama.cpp or micromamba first.")


def read_json(name: str) -> Any:
    return json.loads(MODEL.file(name).read_text(encoding="utf-8"))


def describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_name(NAME)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokenizer = read_json("tokenizer.json")
    vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(vocabulary)
    writer.add_token_types([gguf.TokenType["CONTROL" if t in special else "NORMAL"] for t in vocabulary])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json("tokenizer_config.json")["chat_template"])


def interleaved(matrix: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates the two halves of a head against each other; llama.cpp, neighbouring rows."""
    return matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)


def convert(target: Path) -> None:
    """The hub has bfloat16 safetensors. This writes them as eight-bit GGUF, with no need for torch."""
    config = read_json("config.json")
    draft = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(draft, "llama", use_temp_file=True)
    describe(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    data = np.memmap(MODEL.file(MODEL.weights), np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, tensor in json.loads(data[8:start].tobytes()).items():
        if not (known := names.get_name(name, try_suffixes=(".weight",))):
            continue
        halves = data[start:][slice(*tensor["data_offsets"])].view("<u2")
        weights = np.array(halves.astype(np.uint32) << 16).view(np.float32).reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):
            weights = interleaved(weights, count)
        kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
        writer.add_tensor(known, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8081)
    options = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    program, weights = server_program(), CACHE / f"{NAME}-q8_0.gguf"
    if not weights.exists():
        convert(weights)
    print(f"export PYRAMID_LLM_MODEL=openai/{NAME}")
    # Without a GPU, one batch of messages can take many minutes.
    print("export PYRAMID_LLM_TIMEOUT_SECONDS=900")
    print(f"export PYRAMID_LLM_BASE_URL=http://127.0.0.1:{options.port}/v1", flush=True)
    command = [program, "--model", str(weights), "--alias", NAME, "--ctx-size", "8192", "--parallel", "1"]
    command += ["--host", "127.0.0.1", "--port", str(options.port), "--threads", str(os.cpu_count() or 1)]
    if os.name == "posix":
        os.execv(program, command)
    with suppress(KeyboardInterrupt):
        subprocess.run(command, check=False)


if __name__ == "__main__":
    main()
