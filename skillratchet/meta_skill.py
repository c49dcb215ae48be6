"""The meta-skill that a run of Skill∞ follows, and the inner runs that score one."""

from functools import cache

from skillratchet.archive import Scope, optimizations, releases, skills
from skillratchet.archive.tables import SkillRow
from skillratchet.datasets.task import Optimization
from skillratchet.errors import NotFoundError
from skillratchet.paths import PROMPTS
from skillratchet.settings.infinity import META_SKILL, PUBLISHED_REPEATS, InfinitySettings
from skillratchet.settings.run import RunSettings
from skillratchet.skills import Skill, read_skill


@cache
def bundled() -> Skill:
    return read_skill(PROMPTS / META_SKILL)


def stored(scope: Scope) -> SkillRow:
    """The project's meta-skill. It begins as the bundled one, and is then a skill like any."""
    return _own(scope) or skills.upload(scope, bundled())


def default_version(scope: Scope) -> tuple[str, str]:
    """The version, and a word for where it comes from."""
    if (skill := _own(scope)) is None:
        return bundled().hash, "bundled"
    if release := releases.current(scope, skill):
        return release.version, "released"
    return skill.version, "bundled" if skill.version == bundled().hash else "last uploaded"


def resolved(scope: Scope, settings: RunSettings, notes: list[str]) -> InfinitySettings:
    options = settings.infinity
    if settings.is_outer:  # whose meta-agent follows the run's own skill
        return options.model_copy(update={"meta_skill": None, "repeats": options.repeats or 1})
    if settings.method != "infinity" or settings.kind != "optimize":
        return options
    if not (version := options.meta_skill):
        version, origin = default_version(scope)
        notes.append(f"The meta-agent follows the {origin} meta-skill, {version[:8]}.")
    if version != bundled().hash and optimizations.was_chosen_on(
        scope, skills.get_version(scope, version), settings.dataset
    ):
        notes.append("This meta-skill was chosen partly on this dataset's test, which may flatter.")
    repeats = options.repeats or PUBLISHED_REPEATS
    return options.model_copy(update={"meta_skill": version, "repeats": repeats})


def inner_settings(
    outer: RunSettings, task: Optimization, version: str, repeat: int
) -> RunSettings:
    """One rollout of this version of the meta-skill. The models are the outer run's."""
    options = outer.infinity
    inner = InfinitySettings(
        meta_skill=version,
        max_candidates=options.inner_candidates,
        repeats=options.inner_repeats,
        batch=options.batch,
        max_turns=options.max_turns,
    )
    shared = outer.model_dump(include={"target", "optimizer", "judge", "concurrency"})
    own = {"method": "infinity", "infinity": inner, "seed": (outer.seed + repeat) % 2**63}
    return RunSettings.model_validate(task.settings | shared | own)


def _own(scope: Scope) -> SkillRow | None:
    try:
        return skills.named(scope, META_SKILL)
    except NotFoundError:
        return None
