"""The simple rules that a model has to beat."""

import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from hf_okt.core.evaluation.cross_fit import out_of_fold
from hf_okt.grading.reading import TEXTS


def baselines(training: pd.DataFrame, asked: pd.DataFrame, fold_by: str | None = None) -> pd.DataFrame:
    """A column of scores for each rule.

    With `fold_by`, a column, each fifth of its values is scored from the other asked rows too.
    """
    if not fold_by:
        return _fitted(training, asked)
    if asked[fold_by].nunique() == 1:
        return asked[[]]
    return out_of_fold(asked, fold_by, lambda more, own: _fitted(pd.concat([training, more]), own))


def _fitted(training: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    scores = training["score_avg"]
    texts = pd.concat([training[column] for column in TEXTS]).drop_duplicates()
    # Single letters and signs count too: they may be all that an answer has.
    terms = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", sublinear_tf=True).fit(texts)
    ridge = Ridge().fit(_features(training, terms), scores)
    by_question = scores.groupby(training["question"]).mean()
    return asked[[]].assign(
        mean=scores.mean(),
        question_mean=asked["question"].map(by_question).fillna(scores.mean()),
        tfidf_ridge=ridge.predict(_features(asked, terms)).clip(scores.min(), scores.max()),
    )


def _features(rows: pd.DataFrame, terms: TfidfVectorizer) -> csr_array:
    """The answer's cosine to the reference, its terms, and the question's."""
    question, reference, answer = (csr_array(terms.transform(rows[column])) for column in TEXTS)
    return hstack([csr_array((answer * reference).sum(1)[:, None]), answer, question], "csr")
