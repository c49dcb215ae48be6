from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

from tests.models.checkpoint import write_checkpoint
from worker.models import ModelError

gguf = pytest.importorskip("gguf", reason="needs the extra `local`")
server = import_module("worker.models.local.server")
weights = import_module("worker.models.local.weights")


def prepare(name, folder):
    lines = []
    return weights.gguf_file(str(name), folder, lines.append), lines


def test_conversion_keeps_the_weights_and_pairs_the_rotary_rows(tmp_path):
    source = write_checkpoint(tmp_path / "tiny")
    file, _ = prepare(tmp_path / "tiny", tmp_path)
    tensors = {
        t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(file).tensors
    }
    assert len(tensors) == len(source)
    assert np.array_equal(tensors["output_norm.weight"], source["model.norm.weight"])
    assert np.allclose(tensors["token_embd.weight"], source["model.embed_tokens.weight"], atol=0.03)
    head = [row for pair in zip(range(16), range(16, 32), strict=True) for row in pair]
    for name, rows in {"q": head + [32 + row for row in head], "k": head, "v": range(32)}.items():
        expected = source[f"model.layers.0.self_attn.{name}_proj.weight"][list(rows)]
        assert np.allclose(tensors[f"blk.0.attn_{name}.weight"], expected, atol=0.5)


def test_a_checkpoint_is_converted_once(tmp_path):
    write_checkpoint(tmp_path / "tiny")
    file, lines = prepare(tmp_path / "tiny", tmp_path)
    assert lines[-1].endswith("100%")
    assert prepare(tmp_path / "tiny", tmp_path) == (file, [])


def test_the_templates_date_is_pinned(tmp_path):
    write_checkpoint(tmp_path / "tiny")
    template = server.chat_template(prepare(tmp_path / "tiny", tmp_path)[0])
    assert template.startswith(f'{{{{ "{server.PINNED_DATE}" }}}}')
    assert template.endswith("assistant\n")


def test_a_failed_conversion_leaves_no_file_to_be_served(tmp_path):
    write_checkpoint(tmp_path / "tiny")
    tensors = tmp_path / "tiny" / "model.safetensors"
    tensors.write_bytes(tensors.read_bytes()[:-100])
    with pytest.raises(ModelError, match="Could not convert"):
        prepare(tmp_path / "tiny", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["tiny"]


@pytest.mark.parametrize("config", [{"model_type": "mamba"}, {"rope_scaling": {"factor": 8}}])
def test_a_model_that_would_convert_wrongly_is_refused(tmp_path, config):
    write_checkpoint(tmp_path / "tiny", **config)
    with pytest.raises(ModelError, match="Name a GGUF repository"):
        prepare(tmp_path / "tiny", tmp_path)


SHARDS = ["big/m-Q8_0-00001-of-00002.gguf", "big/m-Q8_0-00002-of-00002.gguf"]


@pytest.mark.parametrize(
    ("files", "named", "chosen"),
    [
        (["m-F16.gguf", "m-Q4_K_M.gguf", "mmproj-Q4_0.gguf"], "", ["m-Q4_K_M.gguf"]),
        (["m-F16.gguf", "m-Q4_0.gguf"], "m-F16.gguf", ["m-F16.gguf"]),
        (["m-F16.gguf", *SHARDS], "", SHARDS),
        (["m-Q4_0.gguf"], "typo.gguf", []),
        (["model.safetensors"], "", []),
    ],
)
def test_the_right_published_file_is_chosen(files, named, chosen):
    assert weights.choose_gguf(files, named) == chosen


def test_a_published_gguf_is_downloaded_with_progress_and_not_converted(tmp_path, monkeypatch):
    def download(repo, file, revision, dry_run=False, tqdm_class=None):
        if dry_run:
            return SimpleNamespace(file_size=2**31)
        with tqdm_class(total=2**31, initial=0) as bar:
            bar.update(2**30)
            bar.update(2**30)
        (tmp_path / file).write_text("weights")
        return str(tmp_path / file)

    names = ("m-Q4_0.gguf", "model.safetensors")
    info = SimpleNamespace(sha="1", siblings=[SimpleNamespace(rfilename=n) for n in names])
    monkeypatch.setattr(weights.hub, "model_info", lambda *_, **__: info)
    monkeypatch.setattr(weights.hub, "hf_hub_download", download)
    file, lines = prepare("owner/m-GGUF", tmp_path)
    assert file == tmp_path / "m-Q4_0.gguf"
    assert lines == [f"Downloading owner/m-GGUF: {n}% of 2.0 GiB" for n in (50, 100)]
    assert prepare("owner/m-GGUF", tmp_path) == (file, [])
