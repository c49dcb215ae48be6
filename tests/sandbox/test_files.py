import asyncio
import tempfile
from pathlib import Path

import pytest

from skillratchet.errors import BadInputError
from worker.sandbox.entry import open_workspace


def test_links_and_pipes_are_never_opened(workspace, run, tmp_path):
    (tmp_path / "canary").write_text("the-secret")
    assert run(f"ln -s {tmp_path}/canary file; ln -s {tmp_path} dir; mkfifo pipe; echo > ok").ok
    collected = workspace.collect()
    assert list(collected.files) == ["ok"]
    assert collected.skipped == {
        "dir": "it is a link",
        "file": "it is a link",
        "pipe": "it is not a regular file",
    }
    for path in ("file", "dir/canary", "pipe"):
        with pytest.raises(BadInputError, match="Cannot read"):
            workspace.read(path)
    with pytest.raises(BadInputError, match="Cannot collect"):
        workspace.collect("dir")
    with pytest.raises(BadInputError, match="Cannot write"):
        workspace.write({"dir/canary": b"changed"})
    workspace.write({"file": b"changed", "pipe": b"changed"})
    assert (tmp_path / "canary").read_text() == "the-secret"
    assert workspace.read("file") == workspace.read(f"{workspace.path}/pipe") == b"changed"


def test_collection_stays_within_its_caps_and_says_what_it_left(workspace):
    workspace.write({"a": b"123", "b": b"12345", "c/d": b"12", "e": b"1"})
    by_size = workspace.collect(max_bytes=5)
    assert (list(by_size.files), list(by_size.skipped)) == (["a", "c/d"], ["b", "e"])
    by_count = workspace.collect(max_files=2)
    assert (list(by_count.files), list(by_count.skipped)) == (["a", "b"], ["c"])
    with pytest.raises(BadInputError, match="5 bytes"):
        workspace.read("b", max_bytes=4)


def test_path_that_leaves_the_workspace_or_is_none_is_refused(workspace):
    for path in ("../x", "a/../../x", "/no/such/x", "", ".", "a\0b", "n" * 300):
        with pytest.raises(BadInputError):
            workspace.write({path: b""})
    assert not workspace.collect().files


def test_awkward_tree_is_collected_and_removed(backend, shown, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(shown))
    code = (
        "import os\nos.makedirs('shut/in'); os.chmod('shut', 0); open('ok', 'w')\n"
        "for _ in range(1100): os.mkdir('d'); os.chdir('d')"
    )
    with open_workspace({}, hidden=[], backend=backend) as workspace:
        asyncio.run(workspace.run(["python3", "-c", code]))
        assert list(workspace.collect().files) == ["ok"]
    assert not list(shown.glob("*/*"))


def test_link_left_where_a_mount_goes_is_not_followed(bubblewrap, tmp_path):
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as parent,
        open_workspace({}, hidden=[], backend=bubblewrap) as workspace,
    ):
        (tool := Path(parent, "tool")).write_text("tool")
        assert asyncio.run(workspace.run(f"ln -s {tmp_path} {parent}")).ok
        assert asyncio.run(workspace.run(f"cat {tool}", readable=[tool])).stdout == b"tool"
    assert not list(tmp_path.iterdir())


def test_verifier_gets_clean_folders_at_fixed_paths(bubblewrap):
    async def rollout(workspace):
        agent = "ls /tests; echo 42 > answer; echo 9 > /logs/verifier/reward.json"
        assert (await workspace.run(agent, cwd="/app")).stdout == b""
        await workspace.clear("/logs/verifier")
        workspace.write({"/tests/test.sh": (b"cp /app/answer /logs/verifier/reward.txt", True)})
        assert (await workspace.run("/tests/test.sh")).ok
        return workspace.collect("/logs/verifier").files

    folders = ["/app", "/tests", "/logs/verifier"]
    with open_workspace({}, hidden=[], folders=folders, backend=bubblewrap) as workspace:
        assert asyncio.run(rollout(workspace)) == {"reward.txt": (b"42\n", False)}


@pytest.mark.parametrize("folders", [["app"], ["/"], ["/usr/x"], ["/a/../usr"], ["/a", "/a/b"]])
def test_folder_that_would_cover_another_is_refused(bubblewrap, folders):
    with (
        pytest.raises(BadInputError, match="folder"),
        open_workspace({}, hidden=[], folders=folders, backend=bubblewrap),
    ):
        pass
