"""Reading a skill as people save it, and writing one back."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath

from skillratchet.errors import BadInputError
from skillratchet.skills.front_matter import complete_front_matter
from skillratchet.skills.packing import is_zip, read_file, read_folder, read_zip, write_zip
from skillratchet.skills.skill import SKILL_LIMITS, SKILL_MD, Skill, SkillFile
from skillratchet.skills.text import decode


def read_skill(path: Path) -> Skill:
    """Read a folder, a zip or a Markdown file."""
    if path.is_dir():
        return _assemble(read_folder(path, SKILL_LIMITS), path.resolve().name)
    return load_skill(path.name, read_file(path, SKILL_LIMITS))


def load_skill(filename: str, data: bytes) -> Skill:
    """Read an uploaded zip or Markdown file. The content decides which, not the name."""
    stem = PureWindowsPath(filename).stem  # splits on either kind of slash
    if is_zip(data) or filename.lower().endswith(".zip"):
        return _assemble(read_zip(filename, data, SKILL_LIMITS), stem)
    SKILL_LIMITS.check(len(data))
    return Skill({SKILL_MD: _clean(filename, data, "" if stem.lower() == "skill" else stem)})


def to_zip(skill: Skill) -> bytes:
    return write_zip({f"{skill.name}/{path}": file for path, file in skill.files.items()})


def write_folder(skill: Skill, folder: Path) -> None:
    """Write the files into `folder` itself. Other files that are there already stay."""
    for path, file in skill.files.items():
        target = folder / path
        if not target.parent.resolve().is_relative_to(folder.resolve()):
            raise BadInputError(f"Cannot write {target}: a link leads out of {folder}.")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)  # never write through a link
        target.write_bytes(file.content)
        target.chmod(file.mode)


def _assemble(files: Mapping[str, SkillFile], source: str) -> Skill:
    """The skill is the folder that holds SKILL.md, however many folders wrap it."""
    main = _main_file(files, source)
    prefix = main.removesuffix(PurePosixPath(main).name)
    others = {
        path.removeprefix(prefix): file
        for path, file in files.items()
        if path.startswith(prefix) and path != main
    }
    cleaned = _clean(main, files[main].content, PurePosixPath(prefix).name or source)
    return Skill({**others, SKILL_MD: cleaned})


def _main_file(files: Mapping[str, SkillFile], source: str) -> str:
    found = [path for path in files if PurePosixPath(path).name.lower() == SKILL_MD.lower()]
    if not found:
        raise BadInputError(f"{source} holds no {SKILL_MD}.")
    depth = min(path.count("/") for path in found)
    first, *rivals = sorted(path for path in found if path.count("/") == depth)
    if rivals:
        raise BadInputError(
            f"{source} holds several skills, such as {first} and {rivals[0]}. Give one of them."
        )
    return first


def _clean(name: str, data: bytes, name_hint: str) -> SkillFile:
    text, _ = decode(name, data)
    if "\0" in text:
        raise BadInputError(f"{name} is not a Markdown file: it holds binary data.")
    return SkillFile(complete_front_matter(text.lstrip(), name_hint).encode())
