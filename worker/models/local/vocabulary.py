"""Copy a checkpoint's byte-level BPE tokenizer and chat template into a GGUF file."""

import json
from pathlib import Path
from typing import Any

import gguf

from worker.models.types import ModelError

_LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows each way of splitting text by a name.
_SPLITTERS = {
    (_LLAMA3_SPLIT, "ByteLevel"): "llama-bpe",
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
}


def add_vocabulary(writer: gguf.GGUFWriter, checkpoint: Path, size: int) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_splitter(tokenizer))
    known = {i: (text, gguf.TokenType.NORMAL) for text, i in tokenizer["model"]["vocab"].items()}
    for token in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        known[token["id"]] = (token["content"], kind)
    tokens = [known.get(i, (f"[PAD{i}]", gguf.TokenType.UNUSED)) for i in range(size)]
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    special = gguf.SpecialVocab(checkpoint, load_merges=True, n_vocab=size)
    special.add_special_token["bos"] = False  # a chat template writes its own, if it wants one
    special.add_to_gguf(writer, quiet=True)


def _splitter(tokenizer: dict[str, Any]) -> str:
    whole = tokenizer.get("pre_tokenizer") or {}
    steps = whole.get("pretokenizers", [whole])
    shape = tuple(step.get("pattern", {}).get("Regex") or step.get("type") for step in steps)
    if shape not in _SPLITTERS:
        message = "This model's tokenizer cannot be converted. Name a GGUF repository or file."
        raise ModelError("denied", message)
    return _SPLITTERS[shape]
