"""The Agent Skills format rules, and the check that joins them to the safety scan."""

import codecs
import re
from collections.abc import Iterator

from skillratchet.skills.findings import Finding, Severity
from skillratchet.skills.front_matter import MAX_DESCRIPTION, MAX_NAME
from skillratchet.skills.regions import LOCK
from skillratchet.skills.safety import scan_files
from skillratchet.skills.skill import SKILL_MD, Skill, SkillFile

_MIN_DESCRIPTION = 50
_MIN_BODY = 200
_MIN_FILE = 10
_EMPTY_ON_PURPOSE = ("__init__.py", ".gitkeep", ".keep", "py.typed", "requirements.txt")


def check_skill(skill: Skill) -> list[Finding]:
    """Critical findings first, then by file and line."""
    findings = list(_format_findings(skill))
    for path, file in skill.files.items():
        findings += _file_findings(path, file)
    findings += scan_files(skill.files)
    return sorted(findings, key=lambda found: (found.severity, found.path, found.line))


def _finding(
    rule: str, message: str, line: int = 1, severity: Severity = "warning", path: str = SKILL_MD
) -> Finding:
    return Finding(rule=rule, severity=severity, path=path, line=line, message=message)


def _format_findings(skill: Skill) -> Iterator[Finding]:
    front = skill.front_matter
    if front.error:
        message = f"The front matter is not valid YAML: {front.error.problem}."
        yield _finding("front-matter", message, front.error.line, "critical")
        return
    if front.needs_quotes:
        message = (
            "A value needs quotes, as for a colon in it, or strict clients will skip the skill."
        )
        yield _finding("unquoted-colon", message)
    yield from _name_findings(skill)
    yield from _description_findings(skill)
    if len(skill.body.strip()) < _MIN_BODY:
        line = skill.text.count("\n", 0, front.end) + 1
        yield _finding("short-body", f"The body is under {_MIN_BODY} characters.", line)


def _name_findings(skill: Skill) -> Iterator[Finding]:
    if skill.front_matter.text_of("name") != skill.name:
        message = (
            f"The name must be 1 to {MAX_NAME} lowercase letters, digits and single inner "
            f"hyphens. The folder will be named {skill.name}."
        )
        yield _finding("name", message, _line_of(skill, "name"))


def _description_findings(skill: Skill) -> Iterator[Finding]:
    line = _line_of(skill, "description")
    if not 0 < len(skill.description) <= MAX_DESCRIPTION:
        message = f"The description must be text of 1 to {MAX_DESCRIPTION:,} characters."
        yield _finding("description", message, line, "critical")
    elif len(skill.description) < _MIN_DESCRIPTION:
        message = (
            f"The description is under {_MIN_DESCRIPTION} characters. "
            "Say what the skill does and when to use it."
        )
        yield _finding("short-description", message, line)


def _line_of(skill: Skill, key: str) -> int:
    match = re.search(rf"^{key}\s*:", skill.text[: skill.front_matter.end], re.MULTILINE)
    return skill.text.count("\n", 0, match.start()) + 1 if match else 1


def _file_findings(path: str, file: SkillFile) -> Iterator[Finding]:
    if file.content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield _finding("byte-order-mark", "Starts with a byte-order mark.", path=path)
    if len(file.content.strip()) < _MIN_FILE and not path.endswith(_EMPTY_ON_PURPOSE):
        yield _finding("near-empty-file", "The file is empty, or nearly.", path=path)
    if re.match(rb"#!.*\r\n", file.content):
        message = "The first line ends as on Windows, so the script cannot start. Save it with LF."
        yield _finding("script-line-ends", message, path=path)
    text = file.text or ""
    if (markers := LOCK.markers(text)) and "START" in markers[-1]:
        message = f"A lock has no {LOCK.end_marker}, so it holds to the end of the file."
        line = text.count("\n", 0, LOCK.spans(text)[-1][0]) + 1
        yield _finding("unclosed-lock", message, line, path=path)
