"""The templates in prompts/. What they are filled with is never itself a template."""

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from skillratchet.paths import PROMPTS
from skillratchet.settings.harness import EVALS_FOLDER
from skillratchet.skills import Skill


def clip(text: str, characters: int) -> str:
    """Keep both ends, since a long trace states its task first and its answer last."""
    if len(text) <= characters:
        return text
    half = max(characters // 2, 1)
    return f"{text[:half]}\n[… {len(text) - 2 * half} characters left out …]\n{text[-half:]}"


def readable_files(skill: Skill) -> dict[str, str]:
    """The skill's text files beside SKILL.md, but for its own tests, which hold answers."""
    texts = {}
    for path in sorted(skill.files.keys() - {"SKILL.md"}):
        if not path.startswith(EVALS_FOLDER) and (text := skill.files[path].text) is not None:
            texts[path] = text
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
