import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.skills import Edit, Fate, Region, Skill, SkillFile, apply_edit, apply_edits

HEAD = "---\nname: route\ndescription: Routes messages.\n---\n\n"
LOCKED = "<!-- LOCK_START -->\nNever share keys.\n<!-- LOCK_END -->"
SLOW = Region("<!-- SLOW_START -->", "<!-- SLOW_END -->")
NOTES = "<!-- SLOW_START -->\nslow\n<!-- SLOW_END -->\n"
BODY = f"Be kind. Be brief.\n\n{LOCKED}\n\n- one\n- one more\n"


def skill_of(body, **files):
    contents = {"SKILL.md": (HEAD + body).encode(), **files}
    return Skill({path: SkillFile(content) for path, content in contents.items()})


def append(content, path="SKILL.md"):
    return Edit(op="append", content=content, path=path)


def replace(target, content, path="SKILL.md"):
    return Edit(op="replace", target=target, content=content, path=path)


def insert(target, content):
    return Edit(op="insert_after", target=target, content=content)


def delete(target="", path="SKILL.md"):
    return Edit(op="delete", target=target, path=path)


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("Text.\n", append("- a"), "Text.\n\n- a\n"),
        ("- a\n", append("\n- b\n"), "- a\n- b\n"),
        ("- a\n", append("Prose."), "- a\n\nProse.\n"),
        ("Never use red\n", append("use red"), "Never use red\n\nuse red\n"),
        ("- a x\n- c\n", insert("a x", "- b"), "- a x\n- b\n- c\n"),
        ("One two.\n\nEnd.\n", insert("One", "New."), "One two.\n\nNew.\n\nEnd.\n"),
        ("One\ntwo three.\n", replace("One two", r"\1 &"), "\\1 & three.\n"),
        ("A.\n\nB.\n\nC.\n", delete("B."), "A.\n\nC.\n"),
        ("A. B. C.\n", delete("B."), "A. C.\n"),
        ("A. B.\n", delete("A."), "B.\n"),
        ("- one\n- one more\n", delete("one"), "- one more\n"),
        (LOCKED, insert("<!-- LOCK_END -->", "New."), LOCKED + "\n\nNew."),
        (f"A.\n\n{NOTES}", append("B."), f"A.\n\nB.\n\n{NOTES}"),
    ],
)
def test_an_edit_leaves_tidy_markdown(before, edit, after):
    edited, fate = apply_edit(skill_of(before), edit, [SLOW])
    assert (fate, edited.body) == (Fate.applied, after)


@pytest.mark.parametrize(
    ("edit", "fate"),
    [
        (replace("absent", "x"), Fate.target_missing),
        (replace("", "x"), Fate.target_missing),
        (delete(path="absent.md"), Fate.target_missing),
        (replace("Be ", "x"), Fate.target_ambiguous),
        (replace("brief.\n\n<!-- LOCK_START -->\nNever", "x"), Fate.protected),
        (delete("<!-- LOCK_END -->\n\n- one"), Fate.protected),
        (insert("Never share", "Except on Fridays."), Fate.protected),
        (append("<!--LOCK_START-->mine<!--LOCK_END-->"), Fate.protected),
        (append(SLOW.end_marker, "new.md"), Fate.protected),
        (delete(path="rules"), Fate.protected),
        (append("- Be  brief."), Fate.duplicate),
        (append("one more"), Fate.duplicate),
        (replace("kind.", "kind. Be brief."), Fate.duplicate),
        (replace("kind", "kind"), Fate.no_change),
        (append(" \n", "new.md"), Fate.no_change),
        (delete(), Fate.invalid),
        (append("x", "../x"), Fate.invalid),
        (append("x", "skill.md"), Fate.invalid),
        (append("x", "logo/x"), Fate.invalid),
        (append("x", ".git/config"), Fate.invalid),
        (append("x", "logo"), Fate.invalid),
        (append("x\0"), Fate.invalid),
        (replace("name: route", "name: other"), Fate.invalid),
        (replace("Routes messages.", "[unclosed"), Fate.invalid),
        (delete("description: Routes messages."), Fate.invalid),
        (delete(HEAD), Fate.invalid),
    ],
)
def test_an_edit_that_cannot_apply_changes_nothing_and_says_why(edit, fate):
    skill = skill_of(BODY, rules=LOCKED.encode(), logo=b"\xff\0")
    assert apply_edit(skill, edit, [SLOW]) == (skill, fate)


def test_an_unclosed_lock_holds_to_the_end():
    skill = skill_of("<!-- LOCK_START -->\nRule.\n")
    assert apply_edits(skill, [delete("Rule."), append("x")]) == (skill, [Fate.protected] * 2)


def test_a_colon_in_a_new_description_does_not_break_strict_clients():
    edited, _ = apply_edit(skill_of("x"), replace("Routes messages.", "Use when: routing"))
    assert yaml.safe_load(edited.text.split("---")[1])["description"] == "Use when: routing"


def test_files_are_added_and_removed():
    skill = skill_of("x")
    added, _ = apply_edit(skill, append("#!/bin/sh\necho", "scripts/a.sh"))
    assert added.files["scripts/a.sh"] == SkillFile(b"#!/bin/sh\necho\n", executable=True)
    assert apply_edit(added, delete(path="scripts/a.sh")) == (skill, Fate.applied)


def test_a_crlf_script_is_matched_and_stays_crlf():
    edited, _ = apply_edit(skill_of("x", run=b"a\r\nb\r\n"), replace("a\nb", "c\nd", "run"))
    assert edited.files["run"].content == b"c\r\nd\r\n"


LINES = st.sampled_from(["", "# Title", "Prose. ", "- item", "  - deep", "1. step", LOCKED])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(LINES, max_size=6).map("\n".join),
    st.sampled_from(["", "\n", "\n\n", f"\n{NOTES}", f"\n\n{NOTES}"]),
    st.lists(
        st.sampled_from(["- Use A.", "- Use B.", "Use C.", "用 D。"]), unique=True, min_size=1
    ),
    st.data(),
)
def test_deleting_an_appended_line_gives_the_version_without_it(body, ending, rules, data):
    skill = skill_of(body + ending)
    dropped = data.draw(st.sampled_from(rules))
    grown, fates = apply_edits(skill, map(append, rules), [SLOW])
    assert set(fates) == {Fate.applied}
    without, _ = apply_edits(skill, [append(rule) for rule in rules if rule != dropped], [SLOW])
    assert apply_edit(grown, delete(dropped), [SLOW])[0].text == without.text


WHOLE = HEAD + BODY
SLICES = st.slices(len(WHOLE)).map(lambda part: WHOLE[part.start : part.stop])
OPS = st.sampled_from(["append", "insert_after", "replace", "delete"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.builds(Edit, op=OPS, target=SLICES, content=SLICES | st.text()), max_size=4))
def test_no_edits_break_a_lock_or_the_front_matter(edits):
    edited, _ = apply_edits(skill_of(BODY), edits)
    assert LOCKED in edited.text
    assert edited.text.count("<!-- LOCK_START -->") == 1
    assert edited.name == "route"
    assert edited.description
