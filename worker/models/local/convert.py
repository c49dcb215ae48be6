"""Convert a Llama-style safetensors checkpoint to a quantised GGUF file, with NumPy alone."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from worker.models.local.vocabulary import add_vocabulary
from worker.models.types import ModelError

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
WEIGHTS = gguf.GGMLQuantizationType.Q4_0
EMBEDDINGS = (
    gguf.GGMLQuantizationType.Q8_0
)  # they also choose each token, and suffer most at 4 bits
CHUNK_ROWS = 256  # keeps temporary arrays in the CPU's cache, and memory small

_DTYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


@dataclass(frozen=True)
class _Tensor:
    name: str
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    @property
    def kind(self) -> gguf.GGMLQuantizationType:
        if len(self.shape) == 1:
            return gguf.GGMLQuantizationType.F32
        return WEIGHTS if ".layers." in self.name else EMBEDDINGS


def check_convertible(config: dict[str, Any]) -> None:
    kind, rope = config.get("model_type"), _rope(config).get("rope_type", "default")
    if kind not in ARCHITECTURES or rope != "default" or config.get("rope_scaling"):
        raise ModelError(
            "denied",
            f"This {kind} model cannot be converted: only {' and '.join(ARCHITECTURES)} models "
            "without RoPE scaling can. Name a GGUF repository or file instead.",
        )


def convert(checkpoint: Path, target: Path, on_share: Callable[[float], None]) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    check_convertible(config)
    tensors = [t for file in sorted(checkpoint.glob("*.safetensors")) for t in _tensors_in(file)]
    writer = gguf.GGUFWriter(target, config["model_type"])
    try:
        _add_settings(writer, config)
        add_vocabulary(writer, checkpoint, config["vocab_size"])
        _declare(writer, tensors, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, tensor in enumerate(tensors, 1):
            writer.write_tensor_data(_quantised(tensor, config))
            on_share(done / len(tensors))
    finally:
        writer.close()


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    return config.get("rope_parameters") or config  # transformers 5 nests these


def _key_heads(config: dict[str, Any]) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _add_settings(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_key_heads(config))
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(_rope(config).get("rope_theta", 10_000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _declare(writer: gguf.GGUFWriter, tensors: list[_Tensor], config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(
        ARCHITECTURES[config["model_type"]], config["num_hidden_layers"]
    )
    for tensor in tensors:
        name = names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))
        if name is None or tensor.dtype not in _DTYPES:
            raise ModelError("denied", f"Cannot convert the {tensor.dtype} tensor {tensor.name}.")
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, tensor.kind)
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), tensor.kind)


def _tensors_in(file: Path) -> Iterator[_Tensor]:
    """NumPy has no bfloat16, so the safetensors package cannot read these for us."""
    with file.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        start = stream.tell()
    header.pop("__metadata__", None)
    for name, entry in header.items():
        offset = start + entry["data_offsets"][0]
        yield _Tensor(name, file, offset, entry["dtype"], tuple(entry["shape"]))


def _quantised(tensor: _Tensor, config: dict[str, Any]) -> NDArray[Any]:
    values = np.memmap(tensor.file, _DTYPES[tensor.dtype], "r", tensor.offset, tensor.shape)
    rows = np.arange(len(values))
    if ".q_proj." in tensor.name:
        rows = _pair_halves(rows, config["num_attention_heads"])
    elif ".k_proj." in tensor.name:
        rows = _pair_halves(rows, _key_heads(config))
    chunks = (values[rows[i : i + CHUNK_ROWS]] for i in range(0, len(rows), CHUNK_ROWS))
    return np.concatenate([gguf.quantize(_floats(chunk), tensor.kind) for chunk in chunks])


def _pair_halves(rows: NDArray[Any], heads: int) -> NDArray[Any]:
    """transformers rotates the two halves of a head against each other; llama.cpp, neighbours."""
    return rows.reshape(heads, 2, -1).swapaxes(1, 2).ravel()


def _floats(values: NDArray[Any]) -> NDArray[np.float32]:
    if values.dtype == np.uint16:  # a bfloat16 is the top half of a float32
        return (np.asarray(values, np.uint32) << 16).view(np.float32)
    return np.asarray(values, np.float32)
