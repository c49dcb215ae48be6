"""Where the bundled files are, in a checkout and in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

EXAMPLES = _ROOT / "examples"
MIGRATIONS = _ROOT / "migrations"
PROMPTS = _ROOT / "prompts"
STATIC = _ROOT / "static"
TEMPLATES = _ROOT / "templates"
