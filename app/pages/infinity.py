"""Skill∞: a run's search tree, and turning past runs into an outer loop."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response

from app import lineage
from app.api import infinity as api
from app.dependencies import CallerDep, ScopeDep
from app.pages.screen import FieldsDep, PageDep, ScreenDep, parsed
from app.run_view import RunView
from skillratchet.archive import runs, skills
from skillratchet.archive.optimizations import NewSet
from skillratchet.archive.scope import Window
from skillratchet.errors import BadInputError
from skillratchet.search_tree import SEED
from skillratchet.skills import diff_skills

router = APIRouter()

SOURCES = Window(200)


@router.get("/runs/{id}/tree")
def tree_page(id: str, screen: ScreenDep, scope: ScopeDep, window: PageDep) -> Response:
    run, tree = RunView.of(runs.get(scope, id)), api.get_tree(id, scope)
    versions = {SEED: run.seed_version} | {name: node.version for name, node in tree.nodes.items()}
    names = {version: name for name, version in versions.items()}
    parents = {SEED: None} | {name: node.fixes or node.parent for name, node in tree.nodes.items()}
    loaded = skills.load_many(scope, names)
    followed = run.settings.infinity.meta_skill
    return screen.show(
        "tree",
        run=run,
        scale=run.scale,
        tree=tree,
        versions=versions,
        names=names,
        lineage=lineage.chains(parents, names.get(run.best_version, SEED)),
        diffs={
            name: diff_skills(loaded[versions[node.parent]], loaded[node.version])
            for name, node in tree.nodes.items()
        },
        followed=skills.get_version(scope, followed) if followed else None,
        inner=api.list_inner_runs(id, scope, window),
        window=window,
    )


@router.get("/optimization-sets")
def sources_page(screen: ScreenDep, scope: ScopeDep) -> Response:
    return screen.show("optimization_set", found=api.list_sources(scope, SOURCES))


@router.post("/optimization-sets")
def create_set(
    screen: ScreenDep, caller: CallerDep, fields: FieldsDep, scope: ScopeDep
) -> Response:
    if not (ids := [name.removeprefix("run-") for name in fields if name.startswith("run-")]):
        raise BadInputError("Tick the runs to learn from.")
    chosen = [
        {"run": id, "domain": fields.get(f"domain-{id}"), "split": fields.get(f"split-{id}")}
        for id in ids
    ]
    named = {"name": fields["name"]} if "name" in fields else {}
    outer = api.create_set(parsed(NewSet, {"runs": chosen, **named}), scope, caller)
    return screen.go(f"/runs/new?{urlencode(outer.model_dump())}")
