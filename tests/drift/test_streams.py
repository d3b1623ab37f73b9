import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from transformers import Trainer

import hf_okt
from hf_okt.cli import main
from hf_okt.drift.metrics import figures, matrix
from hf_okt.drift.modeling import DriftConfig
from hf_okt.drift.replay import Reservoir
from hf_okt.drift.stream import stages


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def summary(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_the_reservoir_is_bounded_and_gives_each_row_the_same_chance():
    kept = Counter()
    for seed in range(2000):
        buffer = Reservoir(3, seed)
        buffer.add(range(4), "early")
        buffer.add(range(4, 12), "late")
        assert len({row for row, _ in buffer.entries}) == len(buffer.entries) == 3
        assert all(metadata == {"period": "early" if row < 4 else "late"} for row, metadata in buffer.entries)
        kept.update(row for row, _ in buffer.entries)
    assert [kept[row] / 2000 for row in range(12)] == pytest.approx([0.25] * 12, abs=0.04)


@pytest.mark.parametrize("method", ["pooled", "sequential", "replay"])
def test_a_stage_has_its_period_what_its_method_keeps_and_nothing_later(news, method):
    splits = hf_okt.load_dataset("drift", news)
    config, sizes = DriftConfig(method=method, buffer_size=10).learn(splits), Counter(splits["train"]["period"])
    for period, stage in zip(config.periods, stages(splits, config, 0), strict=True):
        own, earlier = Counter(stage["train"]["period"]), sum(n for name, n in sizes.items() if name < period)
        assert max(own) == max(stage["validation"]["period"]) == period
        assert own.pop(period) == sizes[period]
        assert own.total() == {"pooled": earlier, "sequential": 0, "replay": min(earlier, 10)}[method]
        assert set(stage["train"]["id"]) <= set(splits["train"]["id"])


def test_on_simulated_drift_replay_forgets_less_than_fine_tuning(streams):
    sequential, replay = summary(streams("sequential")), summary(streams("replay"))
    for run in (sequential, replay):  # Else there would be nothing to forget.
        assert np.diagonal(run["matrix"]["accuracy"]["model"]).mean() > 0.8
    assert sequential["model"]["forgetting"] > replay["model"]["forgetting"] + 0.2


@pytest.mark.parametrize("method", ["pooled", "replay"])
def test_no_later_row_reaches_training_or_the_choice_of_a_checkpoint(training, news, tmp_path, method):
    """Other texts and labels from 2020 on change neither the model trained until 2019, nor its validation scores."""
    table = pd.read_csv(news)
    later = table["time"] >= "2020"
    table.loc[later, "label"] = table.loc[later, "label"].to_numpy()[::-1]
    table.loc[later, "text"] += " open"
    table[:-9].to_csv(tmp_path / "other.csv", index=False)
    flags = f"--method {method} --buffer_size 9 --early_stopping_patience 1"
    main(training(tmp_path / "fixed", f"{flags} --train_until 2019"))
    main(training(tmp_path / "other", f"{flags} --train_until 2019", tmp_path / "other.csv"))
    main(training(tmp_path / "stream", f"{flags} --train_until 2020 --stream true", tmp_path / "other.csv"))
    assert weights(tmp_path / "fixed") == weights(tmp_path / "other") == weights(tmp_path / "stream" / "period-2")
    assert weights(tmp_path / "fixed") != weights(tmp_path / "stream")
    states = [next((tmp_path / run).glob("checkpoint-*/trainer_state.json")) for run in ("fixed", "other")]
    first, second = (json.loads(path.read_text())["best_metric"] for path in states)
    assert first == second > 0


def test_a_stream_that_is_interrupted_again_and_again_ends_as_an_unbroken_one(training, tmp_path, monkeypatch, refused):
    flags = "--method replay --buffer_size 9 --train_until 2020"
    main(training(tmp_path / "unbroken", flags))
    broken, step = training(tmp_path / "broken", flags), Trainer.training_step
    resumed = [*broken, "--resume_from_checkpoint", "latest"]
    for place in [(2, 0), (2, 3), (3, 3)]:

        def interrupted(trainer, *arguments, place=place, **named):
            if (len(trainer.model.config.periods), trainer.state.global_step) == place:
                raise KeyboardInterrupt
            return step(trainer, *arguments, **named)

        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
            patch.setattr(Trainer, "training_step", interrupted)
            main(resumed)
        assert "--buffer_size 9, not 8" in refused(*resumed, "--buffer_size", 8)
    assert "unfinished stream" in refused(*broken)
    main(resumed)
    assert weights(tmp_path / "broken") == weights(tmp_path / "unbroken")
    assert not list((tmp_path / "broken").glob("period-*/checkpoint-*"))


def test_the_figures_are_those_of_the_matrix():
    """Five periods of 4 rows, but d has 8. `right` is how many each of three stages got right."""
    right = {"a": [4, 3, 1], "b": [2, 4, 3], "c": [1, 2, 4], "d": [0, 2, 4], "e": [2, 2, 1]}
    results = [
        {"id": f"{period}{n}", "period": period, "label": "x", "stage": min(stage, 3), "system": "model"}
        | {"predictions": ["x" if n < count else "y" for count in counts]}
        for stage, (period, counts) in enumerate(right.items())
        for n in range(8 if period == "d" else 4)
    ]
    found = figures(results)
    assert {metric: figure.value() for metric, figure in found.items()} == pytest.approx(
        {
            "accuracy": (0.5 + 0.25) / 2,
            "worst_accuracy": 0.25,
            "in_period_accuracy": 8 / 12,
            "stream_accuracy": (1.25 / 4 + 1.25 / 3 + 0.75 / 2) / 3,
            "stream_worst_accuracy": (0 + 0.25 + 0.25) / 3,
            "forgetting": (0.75 + 0.25) / 2,
        }
    )
    assert all(figure.interval()[0] <= figure.value() <= figure.interval()[1] for figure in found.values())
    assert matrix(results, "abc", list(right))["accuracy"]["model"][1] == [0.75, 1, 0.5, 0.25, 0.5]
