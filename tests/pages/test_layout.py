"""The form made from the settings, the lineage tree and the charts' axes."""

from hypothesis import given, settings
from hypothesis import strategies as st

from app.charts import Axis
from app.lineage import chains
from app.pages.new_run import FORM
from app.rendering import code_spans
from skillratchet.settings.run import RunSettings
from skillratchet.wording import SHARE, SPEEDUP

quick = settings(max_examples=50, derandomize=True, deadline=None)


def test_settings_survive_the_form():
    run = RunSettings(
        skill="s",
        dataset="d",
        target="a:b",
        max_usd=2.5,
        seed=2**62 + 1,
        harness={"choices": ["yes", "007", "是"], "json_schema": {"type": "object", "maxItems": 2}},
        grader={"name": "regex", "extract": r"(\d+): #x", "case_sensitive": True},
        ratchet={"patience": 7},
    )
    fields = FORM.fill(run.model_dump(mode="json"))
    assert "concurrency" not in fields
    assert RunSettings.model_validate(FORM.read(fields)) == run


def versions_in(lines):
    return [
        v for line in lines for node in line for v in (node.version, *versions_in(node.branches))
    ]


@quick
@given(st.lists(st.integers(0, 40), min_size=1, max_size=40))
def test_a_lineage_shows_each_version_once_whatever_its_parents(parents):
    tree = {str(child): str(parent) for child, parent in enumerate(parents)}
    assert sorted(versions_in(chains(tree, "0"))) == sorted(tree)


def test_a_long_lineage_stays_one_line_towards_the_best():
    tree = {str(n): str(n - 1) for n in range(2000)} | {"dropped": "1998"}
    [line] = chains(tree, "1999")
    assert (len(line), line[-1].version, versions_in(line[-2].branches)) == (
        2000,
        "1999",
        ["dropped"],
    )


@quick
@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=5))
def test_an_axis_takes_in_every_value(values):
    ticks = Axis.over(values).ticks
    assert 2 <= len(ticks) <= 8
    assert ticks[0] - 1e-3 <= min(values) and max(values) <= ticks[-1] + 1e-3


def test_a_speedup_is_never_written_as_a_percentage():
    assert (SHARE.score(0.5), SHARE.change(-0.0001)) == ("50.0%", "+0.0 points")
    assert (SPEEDUP.score(1.5), SPEEDUP.change(0.25)) == ("1.50×", "+0.25×")


def test_only_our_own_backticks_become_markup():
    assert code_spans("Run `a <b>` <i>") == "Run <code>a &lt;b&gt;</code> &lt;i&gt;"
