import io
import re
import stat
import zipfile

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.errors import BadInputError
from skillratchet.skills import (
    Skill,
    SkillFile,
    estimate_tokens,
    load_skill,
    read_skill,
    to_zip,
    write_folder,
)
from skillratchet.skills.packing import write_zip

TEXT = "---\nname: route\ndescription: Routes café messages.\nx-team: ops\n---\n\n# Route\n\nAsk.\n"
CLEAN = Skill({"SKILL.md": SkillFile(TEXT.encode())})
PACKAGE = Skill(
    {
        **CLEAN.files,
        "scripts/run.sh": SkillFile(b"#!/bin/sh\r\n", executable=True),
        "assets/图.png": SkillFile(b"\x89PNG\0\xff"),
    }
)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_editor_does_not_change_the_version(encoding, newline):
    saved = TEXT.replace("\n", newline).encode(encoding)
    assert load_skill("SKILL.md", saved).hash == CLEAN.hash


@pytest.mark.parametrize(
    "members",
    [
        {"skill.md": TEXT},
        {"./SKILL.md": TEXT, ".git/config": "x", "scripts/__pycache__/a.pyc": "x"},
        {"route/SKILL.md": TEXT, "__MACOSX/route/._SKILL.md": "x", "route/.DS_Store": "x"},
        {"repo\\skills\\route\\SKILL.md": TEXT, "repo\\README.md": "x"},
    ],
)
def test_wrapping_and_litter_do_not_change_the_version(members):
    assert load_skill("upload", zipped(members)) == CLEAN


def test_binary_files_and_run_bits_survive_round_trips(tmp_path):
    write_folder(PACKAGE, tmp_path)
    assert read_skill(tmp_path) == PACKAGE
    assert load_skill("a.zip", to_zip(PACKAGE)) == PACKAGE


def test_a_zip_made_on_a_mac_from_windows_files_comes_back_from_the_service(lab):
    files = {f"Route/{path}": file for path, file in PACKAGE.files.items() if path != "SKILL.md"}
    files["Route/skill.md"] = SkillFile(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    files["__MACOSX/Route/._skill.md"] = SkillFile(b"\0")
    stored = lab.post("/skills", files={"file": ("Route.skill", write_zip(files), "text/plain")})
    back = lab.request("GET", f"/versions/{stored['version']}/skill.zip").content
    assert load_skill("back.zip", back) == PACKAGE


def test_a_zip_is_wrapped_and_holds_no_clock_or_order():
    assert to_zip(PACKAGE) == to_zip(Skill(dict(reversed(PACKAGE.files.items()))))
    members = zipfile.ZipFile(io.BytesIO(to_zip(PACKAGE))).infolist()
    assert {(m.filename.split("/")[0], m.date_time[0]) for m in members} == {("route", 1980)}


def test_path_content_and_run_bit_each_change_the_hash():
    files = [("a", b"x", False), ("b", b"x", False), ("a", b"y", False), ("a", b"x", True)]
    assert len({Skill({path: SkillFile(*rest)}).hash for path, *rest in files}) == 4


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(st.characters(categories=["L", "N", "P", "Zs"]) | st.sampled_from("\n#:'\"")))
def test_text_without_front_matter_gets_a_valid_one(body):
    skill = load_skill("My Notes.md", f"Intro {body}".encode())
    fields = yaml.safe_load(skill.text.split("---\n")[1])
    assert fields == {"name": "my-notes", "description": skill.description}
    assert skill.body == f"Intro {body}"
    assert load_skill("other.zip", to_zip(skill)) == skill


def test_a_missing_name_comes_from_the_folder():
    skill = load_skill("a.zip", zipped({"Pdf Tools/SKILL.md": "---\ndescription: d\n---\nx"}))
    assert (skill.name, skill.description, skill.body) == ("pdf-tools", "d", "x")


def test_an_unquoted_colon_is_read_and_kept():
    text = "---\nname: a\ndescription: Use when: PDFs\n  or forms come up\n---\nx\n"
    skill = load_skill("SKILL.md", text.encode())
    assert (skill.description, skill.text) == ("Use when: PDFs or forms come up", text)


@pytest.mark.parametrize("value", ["[file] [format]", '"Go" tool: use it', "`x` runs", "*Beta*"])
def test_a_value_that_only_starts_like_yaml_is_text(value):
    skill = load_skill("a.md", f"---\nname: a\nhint: {value}\ntools: [x] # y\n---\nx".encode())
    assert (skill.front_matter.fields["hint"], skill.front_matter.fields["tools"]) == (value, ["x"])


def test_names_in_another_script_stay_apart():
    names = [load_skill(f"{name}.md", b"x").name for name in ("客服", "路由", "PDF 工具", "客服")]
    assert len(set(names)) == 3
    assert all(re.fullmatch("(skill|pdf)-[0-9a-f]{8}", name) for name in names)


@pytest.mark.parametrize(("name", "safe"), [("../../etc", "etc"), ("Café", "cafe"), ("007", "007")])
def test_the_name_is_always_a_safe_folder_name(name, safe):
    assert load_skill("a.md", TEXT.replace("route", name).encode()).name == safe


def test_chinese_is_not_undercounted():
    assert estimate_tokens("请把退款问题转给账单组") == 11
    assert estimate_tokens("word " * 80) == 100


def link(name):
    info = zipfile.ZipInfo(name)
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return info


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"../x": ""}, "not a plain path"),
        ({"/x": ""}, "not a plain path"),
        ({"C:\\x": ""}, "not a plain path"),
        ({"d/" * 40 + "x": ""}, "deeply nested"),
        ({link("x"): "../y"}, "is a link"),
        ({"a": "", "a/b": ""}, "both a file and the folder"),
        ({"a": "", "A": ""}, "one file on macOS"),
        ({"skill.md": ""}, "several skills"),
        ({str(number): "" for number in range(2_000)}, "2,000 files"),
    ],
)
def test_an_unusable_zip_is_refused_with_the_cause(members, cause):
    with pytest.raises(BadInputError, match=cause):
        load_skill("a.zip", zipped({"SKILL.md": TEXT, **members}))


def test_a_zip_bomb_is_refused():
    with pytest.raises(BadInputError, match="50 MB"):
        load_skill("a.zip", zipped({"SKILL.md": TEXT, "big": bytes(51 * 2**20)}))
    with pytest.raises(BadInputError, match="compression"):
        load_skill("a.zip", zipped({"SKILL.md": TEXT}, zipfile.ZIP_BZIP2))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, len(to_zip(PACKAGE)) - 1), st.integers(0, 255))
def test_a_damaged_zip_is_refused_or_read_but_never_crashes(position, byte):
    data = bytearray(to_zip(PACKAGE))
    data[position] = byte
    try:
        skill = load_skill("a.zip", bytes(data))
    except BadInputError:
        return
    assert skill.text == TEXT


def test_a_link_out_of_the_folder_is_neither_read_nor_written_through(tmp_path):
    folder, outside = tmp_path / "skill", tmp_path / "outside"
    write_folder(CLEAN, folder)
    outside.mkdir()
    (folder / "scripts").symlink_to(outside)
    with pytest.raises(BadInputError, match="leaves the folder"):
        read_skill(folder)
    with pytest.raises(BadInputError, match="leads out"):
        write_folder(PACKAGE, folder)
    assert not list(outside.iterdir())


def test_what_is_no_skill_is_refused(tmp_path):
    with pytest.raises(BadInputError, match=r"no SKILL\.md"):
        read_skill(tmp_path)
    with pytest.raises(BadInputError, match="Cannot read"):
        read_skill(tmp_path / "missing")
    with pytest.raises(BadInputError, match="not"):
        load_skill("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1")
