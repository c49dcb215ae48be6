"""The two regions that are closed to step edits, and the rewrites that must respect them."""

from skillratchet.skills import LOCK, SKILL_MD, Region, Skill, SkillFile
from skillratchet.skills.front_matter import parse_front_matter
from skillratchet.skills.regions import guarded_text

SLOW_UPDATE = Region("<!-- SLOW_UPDATE_START -->", "<!-- SLOW_UPDATE_END -->")
APPENDIX = Region("<!-- APPENDIX_START -->", "<!-- APPENDIX_END -->")
PROTECTED = (SLOW_UPDATE, APPENDIX)


def inside(skill: Skill, region: Region) -> str:
    text = "\n".join(skill.text[start:end] for start, end in region.spans(skill.text)[:1])
    for marker in region.markers(text):
        text = text.replace(marker, "")
    return text.strip()


def with_region(skill: Skill, region: Region, content: str) -> Skill | None:
    """The skill with this in the region, or None if that would touch a lock or another region."""
    if region.markers(content):
        return None
    text, block = skill.text, f"{region.start_marker}\n{content.strip()}\n{region.end_marker}"
    if spans := region.spans(text):
        text = text[: spans[0][0]] + block + text[spans[0][1] :]
    else:
        text = f"{text.rstrip()}\n\n{block}\n"
    return _with_text(skill, text, [other for other in PROTECTED if other != region])


def open_body(text: str) -> str:
    """The text without front matter and protected regions, which no rewrite may change."""
    text = text[parse_front_matter(text).end :]
    for region in PROTECTED:
        for start, end in reversed(region.spans(text)):
            text = text[:start] + text[end:]
    return text.strip()


def with_body(skill: Skill, body: str) -> Skill | None:
    """The skill with another open body, or None if that lacks or alters a locked passage."""
    text = skill.text
    spans = sorted(span for region in PROTECTED for span in region.spans(text))
    parts = [text[: skill.front_matter.end].rstrip(), body, *(text[a:b] for a, b in spans)]
    return _with_text(skill, "\n\n".join(filter(None, parts)) + "\n", list(PROTECTED))


def _with_text(skill: Skill, text: str, closed: list[Region]) -> Skill | None:
    regions = [LOCK, *closed]
    if "\0" in text or guarded_text(text, regions) != guarded_text(skill.text, regions):
        return None
    return Skill({**skill.files, SKILL_MD: SkillFile(text.encode())})
