"""Held-out data stays held out, and the verdict is honest."""

import random

from tests.support import routing


def test_the_optimizer_sees_only_train_and_test_runs_only_after_the_search(lab, models):
    run = lab.finish()
    assert run["verdict"] == "improved"
    shown = {
        s for call in models.calls_to("optimizer") for s, *_ in routing.MESSAGE.findall(call.prompt)
    }
    assert shown == {"train"}
    order = [routing.split_of(call) == "test" for call in models.answered]
    assert order == sorted(order)
    assert sum(order) == 2 * 32


def test_the_target_never_sees_an_answer_or_another_column(lab, models):
    rows = [f"Question {n}?,secret{n},hint{n},val" for n in range(4)]
    dataset = lab.upload_dataset("\n".join(["input,expected,notes,split", *rows]))
    lab.finish(kind="evaluate", dataset=dataset["id"])
    assert len(models.answered) == 4
    assert not any(
        word in str(call.body) for call in models.answered for word in ("secret", "hint")
    )


def test_the_final_test_is_fresh_and_interleaved(lab, models):
    lab.finish(kind="evaluate", split="test")
    models.answered.clear()
    lab.finish(concurrency=1)
    tested = [call for call in models.answered if routing.split_of(call) == "test"]
    assert len(tested) == 2 * 32
    assert all(
        a.last == b.last and a.system != b.system
        for a, b in zip(tested[::2], tested[1::2], strict=True)
    )


def test_a_gain_that_holds_only_on_train_and_val_is_not_called_improved(lab, models):
    coin = random.Random(1)
    unlike = lambda call: routing.split_of(call) == "test"  # noqa: E731
    models.respond = lambda c: coin.choice(["amber", "birch"]) if unlike(c) else routing.respond(c)
    run = lab.finish(concurrency=1)
    assert run["best_version"] != run["seed_version"]
    assert run["verdict"] == "inconclusive"
    assert run["test"]["interval"][0] < 0 < run["test"]["interval"][1]


def test_repeats_and_copies_do_not_inflate_n(lab):
    copies = "".join(f"copy{n},Message test-0 is about refunds.,amber,test\n" for n in range(5))
    dataset = lab.upload_dataset(routing.tasks_csv(test=8) + copies)
    run = lab.finish(dataset=dataset["id"])
    assert (run["test"]["n"], run["test"]["repeats"]) == (8, 3)


def test_a_task_that_the_lineage_trained_on_never_counts_in_test(lab):
    lab.finish()
    edited = lab.upload_skill(routing.SKILL + f"\n{routing.rule('logins')}\n")
    rows = routing.tasks_csv().splitlines()
    moved = [row.replace(",train", ",test") for row in rows[1:5]]
    dataset = lab.upload_dataset("\n".join([rows[0], *moved, *rows[5:]]))
    assert dataset["summary"]["splits"]["test"] == 36
    run = lab.finish(skill=edited["id"], dataset=dataset["id"])
    assert run["test"]["n"] == 32
    assert any("4 test tasks are left out" in note for note in run["notes"])


def test_a_task_keeps_its_split_when_uploaded_again_among_other_rows(lab):
    def splits(numbers):
        rows = "".join(f"Question {n},label{n % 3}\n" for n in numbers)
        dataset = lab.upload_dataset("input,expected\n" + rows)
        return {
            t["input"]: t["split"] for t in lab.get(f"/datasets/{dataset['id']}/tasks")["items"]
        }

    before, after = splits(range(40)), splits(reversed(range(90)))
    assert before.items() <= after.items()


def test_a_label_that_only_test_has_is_never_offered_to_the_target(lab, models):
    tasks = routing.tasks_csv().replace("delta,test", "hidden,test")
    lab.finish(kind="evaluate", dataset=lab.upload_dataset(tasks)["id"])
    assert not any("hidden" in str(call.body) for call in models.answered)
