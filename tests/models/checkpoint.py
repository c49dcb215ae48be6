"""A made-up SmolLM3 checkpoint with random weights, small enough to serve in a test."""

import json

import numpy as np

WIDTH, HEADS, KEY_HEADS = 64, 2, 1
SPECIAL = ["<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{{ strftime_now('%Y') }}{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{{ m.content }}<|im_end|>{% endfor %}<|im_start|>assistant\n"
)


def byte_tokens():
    """Byte-level BPE shows unprintable bytes as the characters from 256 on."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    return [chr(code) for code in [*printable, *range(256, 512 - len(printable))]]


def write_checkpoint(folder, **overrides):
    """Returns the weights, as the bfloat16 values that were written."""
    folder.mkdir()
    tokens = [*byte_tokens(), "qu"]
    size = len(tokens) + len(SPECIAL)
    config = {
        "model_type": "smollm3",
        "vocab_size": size,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KEY_HEADS,
        "max_position_embeddings": 8192,
        "rms_norm_eps": 1e-6,
        "eos_token_id": size - 1,
    }
    tokenizer = {
        "pre_tokenizer": {"type": "ByteLevel"},
        "model": {"vocab": {text: i for i, text in enumerate(tokens)}, "merges": [["q", "u"]]},
        "added_tokens": [
            {"id": i, "content": text, "special": True}
            for i, text in enumerate(SPECIAL, len(tokens))
        ],
    }
    (folder / "config.json").write_text(json.dumps(config | overrides))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    return write_weights(folder / "model.safetensors", shapes(size))


def shapes(vocabulary):
    square, keys = (WIDTH, WIDTH), (WIDTH // HEADS * KEY_HEADS, WIDTH)
    layer = {f"mlp.{name}_proj": square for name in ("gate", "up", "down")}
    layer |= {f"self_attn.{name}_proj": keys if name in "kv" else square for name in "qkvo"}
    layer |= {"input_layernorm": (WIDTH,), "post_attention_layernorm": (WIDTH,)}
    model = {"embed_tokens": (vocabulary, WIDTH), "norm": (WIDTH,)}
    model |= {f"layers.0.{name}": shape for name, shape in layer.items()}
    return {f"model.{name}.weight": shape for name, shape in model.items()}


def write_weights(file, shapes):
    rng = np.random.default_rng(0)
    header, data, weights = {"__metadata__": {"format": "pt"}}, b"", {}
    for name, shape in shapes.items():
        bits = rng.normal(size=shape).astype(np.float32).view(np.uint32) & 0xFFFF0000
        weights[name] = bits.view(np.float32)
        raw = (bits >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    file.write_bytes(len(text).to_bytes(8, "little") + text + data)
    return weights
