import pytest

from skillratchet.cli.submit import read_settings
from skillratchet.errors import BadInputError

TEXT = "# Réglages à l’essai\r\nseed: 010\r\ngrader: {name: exact, case_sensitive: yes}\r\n"


def read(tmp_path, data):
    (tmp_path / "run.yaml").write_bytes(data)
    return read_settings("optimize", {"config": tmp_path / "run.yaml", "target": "a:b"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_are_read_as_they_were_saved_and_meant(tmp_path, encoding):
    settings = read(tmp_path, TEXT.encode(encoding))
    assert (settings["seed"], settings["grader"]["case_sensitive"]) == (10, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_usd: 5\nmax_usd: 500", "line 2.*given twice"),
        ("max_minutes: 1:30", "max_minutes"),
        ("seed: 1\n---\nseed: 2", "name: value"),
        ("seed: " + "[" * 9000, "nest"),
        ("grader: {name: exact, extract: '(a{999}){999}'}", "50,000 parts"),
    ],
    ids=lambda value: value[:20],
)
def test_settings_that_are_ambiguous_or_endless_are_refused(tmp_path, text, cause):
    with pytest.raises(BadInputError, match=cause):
        read(tmp_path, text.encode())
