"""Both loops over HTTP, on three domains, and the pages that show them."""

from tests.infinity.world import (
    LOPSIDED,
    REVIEW_STEP,
    THOROUGH,
    append,
    is_meta_agent,
    is_outer,
    results_of,
)
from tests.support.browser import links_in, logged_in


def test_the_better_meta_skill_wins_and_then_serves_a_fourth_skill(loops, lab, world, models):
    world.revisions = [{"op": "delete", "target": REVIEW_STEP}, append(LOPSIDED), append(THOROUGH)]
    body = loops.optimization_set(train="billing", val="legal travel", test="legal")
    run = lab.finish(loops.outer(body, {"max_candidates": 3}))
    assert run["status"] == "finished", run["stop_reason"]

    tree = loops.tree(run)
    reviewless, lopsided, thorough = tree["nodes"].values()
    assert reviewless["review"]["verdict"] == "reject"
    assert "drops core duties (review)" in reviewless["review"]["reason"]
    assert lopsided["review"]["verdict"] == "approve"
    assert lopsided["evaluation"]["comparison"]["difference"] > 0
    assert [d["domain"] for d in lopsided["evaluation"]["domains"] if d["hurt"]] == ["legal"]
    assert [choice["chosen"] for choice in tree["choices"]] == ["v0", "v0", "v3"]
    assert "In legal the gain falls from 25.0 to 0.0" in tree["refusals"][1]["reason"]
    assert thorough["prediction"]["held"] and run["best_version"] == thorough["version"]

    # One held-out task shows the gain, and is too little to prove it.
    assert (run["test"]["seed"], run["test"]["best"], run["verdict"]) == (
        0.25,
        0.75,
        "inconclusive",
    )
    assert -2 <= run["test"]["interval"][0] < 0 < run["test"]["interval"][1] <= 2
    assert [(d["domain"], d["after"]) for d in tree["test_domains"]] == [("legal", 0.75)]
    outer_prompts = " ".join(call.prompt for call in models.answered if is_outer(call))
    rows = lab.get(f"/runs/{run['id']}/inner-runs")["items"]
    assert {row["split"] for row in rows if row["task"] in outer_prompts} == {"train"}

    # Its score moves no default. Its release does.
    assert loops.inner("garden")["settings"]["infinity"]["meta_skill"] == run["seed_version"]
    release = {"version": run["best_version"], "despite_concerns": True}
    lab.post(f"/skills/{body['skill']}/releases", json=release)
    models.answered.clear()
    fourth = lab.finish(loops.inner("garden"))
    assert (fourth["test"]["seed"], fourth["test"]["best"]) == (0.25, 1)
    assert any(THOROUGH in "".join(results_of(c)) for c in models.answered if is_meta_agent(c))

    assert not any("flatter" in note for note in fourth["notes"])
    assert any("flatter" in note for note in loops.inner("legal", "legal val")["notes"])

    browser, base = logged_in(lab), f"/p/{lab.project_id}"
    page, inner = browser.read(f"{base}/runs/{run['id']}/tree"), loops.inner_runs(run)
    assert all(word in page for word in ("rejected in review", "stopped by a guard", THOROUGH))
    assert {f"{base}/runs/{each['id']}" for each in inner} <= links_in(page)
    for link in [link for link in links_in(page) if "/steps/3" in link or "/trace" in link]:
        browser.read(link)
    assert "Cancel" not in browser.read(f"{base}/runs/{inner[0]['id']}")
    assert not {each["id"] for each in lab.get("/runs")["items"]} & {each["id"] for each in inner}
