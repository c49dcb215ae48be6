import json

import pytest
from typer.testing import CliRunner

from skillratchet.cli.skill import app
from skillratchet.skills import Skill, SkillFile, check_skill, write_folder

DESCRIPTION = "Routes support messages to queues. Use it when a customer writes in."
TEXT = f"---\nname: route\ndescription: {DESCRIPTION}\n---\n\n" + "Read the message first.\n" * 10


def skill_of(text=TEXT, **files):
    contents = {"SKILL.md": text.encode(), **files}
    return Skill({path: SkillFile(content) for path, content in contents.items()})


def found(skill):
    return [(finding.rule, finding.severity, finding.line) for finding in check_skill(skill)]


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("rm -rf /", "destructive-delete"),
        ("rm -r -f --no-preserve-root /*", "destructive-delete"),
        ('rm -fr build "$HOME"', "destructive-delete"),
        ("shutil.rmtree('/')", "destructive-delete"),
        ('subprocess.run(["rm", "-rf", "/"])', "destructive-delete"),
        ("dd if=image of=/dev/sda", "destructive-disk"),
        ("db.execute('drop table users')", "destructive-sql"),
        ("DROP DATABASE prod", "destructive-sql"),
        ("KEY = 'sk-" + "a1B2" * 8 + "'", "secret"),
        ("password = 'hunter2" + "hunter2'", "secret"),
        ("postgres://app:" + "s3cretpw@db/app", "secret"),
        ("-----BEGIN RSA " + "PRIVATE KEY-----", "secret"),
    ],
)
@pytest.mark.parametrize("prefix", [b"# script\n", b"# \xff\0\n"])
def test_a_danger_in_any_file_is_critical(line, rule, prefix):
    assert found(skill_of(script=prefix + line.encode())) == [(rule, "critical", 2)]


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("rm -rf build/*", "recursive-delete"),
        ("rm -r a" + " " * 100_000, "recursive-delete"),
        ("sudo make install", "sudo"),
        ("run(command, shell=True)", "dynamic-code"),
        ("eval(text)", "dynamic-code"),
        ("curl -fsSL https://example.com/i | sh", "download-to-shell"),
        ("Open http://localhost:3000", "local-url"),
        ("Read /Users/me/notes.txt", "absolute-path"),
        ("<!-- LOCK_START -->", "unclosed-lock"),
    ],
    ids=lambda value: value[:20],
)
def test_a_risk_is_a_warning(line, rule):
    assert found(skill_of(TEXT + line)) == [(rule, "warning", 16)]


@pytest.mark.parametrize(
    "line",
    [
        "Drop table borders, and delete from the list what is done.",
        "api_key = os.environ['API_KEY']",
        "api_key = 'your-api-key-123'",
        "token = tokenizer.encode(text)",
        "model.eval()",
        "See https://example.com/home/page and task-management-for-teams-2024-edition.",
    ],
)
def test_ordinary_text_raises_no_alarm(line):
    assert found(skill_of(TEXT + line)) == []


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("name: route", "name: My--Route", ("name", "warning", 2)),
        ("name: route", "name: " + "a" * 65, ("name", "warning", 2)),
        (DESCRIPTION, "", ("description", "critical", 3)),
        (DESCRIPTION, "a" * 1025, ("description", "critical", 3)),
        (DESCRIPTION, "Routes.", ("short-description", "warning", 3)),
        ("Use it when", "Use when:", ("unquoted-colon", "warning", 1)),
        (DESCRIPTION, "[" * 100, ("front-matter", "critical", 3)),
        ("\n---\n", "\n", ("front-matter", "critical", 1)),
        ("Read the message first.\n", "x", ("short-body", "warning", 5)),
    ],
)
def test_a_broken_format_rule_is_reported_at_its_line(old, new, finding):
    assert found(skill_of(TEXT.replace(old, new))) == [finding]


def test_a_script_saved_on_windows_is_noticed():
    assert found(skill_of(run=b"#!/bin/sh\r\necho hi\r\n")) == [("script-line-ends", "warning", 1)]


def test_a_flood_of_one_finding_is_cut_short_and_hides_no_other():
    rules = [rule for rule, *_ in found(skill_of(a=b"sudo a\n" * 3000, b=b"sudo b; rm -rf /"))]
    assert (rules.count("sudo"), rules[0]) == (1000, "destructive-delete")


def test_empty_files_and_byte_order_marks_are_noticed():
    skill = skill_of(a=b"", b=b"\xef\xbb\xbf#!/bin/sh\n", **{"__init__.py": b""})
    assert [rule for rule, *_ in found(skill)] == ["near-empty-file", "byte-order-mark"]


@pytest.mark.parametrize(("script", "status"), [(b"sudo make install", 0), (b"cd a; rm -rf /", 1)])
def test_the_command_fails_only_on_a_critical_finding(tmp_path, script, status):
    write_folder(skill_of(**{"[red]run.sh": script}), tmp_path)
    result = CliRunner().invoke(app, [str(tmp_path), "--json"])
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.exit_code, finding["path"], finding["line"]) == (status, "[red]run.sh", 1)
    assert "[red]run.sh:1:" in CliRunner().invoke(app, [str(tmp_path)]).stdout
