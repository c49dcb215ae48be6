"""Runs that optimize a custom harness, whose folder then takes the place of the skill."""

from skillratchet.archive import Scope, skills
from skillratchet.errors import BadInputError
from skillratchet.settings.harness import HARNESS_FILE
from skillratchet.settings.run import RunSettings


def harness_as_skill(scope: Scope, request: RunSettings) -> RunSettings:
    """People name a skill and a harness. For `harnessopt` the two change places."""
    harness = request.harness
    if request.kind != "optimize":
        return request
    if request.method != "harnessopt":
        if harness and harness.frozen_skill:
            raise BadInputError("With `frozen_skill` a run edits code, which takes `harnessopt`.")
        return request
    if not harness or harness.name != "custom":
        raise BadInputError(
            f"`harnessopt` optimizes a custom harness. Name the folder with your {HARNESS_FILE}: "
            "--harness FOLDER, or `harness: {name: custom, version: VERSION}`."
        )
    named = request.version or skills.get(scope, request.skill).version
    folder = skills.get_version(scope, harness.version or named)
    options = request.harnessopt
    if HARNESS_FILE in folder.manifest and not any(map(options.allows, folder.manifest)):
        raise BadInputError("`harnessopt.allowlist` matches none of the harness's Python files.")
    if harness.frozen_skill:
        return request
    if skills.get_version(scope, named).skill_id != request.skill:
        raise BadInputError("That version is not one of this skill.")
    frozen = harness.model_copy(update={"version": None, "frozen_skill": named})
    swapped = {"skill": folder.skill_id, "version": folder.hash, "harness": frozen}
    return request.model_copy(update=swapped)
