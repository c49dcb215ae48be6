from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.skills import Skill, SkillFile, diff_skills, unified_diff


def version(text):
    return Skill({"a.md": SkillFile(text.encode())})


def marked(old, new):
    (hunk,) = diff_skills(version(old), version(new))[0].hunks
    return [(line.kind, [p.text for p in line.pieces if p.changed]) for line in hunk.lines]


def test_only_the_changed_words_are_marked():
    assert marked("Send it to billing now\n", "Send it to the fraud team now\n") == [
        ("removed", ["billing"]),
        ("added", ["the fraud team"]),
    ]


def test_chinese_is_marked_by_character():
    assert marked("退款转给账单组\n", "退款转给风控组\n") == [
        ("removed", ["账单"]),
        ("added", ["风控"]),
    ]


def test_added_removed_binary_and_mode_changes_are_all_shown():
    old = Skill({"gone": SkillFile(b"x\n"), "logo": SkillFile(b"\0"), "run": SkillFile(b"r")})
    new = Skill({"new": SkillFile(b"y"), "logo": SkillFile(b"\0\1"), "run": SkillFile(b"r", True)})
    assert [(file.path, file.status, file.binary) for file in diff_skills(old, new)] == [
        ("gone", "removed", False),
        ("logo", "modified", True),
        ("new", "added", False),
        ("run", "modified", False),
    ]
    patch = unified_diff(old, new)
    assert "--- a/gone\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-x\n" in patch
    assert "+y\n\\ No newline at end of file\n" in patch
    assert "old mode 100644\nnew mode 100755\n" in patch
    assert unified_diff(old, old) == ""


def test_a_big_file_shows_only_its_changes():
    lines = [f"line {number}\n" for number in range(30_000)]
    edited = ["first\n", *lines[:15_000], *lines[15_001:], "last\n"]
    hunks = diff_skills(version("".join(lines)), version("".join(edited)))[0].hunks
    changed = [line.text for hunk in hunks for line in hunk.lines if line.kind != "context"]
    assert changed == ["first", "line 15000", "last"]


TEXTS = st.lists(st.sampled_from(["a b\n", "a c\n", "\n", "字\n", "d", "e\r\n"]), max_size=30)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(TEXTS.map("".join), TEXTS.map("".join))
def test_the_hunks_turn_the_old_text_into_the_new(old, new):
    before, result, used = old.splitlines(keepends=True), [], 0
    for hunk in (h for file in diff_skills(version(old), version(new)) for h in file.hunks):
        for line in hunk.lines:
            text = "".join(piece.text for piece in line.pieces) + "\n" * line.has_newline
            if line.old_number:
                assert before[line.old_number - 1] == text
                result += before[used : line.old_number - 1]
                used = line.old_number
            if line.new_number:
                result.append(text)
                assert len(result) == line.new_number
    assert "".join(result + before[used:]) == new
