"""Boosted trees and a logistic model, whose logits are averaged. Once fitted, they are plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from hf_okt.classroom.attempts import SITUATIONS

DEPTH = 5
_SHALLOW, _FEWEST_FOR_DEPTH = 3, 5_000
"""With fewer distinct examples, trees are shallow."""
_TREES = 100
_FARTHEST = 4
"""The logistic model reads no feature as more standard deviations from its mean than this."""
_AT_ONCE = 4_096
_INTERCEPT = 20
"""The input that stands for each situation's intercept. It is large, so that the penalty hardly touches those."""


class Examples(NamedTuple):
    inputs: np.ndarray
    situations: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None
    likeness: float
    """How many of them say little more than one does, as the tests of one submission do. It scales each penalty."""


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in a row. A leaf is its own child."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    """(nodes, 3): where a value goes that is at most the threshold, above it, or missing."""
    value: np.ndarray
    """The mean of the leaves below a node, over the training rows."""

    @classmethod
    def fit(cls, examples: Examples, signs: np.ndarray, seed: int) -> Self:
        model = HistGradientBoostingClassifier(
            learning_rate=0.06,
            max_iter=_TREES,
            max_depth=DEPTH if len(examples.labels) / examples.likeness >= _FEWEST_FOR_DEPTH else _SHALLOW,
            min_samples_leaf=round(max(15 * examples.likeness, len(examples.labels) / 100)),
            l2_regularization=5 * examples.likeness,
            max_features=0.25,
            max_bins=32,
            monotonic_cst=signs,
            early_stopping=False,
            random_state=seed,
        )
        return cls.of(model.fit(examples.inputs, examples.labels, sample_weight=examples.weights))

    @classmethod
    def of(cls, model: HistGradientBoostingClassifier) -> Self:
        """scikit-learn stores a model only as a pickle, and has no public way to its trees."""
        trees = [tree.nodes for (tree,) in model._predictors]
        sizes = [len(tree) for tree in trees]
        nodes, roots = np.concatenate(trees), np.cumsum([0, *sizes[:-1]])
        is_leaf, own = nodes["is_leaf"].astype(bool), np.arange(len(nodes))
        left, right = (np.where(is_leaf, own, nodes[side] + np.repeat(roots, sizes)) for side in ("left", "right"))
        value, count = nodes["value"].copy(), nodes["count"].astype(float)
        for _ in range(DEPTH):
            value = (value[left] * count[left] + value[right] * count[right]) / (count[left] + count[right])
        value += model._baseline_prediction.item() / len(trees)
        children = np.column_stack([left, right, np.where(nodes["missing_go_to_left"], left, right)])
        return cls(roots, nodes["feature_idx"].astype(int), nodes["num_threshold"].copy(), children, value)

    def explain(self, inputs: np.ndarray) -> np.ndarray:
        """As `Learner.explain`. A feature is credited with each change of the mean where a row's path splits on it."""
        rows, width = np.arange(len(inputs))[:, None], inputs.shape[1] + 1
        nodes, parts = np.tile(self.roots, (len(inputs), 1)), np.zeros((len(inputs), width))
        for _ in range(DEPTH):
            features = self.feature[nodes]
            values = inputs[rows, features]
            below = self.children[nodes, np.where(np.isnan(values), 2, values > self.threshold[nodes])]
            changes = self.value[below] - self.value[nodes]
            parts += np.bincount((rows * width + features).ravel(), changes.ravel(), parts.size).reshape(parts.shape)
            nodes = below
        parts[:, -1] = self.value[self.roots].sum()
        return parts


@dataclass(frozen=True)
class Logistic:
    """Each situation has its own weights, which are shrunk toward shared ones. A missing feature is at its mean."""

    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    """(situations, features and an intercept)"""

    @classmethod
    def fit(cls, examples: Examples, trust: np.ndarray) -> Self:
        inputs, situations, labels, weights, likeness = examples
        mean, scale = np.nanmean(inputs, 0, float), np.nanstd(inputs, 0, float)
        spread = np.append(trust, _INTERCEPT)
        shared = (np.column_stack([_standardised(inputs, mean, scale), np.ones(len(inputs))]) * spread).astype("f")
        design = np.hstack([shared, *(shared * (situations == each)[:, None] for each in SITUATIONS)])
        model = LogisticRegression(C=0.003 / likeness, solver="newton-cholesky", tol=1e-3, fit_intercept=False)
        common, *own = model.fit(design, labels, weights).coef_.reshape(1 + len(SITUATIONS), -1)
        return cls(mean, scale, (common + np.array(own)) * spread)

    def explain(self, inputs: np.ndarray, situations: np.ndarray) -> np.ndarray:
        standardised = np.column_stack([_standardised(inputs, self.mean, self.scale), np.ones(len(inputs))])
        return standardised * self.weights[situations]


def _standardised(inputs: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.nan_to_num((inputs - mean) / scale).clip(-_FARTHEST, _FARTHEST)


@dataclass(frozen=True)
class Learner:
    columns: np.ndarray
    """The inputs that varied in training, which are all that it reads."""
    trees: Trees
    logistic: Logistic

    @classmethod
    def fit(cls, examples: Examples, signs: Sequence[int], trust: Sequence[float], seed: int) -> Self:
        """Labels are from 0 to 1. A feature's sign, 1 or -1, is the only way in which it may move the trees."""
        inputs, situations, labels, _, likeness = examples
        columns = np.flatnonzero(np.fmax.reduce(inputs) - np.fmin.reduce(inputs) > 1e-5)
        if labels.max() == 0 or labels.min() == 1 or not len(columns):
            return cls.constant((labels.sum() + 1) / (len(labels) + 2))
        # A score of 0.7 is a pass of weight 0.7 and a failure of weight 0.3.
        shares = np.column_stack([1 - labels, labels])
        rows, passed = np.nonzero(shares)
        weights = shares[rows, passed] if len(rows) > len(labels) else None
        examples = Examples(inputs[np.ix_(rows, columns)], situations[rows], passed, weights, likeness)
        trees = Trees.fit(examples, np.array(signs)[columns], seed)
        return cls(columns, trees, Logistic.fit(examples, np.array(trust)[columns]))

    @classmethod
    def constant(cls, probability: float) -> Self:
        first, value = np.zeros(1, int), np.array([logit(probability)])
        trees = Trees(first, first, np.zeros(1), np.zeros((1, 3), int), value)
        return cls(first, trees, Logistic(np.zeros(1), np.ones(1), np.tile([0, *value], (len(SITUATIONS), 1))))

    def explain(self, inputs: np.ndarray, situations: np.ndarray) -> np.ndarray:
        """(rows, features + 1): what each feature adds to a row's logit, and last what is left. They sum to it."""
        parts = np.zeros((len(inputs), inputs.shape[1] + 1))
        for start in range(0, len(inputs), _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            read = inputs[rows, self.columns]
            parts[rows, [*self.columns, -1]] = self.trees.explain(read) + self.logistic.explain(read, situations[rows])
        return parts / 2
