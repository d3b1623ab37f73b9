"""The simple rules that a model has to beat."""

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from hf_okt.core.evaluation.cross_fit import out_of_fold


def baselines(training: pd.DataFrame, asked: pd.DataFrame, early: pd.Series) -> pd.DataFrame:
    """A column of labels for each rule. Both tables have `text` and `label`.

    Without training rows, each fifth of the asked texts is predicted from those of the others that are `early`.
    """
    if len(training):
        return _fitted(training, asked)
    return out_of_fold(asked, "text", lambda others, own: _fitted(others[early[others.index]], own))


def _fitted(training: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    commonest = min(training["label"].mode(), default="")
    labels = pd.DataFrame({"tfidf_svm": commonest, "majority": commonest}, asked.index)
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    if training["label"].nunique() > 1 and any(map(words.build_analyzer(), training["text"])):
        model = make_pipeline(words, LinearSVC(random_state=0)).fit(training["text"], training["label"])
        labels["tfidf_svm"] = model.predict(asked["text"])
    return labels
