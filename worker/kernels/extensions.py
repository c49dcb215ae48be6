"""Stands in for `load_inline`: compiling in a build, and only loading while a card is held."""

import base64
import importlib.util
import inspect
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from worker.kernels.errors import CandidateError
from worker.kernels.job import digest

LIBRARIES, TRITON_CACHE = Path("libraries"), Path("triton")
Call = dict[str, Any]
_INCIDENTAL = ("build_directory", "verbose", "keep_intermediates", "use_pch")


def compile_on_demand() -> None:
    _replace_load_inline(_compile)


def compile_without_linking(arch: str) -> None:
    """For CUDA sources on a host that cannot run them, whose torch may have no CUDA."""
    _replace_load_inline(lambda _, call: _check_with_nvcc(call, arch))


def load_only(hint: str | None) -> None:
    _replace_load_inline(lambda _, call: _load(call, hint))


def pack() -> dict[str, str]:
    paths = [path for folder in (LIBRARIES, TRITON_CACHE) for path in folder.rglob("*")]
    return {str(p): base64.b64encode(p.read_bytes()).decode() for p in paths if p.is_file()}


def unpack(files: dict[str, str]) -> None:
    # Triton's cache records its own paths. Relative ones hold on any host.
    os.environ["TRITON_CACHE_DIR"] = str(TRITON_CACHE)
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(base64.b64decode(content))


def _replace_load_inline(handler: Callable[[Callable[..., Any], Call], Any]) -> None:
    from torch.utils import cpp_extension  # the fork server imports it first, without CUDA

    original = cpp_extension.load_inline

    def load_inline(*args: Any, **kwargs: Any) -> Any:
        bound = inspect.signature(original).bind(*args, **kwargs)
        bound.apply_defaults()
        return handler(original, {k: v for k, v in bound.arguments.items() if k not in _INCIDENTAL})

    cpp_extension.load_inline = load_inline


def _compile(load_inline: Callable[..., Any], call: Call) -> Any:
    folder = LIBRARIES / digest(call)  # first, because torch changes the lists that it is given
    if folder.exists():
        return _load(call, None)
    try:
        loaded = load_inline(**call)
    except (RuntimeError, ImportError, OSError) as error:
        raise CandidateError("build", _diagnostics(str(error))) from error
    folder.mkdir(parents=True)
    shutil.copy(loaded.__file__ if call["is_python_module"] else loaded, folder)
    return loaded


def _load(call: Call, hint: str | None) -> Any:
    library = next((LIBRARIES / digest(call)).resolve().glob("*.so"), None)
    if library is None:
        reason = "load_inline was not reached with these arguments in the build, which has no GPU"
        raise CandidateError("build", f"{reason}. Call it at import.\n{hint or ''}".strip())
    if not call["is_python_module"]:
        torch.ops.load_library(str(library))  # type: ignore[no-untyped-call]
        return str(library)
    spec = importlib.util.spec_from_file_location(library.stem, library)
    assert spec is not None
    return importlib.util.module_from_spec(spec)


def _check_with_nvcc(call: Call, arch: str) -> Any:
    sources = call["cuda_sources"] or []
    implicit = ["torch/types.h", "cuda.h", "cuda_runtime.h"] * (not call["no_implicit_headers"])
    lines = [f"#include <{header}>" for header in implicit]
    Path("cuda.cu").write_text("\n".join(lines + ([sources] if type(sources) is str else sources)))
    torch_headers = Path(torch.__file__).parent / "include"
    includes = [torch_headers, torch_headers / "torch/csrc/api/include"]
    includes += [Path(sysconfig.get_path("include")), *(call["extra_include_paths"] or [])]
    target = arch.replace(".", "")
    command = ["nvcc", "-cubin", "cuda.cu", f"-arch=sm_{target}", "-std=c++20"]
    command += ["--expt-relaxed-constexpr", "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE"]
    command += [f"-I{folder}" for folder in includes]
    command += " ".join(call["extra_cuda_cflags"] or []).split()
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise CandidateError("build", _diagnostics(done.stdout + done.stderr))
    LIBRARIES.mkdir(exist_ok=True)
    Path("cuda.cubin").rename(LIBRARIES / f"{digest(call)}.cubin")
    return mock.MagicMock()


def _diagnostics(output: str) -> str:
    """The compiler's own words, without its command lines and this run's folder."""
    lines = [line for line in output.splitlines() if "-DTORCH_EXTENSION_NAME" not in line]
    said = "\n".join(line for line in lines if not line.startswith(("ninja:", "FAILED:")))
    return said.replace(f"{Path.cwd()}/", "").strip() or output
