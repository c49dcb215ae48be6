"""Folders and zips as files by relative path, read within limits."""

import io
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from skillratchet.errors import BadInputError

MB = 1024 * 1024
MAX_PATH_DEPTH = 32

_LITTER = re.compile(
    r"(^|/)(\.git|\.hg|\.svn|__MACOSX|__pycache__|\.ipynb_checkpoints|\.DS_Store|Thumbs\.db"
    r"|desktop\.ini|\._[^/]*|~\$[^/]*)(/|$)",
    re.IGNORECASE,
)
_UNSAFE = re.compile(r"(^|/)\.{0,2}(/|$)|^[A-Za-z]:|[\\\x00-\x1f\ud800-\udfff]")
_UNIX = 3
_MAX_ZIP_ENTRIES = 100_000
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


@dataclass(frozen=True)
class PackedFile:
    content: bytes
    executable: bool = False

    @property
    def mode(self) -> int:
        return 0o755 if self.executable else 0o644

    @property
    def text(self) -> str | None:
        """None for a binary file, which here is any that is not UTF-8."""
        try:
            return None if b"\0" in self.content else self.content.decode()
        except UnicodeDecodeError:
            return None


@dataclass(frozen=True)
class Limits:
    subject: str
    megabytes: int
    files: int

    def check(self, size: int, files: int = 1) -> None:
        if size > self.megabytes * MB:
            raise BadInputError(f"The {self.subject} is over the limit of {self.megabytes} MB.")
        if files > self.files:
            raise BadInputError(f"The {self.subject} is over the limit of {self.files:,} files.")


def is_litter(path: str) -> bool:
    return bool(_LITTER.search(path))


def check_path(path: str) -> None:
    if _UNSAFE.search(path):
        raise BadInputError(f"The path {path!r} is not a plain path inside the folder.")
    parts = path.encode().split(b"/")
    if len(parts) > MAX_PATH_DEPTH or max(map(len, parts)) > 255 or len(path) > 512:
        raise BadInputError(f"The path {path[:80]!r} is too long or too deeply nested.")


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def read_file(path: Path, limits: Limits) -> bytes:
    with _readable(path), path.open("rb") as file:
        limits.check(os.fstat(file.fileno()).st_size)
        return file.read(limits.megabytes * MB + 1)  # a pipe has no size to check first


def read_folder(folder: Path, limits: Limits) -> dict[str, PackedFile]:
    with _readable(folder):
        found: dict[str, tuple[Path, os.stat_result]] = {}
        size = 0
        for name, path in _walk(folder.resolve(), folder, ""):
            found[name] = path, (status := path.stat())
            size += status.st_size
            limits.check(size, len(found))
        return {
            name: PackedFile(path.read_bytes(), bool(status.st_mode & stat.S_IXUSR))
            for name, (path, status) in found.items()
        }


def read_zip(name: str, data: bytes, limits: Limits) -> dict[str, PackedFile]:
    # Listing is slow, and folders and litter do not count as files.
    if data.count(b"PK\x01\x02") > _MAX_ZIP_ENTRIES:
        raise BadInputError(f"{name} is over the limit of {limits.files:,} files.")
    try:
        with _open_zip(data) as archive:
            members = _members(archive)
            limits.check(sum(info.file_size for info in members.values()), len(members))
            return {path: _extract(archive, info) for path, info in members.items()}
    except _ZIP_FAULTS as error:
        raise BadInputError(f"{name} is damaged and cannot be unzipped: {error}.") from error


def write_zip(files: Mapping[str, PackedFile], compression: int = zipfile.ZIP_DEFLATED) -> bytes:
    """The same files always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, file in sorted(files.items()):
            info = zipfile.ZipInfo(path)
            info.create_system = _UNIX
            info.external_attr = (stat.S_IFREG | file.mode) << 16
            archive.writestr(info, file.content, compression)
    return buffer.getvalue()


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error


def _walk(root: Path, folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.iterdir()):
        name = prefix + unicodedata.normalize("NFC", path.name)
        if is_litter(name):
            continue
        check_path(name)
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
            raise BadInputError(f"{name} is a link that leaves the folder. Copy its target in.")
        if path.is_dir():
            yield from _walk(root, path, f"{name}/")
        elif path.is_file():
            yield name, path


def _open_zip(data: bytes) -> zipfile.ZipFile:
    try:  # macOS writes UTF-8 names without the flag that says so
        return zipfile.ZipFile(io.BytesIO(data), metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(io.BytesIO(data))


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    members: dict[str, zipfile.ZipInfo] = {}
    for info in archive.infolist():
        path = unicodedata.normalize("NFC", info.filename).replace("\\", "/")
        if path.endswith("/") or is_litter(path):
            continue
        check_path(path := path.removeprefix("./"))
        if members.setdefault(path, info) is not info:
            raise BadInputError(f"The zip holds {path} twice.")
    return members


def _extract(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> PackedFile:
    mode = info.external_attr >> 16
    if stat.S_ISLNK(mode):
        raise BadInputError(f"{info.filename} is a link. Zip the file that it points to.")
    if info.flag_bits & 1:
        raise BadInputError(f"{info.filename} is encrypted. Zip it without a password.")
    # zipfile bounds what deflate inflates, but not what bzip2 and LZMA do.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInputError(f"{info.filename} has an unusual compression. Zip it with deflate.")
    with archive.open(info) as member:
        return PackedFile(member.read(info.file_size + 1), bool(mode & stat.S_IXUSR))
