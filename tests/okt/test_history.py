"""The rule above all others: nothing from the present or the future reaches a prediction."""

import pandas as pd
import pytest
import torch

import hf_okt
from hf_okt.okt.data.rows import histories_of

ASKED = "s/4"


def submission(name, time, problem, code, tests, student="s"):
    return {
        "submission": f"{student}/{name}",
        "student": student,
        "time": time,
        "problem": problem,
        "code": code,
        "tests": tests,
    }


ROWS = [
    submission(0, 1, "p", "a = 1", [0, 0]),
    submission(1, 2, "p", "b = 2", [1, 0]),
    submission(2, 2, "p", "c = 3", [0, 1]),
    submission(3, 3, "q", "d = 4", [1, 1]),
    submission(4, 4, "p", "e = 5", [1, 0]),
    submission(5, 4, "p", "f = 6", [0, 0]),
    submission(6, 5, "q", "g = 7", [0, 1]),
    submission(0, 1, "p", "h = 8", [1, 1], student="t"),
]


def load(rows, **settings):
    return hf_okt.load_dataset("okt", pd.DataFrame(rows), split_fractions=[1, 0, 0], **settings)


def edited(position, rows=ROWS):
    return [
        row | {"code": "changed\n" * 200, "tests": [1 - t for t in row["tests"][:1] * 2]} if n == position else row
        for n, row in enumerate(rows)
    ]


@pytest.fixture
def predict(make_model, tokenizer):
    """All that a model, and the baselines' features, hold about `ASKED`. Its later rows share the batch."""
    model, _ = make_model(course=load(ROWS), head_inputs=["state", "features", "prompt"])

    def run(rows, **settings):
        collator = model.config.collator(tokenizer, load(rows, **settings))
        batch = collator.for_generation([{"submission": name} for name in (ASKED, rows[-2]["submission"])])
        features = list(collator.histories.recorded[ASKED].features.values())
        prompt = model.embed_prompts(**batch)[0, batch["attention_mask"][0] == 1]
        return torch.cat([prompt.flatten(), model(**batch).outcome_logits[0], torch.tensor(features).flatten()]).float()

    return run


def same(first, second):
    return first.shape == second.shape and torch.allclose(first, second, atol=1e-5)


@pytest.mark.parametrize("position", [4, 5, 6, 7], ids=["itself", "its tie", "a later one", "another student"])
def test_changing_the_present_or_the_future_changes_no_prediction(predict, position):
    assert same(predict(ROWS), predict(edited(position)))


@pytest.mark.parametrize("position", [0, 1, 2, 3])
def test_changing_the_past_changes_the_prediction(predict, position):
    assert not same(predict(ROWS), predict(edited(position)))


def test_a_tie_does_not_know_its_size_or_its_order(predict):
    assert same(predict(ROWS), predict([row for row in ROWS if row["submission"] != "s/5"]))
    assert same(predict(ROWS), predict([submission("00", 4, "p", "first of all", [1, 1]), *ROWS]))
    renumbered = [ROWS[0], ROWS[1] | {"submission": "s/2"}, ROWS[2] | {"submission": "s/1"}, *ROWS[3:]]
    assert same(predict(ROWS), predict(renumbered))


def test_nothing_beyond_the_cap_on_history_is_seen(predict):
    assert same(predict(ROWS, max_history=2), predict(edited(0), max_history=2))
    assert not same(predict(ROWS, max_history=2), predict(edited(1), max_history=2))


@pytest.mark.parametrize("position", [4, 5, 6], ids=["itself", "its tie", "a later one"])
@pytest.mark.parametrize("delay", [0.5, 1000])
def test_when_the_present_or_the_future_comes_changes_no_prediction(predict, position, delay):
    moved = [position, *(range(5, 7) if position == 4 else ())]  # The asked one must not overtake another.
    assert same(
        predict(ROWS), predict([row | {"time": row["time"] + delay * (n in moved)} for n, row in enumerate(ROWS)])
    )


@pytest.mark.parametrize(
    ("cap", "lengths"), [(200, [0, 1, 1, 2, 3, 3, 4]), (2, [0, 1, 1, 2, 2, 2, 2]), (1, [0, 1, 1, 1, 1, 1, 1])]
)
def test_the_cap_keeps_the_latest_steps(cap, lengths):
    recorded = histories_of(load(ROWS, max_history=cap)).recorded
    assert [recorded[f"s/{n}"].history.length for n in range(7)] == lengths


def test_no_prediction_falls_off_a_cliff_at_the_cap(tokenizer):
    rows = [submission(n, n, "p", f"x = {n}", [n % 2, 1]) for n in range(450)]
    collator = hf_okt.DataCollatorForGranularDKT(tokenizer, load(rows))
    for n in range(200, 450):
        query = collator.histories.recorded[f"s/{n}"]
        assert (query.history.length, query.context.code) == (200, f"x = {n - 1}")
    read = collator([{"submission": [f"s/{n}" for n in range(200, 450)]}])["history"]
    assert (read["length"].min(), read["length"].max(), len(read["outcomes"])) == (181, 200, 14)


def test_history_stays_within_its_order_scope():
    recorded = histories_of(load([row | {"order_scope": row["problem"]} for row in ROWS])).recorded
    assert recorded["s/3"].history.length == 0
    assert recorded["s/6"].context.submission == "s/3"
