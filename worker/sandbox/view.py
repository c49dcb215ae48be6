"""The part of this machine that a command sees."""

import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
SOURCE_ROOT = PACKAGE.parent.parent
PYTHON = Path(sys.executable).resolve()
PYTHON_MOUNT = Path("/run/python")  # the same in every rollout, so that traces are too
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

_PROGRAMS = "/usr /bin /sbin /lib /lib32 /lib64"
# /etc also holds keys and passwords, so it is listed piece by piece.
_SETTINGS = "alternatives fonts ld.so.cache libreoffice localtime mime.types os-release protocols"
_SETTINGS_BY_VERSION = ("java-*", "ImageMagick-*")
_MACOS = "/System/Library /Library/Developer /private/var/select /private/var/db/dyld"


@dataclass(frozen=True)
class View:
    """Where two entries overlap, the deeper one decides."""

    readable: list[Path]
    hidden: list[Path]
    writable: dict[Path, Path]  # the path inside, to the folder on this machine
    private: Path  # the folder that holds all of the workspace
    python: Path  # what `make_python` made
    user: int | None


def system_paths() -> list[Path]:
    paths = [Path(path) for path in _PROGRAMS.split()]
    paths += [Path("/etc", name) for name in _SETTINGS.split()]
    paths += [path for pattern in _SETTINGS_BY_VERSION for path in Path("/etc").glob(pattern)]
    if sys.platform == "darwin":
        paths += [Path(path) for path in _MACOS.split()]
    return [path for path in paths + _python_paths() if path.exists()]


def _python_paths() -> list[Path]:
    """Not the whole prefix, which may be ~/.local or a conda installation with its tokens."""
    prefix = Path(sys.base_prefix).resolve()
    if sysconfig.get_config_var("PYTHONFRAMEWORK"):
        return [prefix]
    return [PYTHON, prefix / "lib", prefix / "lib64"]


def hidden_paths(asked: Iterable[Path]) -> list[Path]:
    """In an image, a checkout and its settings file often lie under /usr/src."""
    checkout = [SOURCE_ROOT] if (SOURCE_ROOT / "pyproject.toml").exists() else []
    return [path.resolve() for path in [*asked, *checkout]]


def make_python(folder: Path, packages: list[Path]) -> None:
    """A virtual environment with the declared packages and none of the worker's."""
    version = f"python{sysconfig.get_python_version()}"
    site = folder / "lib" / version / "site-packages"
    site.mkdir(parents=True)
    (folder / "bin").mkdir()
    for name in ("python", "python3"):
        (folder / "bin" / name).symlink_to(PYTHON)
    settings = f"home = {PYTHON.parent}\ninclude-system-site-packages = false\n"
    (folder / "pyvenv.cfg").write_text(settings, encoding="utf-8")
    lines = [f"import site; site.addsitedir({str(path)!a})\n" for path in packages]
    (site / "declared.pth").write_text("".join(lines))
    open_to_all(folder)


def open_to_all(folder: Path) -> None:
    """Under root the command is another user, and the worker's umask may shut it out."""
    for path in [folder, *folder.rglob("*")]:
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
