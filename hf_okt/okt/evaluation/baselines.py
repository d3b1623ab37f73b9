"""The simple predictors that every model is set beside. They are fitted on training rows alone."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from hf_okt.core.data.splits import shuffled
from hf_okt.core.evaluation.cross_fit import FOLDS, across_folds
from hf_okt.courses.features import FIRST_FEATURES
from hf_okt.courses.outcome_model import target_table
from hf_okt.courses.queries import Query

# Results are measured from these baselines, so they never take in a new feature.
_INPUTS = {
    "pass_rate": [],
    "logistic": ["rate", "mean_score"],
    "gradient_boosting": ["rate", "previous", *FIRST_FEATURES],
}


class OutcomeBaseline:
    """An `OutcomeModel`. Without labelled `training` lines, each student is predicted from the others asked about."""

    def __init__(self, name: str, training: pd.DataFrame, kinds: Collection[int]) -> None:
        self.name, self._training, self._kinds = name, training, list(kinds)
        self.has_training = bool(training["label"].notna().any())

    def probabilities(self, queries: Sequence[Query]) -> list[np.ndarray]:
        table = _lines(queries)
        asked = table[table["kind"].isin(self._kinds)]
        if self.has_training:
            predicted = self._fit_and_predict(self._training, asked)
        else:
            predicted = across_folds(asked, _student_folds(asked), self._fit_and_predict)
        ends = np.cumsum([len(query.targets) for query in queries])
        return np.split(predicted["probability"].reindex(table.index).to_numpy(), ends[:-1])

    def _fit_and_predict(self, training: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
        parts = []
        for kind, asked in held_out.groupby("kind"):
            known = training[(training["kind"] == kind) & training["label"].notna()]
            asked = asked.assign(rate=_rates(known, asked))
            probability = asked["rate"]
            if _INPUTS[self.name] and known["label"].nunique() > 1:
                # A line's own label must not be in its rate, or the model would learn to trust the rate too much.
                folds = _student_folds(known)
                rates = pd.concat(_rates(known[folds != fold], part) for fold, part in known.groupby(folds))
                probability = _predicted(self._learner(len(known)), _INPUTS[self.name], known.assign(rate=rates), asked)
            parts.append(asked.assign(probability=probability))
        return pd.concat(parts)

    def _learner(self, lines: int) -> Any:
        if self.name == "logistic":
            return LogisticRegression()
        return HistGradientBoostingClassifier(
            learning_rate=0.05, max_depth=3, min_samples_leaf=max(20, lines // 100), early_stopping=False
        )


def outcome_baselines(training: Sequence[Query], kinds: Collection[int]) -> dict[str, OutcomeBaseline]:
    """They predict the targets of these kinds."""
    lines = _lines(training)
    return {name: OutcomeBaseline(name, lines, kinds) for name in _INPUTS}


def _lines(queries: Sequence[Query]) -> pd.DataFrame:
    table = target_table(queries)
    features = pd.DataFrame([query.features for query in queries], columns=FIRST_FEATURES)
    return table.assign(previous=(2 * table["previous"] - 1).fillna(0)).join(features, on="query")


def _student_folds(table: pd.DataFrame) -> pd.Series:
    return table["student"].map({name: n % FOLDS for n, name in enumerate(shuffled(table["student"], "baselines"))})


def _rates(known: pd.DataFrame, asked: pd.DataFrame) -> pd.Series:
    overall = known["label"].mean() if len(known) else 0.5
    return asked["key"].map(known.groupby("key")["label"].mean()).astype(float).fillna(overall)


def _predicted(model: Any, features: list[str], known: pd.DataFrame, asked: pd.DataFrame) -> np.ndarray:
    # A score of 0.7 is a pass of weight 0.7 and a failure of weight 0.3.
    weights = np.concatenate([1 - known["label"], known["label"]])
    inputs, labels = np.tile(known[features].to_numpy(float), (2, 1)), np.repeat([0, 1], len(known))
    model.fit(inputs[weights > 0], labels[weights > 0], sample_weight=weights[weights > 0])
    return model.predict_proba(asked[features].to_numpy(float))[:, 1]


def code_baselines(training: Sequence[Query], asked: Sequence[Query]) -> dict[str, list[str]]:
    """Programs that take no model. Where a baseline has none for a query, it predicts an empty one."""
    written = defaultdict(list)
    for query in training:
        if query.code and query.code.strip():
            written[query.problem.id].append(query.code)
    typical = {problem: most_typical(written[problem]) for problem in {query.problem.id for query in asked}}
    programs = {
        "copied_program": [(query.context and query.context.code) or "" for query in asked],
        "typical_program": [typical[query.problem.id] for query in asked],
        "starter_code": [query.problem.starter or "" for query in asked],
    }
    return {name: codes for name, codes in programs.items() if any(codes)}


def most_typical(programs: Sequence[str]) -> str:
    """The program most like all the others, by the n-grams that CodeBLEU counts."""
    if not programs:
        return ""
    vectorizer = TfidfVectorizer(token_pattern=r"\S+", lowercase=False, ngram_range=(1, 4), use_idf=False, binary=True)
    vectors = vectorizer.fit_transform(programs)
    return programs[int(np.argmax(vectors @ np.asarray(vectors.mean(0)).ravel()))]
