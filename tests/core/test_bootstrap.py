import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from hf_okt.core.evaluation import bootstrap
from hf_okt.core.evaluation.bootstrap import Figure, paired


@pytest.mark.parametrize("seed", range(5))
def test_weighted_figures_agree_with_scikit_learn(seed):
    generator = np.random.default_rng(seed)
    labels, weights = generator.integers(2, size=200) * 1.0, generator.integers(4, size=200) * 1.0
    chances = generator.random(200).round(1)  # With ties.
    expected = {
        bootstrap.auc: metrics.roc_auc_score(labels, chances, sample_weight=weights),
        bootstrap.f1: metrics.f1_score(labels, chances >= 0.5, sample_weight=weights),
        bootstrap.accuracy: metrics.accuracy_score(labels, chances >= 0.5, sample_weight=weights),
        bootstrap.brier: metrics.brier_score_loss(labels, chances, sample_weight=weights),
        bootstrap.rmse: metrics.root_mean_squared_error(labels, chances, sample_weight=weights),
    }
    assert {formula: formula(labels, chances)(weights) for formula in expected} == pytest.approx(expected)


def test_calibration_error_is_the_mean_gap_over_bins():
    labels, chances = np.array([1, 0, 0, 0, 1.0]), np.array([0.25, 0.25, 0.25, 0.25, 0.5])
    assert bootstrap.calibration_error(labels, chances)(np.ones(5)) == pytest.approx(0.8 * 0 + 0.2 * 0.5)


def mean_of(values, students):
    return Figure(bootstrap.ratio, pd.DataFrame({"student": students, "a": values, "b": 1}))


def test_an_interval_is_as_wide_as_its_students_say_however_many_rows_each_has():
    values = np.random.default_rng(0).normal(size=100)
    low, high = mean_of(values, range(100)).interval()
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.1)
    assert mean_of(values.repeat(20), np.arange(100).repeat(20)).interval() == pytest.approx([low, high])


def test_a_difference_is_paired_and_taken_on_shared_rows():
    values = np.random.default_rng(0).normal(size=50)
    difference = paired(mean_of(values + 0.01, range(50)), mean_of(values[:30], range(30)))
    assert difference["rows"] == 30
    assert [difference["value"], *difference["interval"]] == pytest.approx([0.01] * 3)


def test_what_is_undefined_is_none():
    one_class = Figure(bootstrap.auc, pd.DataFrame({"student": ["a", "b"], "a": [1, 1], "b": [0.2, 0.9]}))
    assert (one_class.value(), one_class.interval()) == (None, None)
    assert mean_of([1, 2], ["a", "a"]).interval() is None
