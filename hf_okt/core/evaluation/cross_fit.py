"""Fit a task's simple rules where the data lacks the rows that the model was trained on."""

from collections.abc import Callable

import numpy as np
import pandas as pd

FOLDS = 5
Rules = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]
"""From the known rows and the asked ones, to a column of predictions for each rule."""


def out_of_fold(asked: pd.DataFrame, unit: str, rules: Rules) -> pd.DataFrame:
    """`across_folds`, where a fold is a fifth of the values in the column `unit`."""
    return across_folds(asked, pd.factorize(asked[unit], sort=True)[0] % FOLDS, rules)


def across_folds(asked: pd.DataFrame, folds: np.ndarray | pd.Series, rules: Rules) -> pd.DataFrame:
    """What the rules make of each fold's rows, knowing those of the others."""
    return pd.concat(rules(asked[folds != fold], asked[folds == fold]) for fold in set(folds)).loc[asked.index]
