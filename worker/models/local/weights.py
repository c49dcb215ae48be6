"""From a model's name to a GGUF file on this host: download it, and convert it if need be."""

import io
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import httpx2
import huggingface_hub as hub
from huggingface_hub import errors as hub_errors
from tqdm import tqdm

from worker.models.local.convert import check_convertible, convert
from worker.models.types import ModelError

PREFERRED_QUANTISATIONS = ("q4_0", "q4_k_m", "q8_0")  # fastest first, on a CPU

_CHECKPOINT_FILE = re.compile(
    r"model[^/]*\.safetensors|(config|tokenizer|tokenizer_config)\.json|chat_template\.jinja"
)
_SHARD = re.compile(r"-\d{5}-of-\d{5}\.gguf$")

Say = Callable[[str], None]


def gguf_file(name: str, folder: Path, say: Say) -> Path:
    """`name` is OWNER/REPO, OWNER/REPO/FILE.gguf, or the absolute path of a file or checkpoint.

    The caller holds the lock on `folder`. Only the first call for a name uses the network.
    """
    ready = folder / "model.gguf"
    if ready.exists():
        return ready.readlink() if ready.is_symlink() else ready
    source = Path(name) if Path(name).is_absolute() else _download(name, say)
    ready.unlink(missing_ok=True)  # a link into a cache that was since cleared
    if source.suffix == ".gguf" and source.is_file():
        ready.symlink_to(source)
        return source
    if not (source / "config.json").is_file():
        raise ModelError("denied", f"{name} is neither a GGUF file nor a checkpoint's folder.")
    return _convert_atomically(name, source, ready, say)


def _convert_atomically(name: str, checkpoint: Path, target: Path, say: Say) -> Path:
    partial = target.with_suffix(".partial")
    try:
        convert(checkpoint, partial, _reporter(say, f"Converting {name}: {{}}%"))
        return partial.replace(target)
    except (OSError, ValueError, KeyError, gguf.QuantError) as error:
        raise ModelError("denied", f"Could not convert {name}: {error!r}") from error
    finally:
        partial.unlink(missing_ok=True)


def _reporter(say: Say, line: str) -> Callable[[float], None]:
    """Says each whole percentage once."""
    last = -1

    def report(share: float) -> None:
        nonlocal last
        if (percent := min(100, int(share * 100))) > last:
            last = percent
            say(line.replace("{}", str(percent)))

    return report


def _download(name: str, say: Say) -> Path:
    parts = name.split("/")
    repo, file = "/".join(parts[:2]), "/".join(parts[2:])
    try:
        info = hub.model_info(repo)
        listed = [sibling.rfilename for sibling in info.siblings or ()]
        if files := choose_gguf(listed, file):
            return _fetch(repo, info.sha, files, say) / files[0]
        if file or not any(f.endswith(".safetensors") for f in listed):
            raise ModelError("denied", f"Hugging Face has no GGUF or safetensors file at {name}.")
        config = hub.hf_hub_download(repo, "config.json", revision=info.sha)
        check_convertible(json.loads(Path(config).read_bytes()))  # before gigabytes are fetched
        wanted = [f for f in listed if _CHECKPOINT_FILE.fullmatch(f)]
        return _fetch(repo, info.sha, wanted, say)
    except (hub_errors.RepositoryNotFoundError, hub_errors.HFValidationError) as error:
        message = f"Hugging Face has no model {repo}, or it needs an HF_TOKEN with access."
        raise ModelError("denied", message) from error
    except (OSError, httpx2.HTTPError) as error:
        raise ModelError("unavailable", f"Could not download {name}: {error}") from error


def choose_gguf(files: list[str], named: str) -> list[str]:
    """The named GGUF file or else the best on offer, with its other shards, first shard first."""
    offered = [f for f in sorted(files) if f.endswith(".gguf") and "mmproj" not in f.lower()]
    preferred = [f for kind in PREFERRED_QUANTISATIONS for f in offered if kind in f.lower()]
    chosen = _SHARD.sub("", named or next(iter(preferred + offered), ""))
    return [f for f in offered if _SHARD.sub("", f) == chosen]


def _fetch(repo: str, revision: str | None, files: list[str], say: Say) -> Path:
    """Download the files, and return the folder of their snapshot."""
    sizes = {
        file: hub.hf_hub_download(repo, file, revision=revision, dry_run=True).file_size or 0
        for file in files
    }
    total = max(1, sum(sizes.values()))
    report = _reporter(say, f"Downloading {repo}: {{}}% of {total / 2**30:.1f} GiB")
    done = 0

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*args, **options)

        def update(self, n: float = 1) -> None:
            super().update(n)
            report((done + self.n) / total)

    for file, size in sizes.items():
        path = hub.hf_hub_download(repo, file, revision=revision, tqdm_class=Bar)
        done += size
    return Path(path).parents[file.count("/")]
