"""The templates in prompts/. What they are filled with is never itself a template."""

from contextlib import suppress

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from skillratchet.paths import PROMPTS
from skillratchet.skills import Skill


def clip(text: str, characters: int) -> str:
    """Keep both ends, since a long trace states its task first and its answer last."""
    if len(text) <= characters:
        return text
    half = max(characters // 2, 1)
    return f"{text[:half]}\n[… {len(text) - 2 * half} characters left out …]\n{text[-half:]}"


def readable_files(skill: Skill) -> dict[str, str]:
    """The skill's text files beside SKILL.md."""
    texts = {}
    for path in sorted(skill.files.keys() - {"SKILL.md"}):
        with suppress(UnicodeDecodeError):
            texts[path] = skill.files[path].content.decode()
    return texts


_templates = Environment(
    loader=FileSystemLoader(PROMPTS),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {"clip": clip, "readable_files": readable_files}


def render(prompt: str, /, **values: object) -> str:
    return _templates.get_template(f"{prompt}.md").render(values).strip()
