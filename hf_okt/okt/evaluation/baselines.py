"""The simple predictors that every model is set beside. They are fitted on training rows alone."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from hf_okt.core.data.splits import shuffled
from hf_okt.core.evaluation.cross_fit import FOLDS, across_folds
from hf_okt.courses.features import ATTEMPT_FEATURES, RUNNING_FEATURES, centred
from hf_okt.courses.history import Histories
from hf_okt.courses.targets import targets_of

_HISTORY = [f"history_{position}" for position in range(RUNNING_FEATURES + ATTEMPT_FEATURES)]
_MEAN_SCORE = _HISTORY[0]


def target_table(histories: Histories, submissions: Sequence[str]) -> pd.DataFrame:
    """One line for each target of each submission, with its label and the features of the history."""
    records = []
    for name in submissions:
        submission, history = histories.submissions[name], histories[name]
        previous, features = history.previous_attempt(submission.problem), history.features(submission.problem)
        records += [
            (name, submission.student, target.kind, target.key, target.label, centred(target.previous), *features)
            for target in targets_of(submission, histories.problems[submission.problem], previous, histories.label_type)
        ]
    columns = ["submission", "student", "kind", "key", "label", "previous", *_HISTORY]
    return pd.DataFrame(records, columns=columns).astype({"label": float})


def outcome_baselines(training: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """For each line of `held_out`, the probability given by `pass_rate`, `logistic` and `gradient_boosting`.

    Without training lines, each student is predicted from the other held-out students.
    """
    if training["label"].isna().all():
        return across_folds(held_out, _student_folds(held_out), _fit_and_predict)
    return _fit_and_predict(training, held_out)


def _fit_and_predict(training: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    parts = []
    for kind, asked in held_out.groupby("kind"):
        known = training[(training["kind"] == kind) & training["label"].notna()]
        asked = asked.assign(rate=_rates(known, asked))
        predictions = dict.fromkeys(("pass_rate", "logistic", "gradient_boosting"), asked["rate"])
        if known["label"].nunique() > 1:
            # A line's own label must not be in its rate, or the models would learn to trust the rate too much.
            folds = _student_folds(known)
            known = known.assign(rate=pd.concat(_rates(known[folds != f], part) for f, part in known.groupby(folds)))
            boosting = HistGradientBoostingClassifier(
                learning_rate=0.05, max_depth=3, min_samples_leaf=max(20, len(known) // 100), early_stopping=False
            )
            predictions["logistic"] = _predicted(LogisticRegression(), ["rate", _MEAN_SCORE], known, asked)
            predictions["gradient_boosting"] = _predicted(boosting, ["rate", "previous", *_HISTORY], known, asked)
        parts.append(pd.DataFrame(predictions, index=asked.index))
    return pd.concat(parts).loc[held_out.index]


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


def code_baselines(histories: Histories, training: Sequence[str], asked: Sequence[str]) -> dict[str, list[str]]:
    """Programs that take no model. Where a baseline has none for a row, it predicts an empty one."""
    written = defaultdict(list)
    for submission in map(histories.submissions.__getitem__, training):
        if submission.code and submission.code.strip():
            written[submission.problem].append(submission.code)
    problems = [histories.submissions[name].problem for name in asked]
    typical = {problem: most_typical(written[problem]) for problem in set(problems)}
    contexts = [histories[name].context(problem) for name, problem in zip(asked, problems, strict=True)]
    programs = {
        "copied_program": [(context and context.code) or "" for context in contexts],
        "typical_program": [typical[problem] for problem in problems],
        "starter_code": [histories.problems[problem].starter or "" for problem in problems],
    }
    return {name: codes for name, codes in programs.items() if any(codes)}


def most_typical(programs: Sequence[str]) -> str:
    """The program most like all the others, by the n-grams that CodeBLEU counts."""
    if not programs:
        return ""
    vectorizer = TfidfVectorizer(token_pattern=r"\S+", lowercase=False, ngram_range=(1, 4), use_idf=False, binary=True)
    vectors = vectorizer.fit_transform(programs)
    return programs[int(np.argmax(vectors @ np.asarray(vectors.mean(0)).ravel()))]
