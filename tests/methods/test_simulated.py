from benchmarks.simulation import simulate, simulate_in_memory


def test_the_benchmarks_shortcut_gives_what_the_engine_gives():
    engine = simulate("typical", 1, {"max_rollouts": 300})
    shortcut = simulate_in_memory("typical", 1, 300, verdict=False)
    assert (shortcut.score, shortcut.cost) == (engine.score, engine.cost)
    assert engine.score > engine.seed_score and engine.leaks == 0
