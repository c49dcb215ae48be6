"""What the manual names exists: pages, commands, flags, settings and routes."""

import re
import shlex
from functools import cache
from importlib.util import find_spec
from itertools import pairwise

import pytest
import yaml
from typer.main import get_command

from app.dependencies import API
from app.main import create_app
from skillratchet.archive import Archive
from skillratchet.cli.main import app
from skillratchet.config import Config
from skillratchet.settings.run import RunSettings
from tests.support import docs
from tests.support.docs import PAGES, ROOT

COMMANDS = get_command(app)
SOURCES = [path for name in ("skillratchet", "worker") for path in (ROOT / name).rglob("*.py")]
tokens = cache(docs.tokens)


def anchors(page):
    titles = [text.content for tag, text in pairwise(tokens(page)) if tag.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]
    for target in filter(lambda target: target and "://" not in target, targets):
        path, _, anchor = target.partition("#")
        yield ((ROOT / page).parent / path).resolve() if path else ROOT / page, anchor


def command_lines(page):
    """Each with whether it is whole, as in a block of code, or may only be mentioned."""
    lines = "".join(docs.blocks(page, "", "sh", "yaml")).replace("\\\n", "").splitlines()
    for whole, texts in ((True, lines), (False, docs.spans(page))):
        for text in texts:
            start = r"(?:^|[ (])(?:skillratchet|compose run .* migrate) ([a-z][^#|>)]*)"
            for found in re.findall(start, text):
                yield re.sub(r"[\[\]]|\.\.\.", "", found), whole


def check_command(line, whole):
    command, words = COMMANDS, shlex.split(line)
    while hasattr(command, "commands") and words:
        assert words[0] in command.commands, line
        command = command.commands[words.pop(0)]
    flags = {flag for parameter in command.params for flag in parameter.opts}
    assert {word for word in words if word.startswith("--")} <= flags, line
    if whole:
        given, extra, _ = command.make_parser(command.context_class(command)).parse_args(words)
        assert not extra and all(given.get(p.name) for p in command.params if p.required), line


@pytest.mark.parametrize("page", PAGES)
def test_its_links_commands_and_settings_are_real(page):
    for path, anchor in links(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors(path), f"{path}#{anchor}"
    for line, whole in command_lines(page):
        check_command(line, whole)
    for block in map(yaml.safe_load, docs.blocks(page, "yaml")):
        if isinstance(block, dict):  # a list is a dataset
            RunSettings.model_validate({"skill": "s", "dataset": "d", "target": "c:m"} | block)
    text = (ROOT / page).read_text()
    assert all(map(find_spec, re.findall(r"python -m ((?:benchmarks|tests|worker)[\w.]*\w)", text)))
    assert not re.search(r"install \W?skillratchet", text), "it is installed by its path"


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {path for path, _ in links(page) if path.suffix == ".md"} - set(reached)
    assert set(ROOT.glob("docs/*.md")) - set(reached) == set()


def test_the_manual_has_every_command_and_variable_and_no_other():
    listed = {word for span in docs.spans("docs/cli.md") for word in span.split()[:2]}
    assert set(COMMANDS.commands) - listed == set()

    def variables(paths):
        return {name for p in paths for name in re.findall(r"SKILLRATCHET_[A-Z_]+", p.read_text())}

    real = variables(SOURCES) | {f"SKILLRATCHET_{name.upper()}" for name in Config.model_fields}
    assert variables(ROOT / page for page in PAGES) == real


def test_the_api_page_has_every_route_and_no_other(tmp_path):
    def shape(path):
        return re.sub(r"\{\w+\}", "{}", path.removeprefix(API).partition("?")[0])

    described = create_app(Archive(Config(home=tmp_path))).openapi()["paths"]
    real = {(method.upper(), shape(path)) for path in described for method in described[path]}
    covered, methods = set(), []
    for span in docs.spans("docs/api.md"):
        if found := re.fullmatch(r"((?:[A-Z]+,? )*)(…?/(?!api)\S+)", span):
            methods = re.findall(r"\w+", found[1]) or methods
            pattern = re.escape(shape(found[2])).replace("…", ".+").replace(r"\{\}", "[^/]+")
            for method in methods:
                fits = {
                    (m, path) for m, path in real if m == method and re.fullmatch(pattern, path)
                }
                generic = {(method, re.sub(r"\.\w+$", ".{}", shape(found[2])))} & real
                assert fits or generic, f"{method} {found[2]}"
                covered |= fits | generic
    assert real - covered == set()
