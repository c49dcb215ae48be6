"""Putting a released version where agents look for skills."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from skillratchet.config import Config
from skillratchet.errors import BadInputError
from skillratchet.skills import Skill, read_skill, write_folder


def install(skill: Skill, folder: Path) -> Path | None:
    """Make the folder exactly this version. Returns where its former content went.

    That may be someone's own work, so it is kept, but not next door, where agents would load it.
    """
    with suppress(BadInputError):
        if read_skill(folder) == skill:
            return None
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".pull-") as staging:
        write_folder(skill, Path(staging, skill.name))
        kept = _set_aside(folder) if folder.exists() or folder.is_symlink() else None
        Path(staging, skill.name).rename(folder)
    return kept


def _set_aside(folder: Path) -> Path:
    shelf = Config().file("replaced")
    shelf.mkdir(exist_ok=True)
    return Path(shutil.move(folder, Path(mkdtemp(dir=shelf), folder.name)))
