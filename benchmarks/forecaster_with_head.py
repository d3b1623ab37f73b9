"""What a network's head adds to the forecaster: both alone and combined, on the test split of the network's training.

The network is a stored granular DKT with `--head_inputs state features`, which is the default model's outcome stage.
The weights are fitted on its validation students, as `hf-okt train` fits them.
"""

import numpy as np
from contest import parser_for, show
from sklearn.metrics import roc_auc_score

from hf_okt.classroom.forecaster import Forecaster
from hf_okt.courses.outcome_model import target_table
from hf_okt.courses.targets import Kind
from hf_okt.okt.forecasting.ensemble import combined, fit_head_weights
from hf_okt.tasks import task_named


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--data", required=True)
    arguments, task = parser.parse_args(), task_named("okt")
    setting = task.load(*task.parse_for_model("evaluate", [arguments.model, "--data", arguments.data], []))
    head = setting.predictor
    forecaster = Forecaster.fit(setting.histories.only(lambda each: setting.splits[each.submission] == "train"))
    weights = fit_head_weights(head, forecaster, setting.queries_in("validation"))
    queries = [query for query in setting.queries_in("test") if query.history.length]
    table = target_table(queries)
    table["head"], table["forecaster"] = (np.concatenate(each.probabilities(queries)) for each in (head, forecaster))
    table["combined"] = combined(table["head"], table["forecaster"], np.array(weights)[table["kind"]])
    figures = {}
    for kind, rows in table[table["kind"] <= Kind.FULL_MARKS].dropna(subset="label").groupby("kind"):
        aucs = {name: roc_auc_score(rows["label"], rows[name]) for name in ("head", "forecaster", "combined")}
        figures["test_auc" if kind == Kind.TEST else "pass_auc"] = aucs | {"head_weight": weights[kind]}
    show(figures, arguments.json)


if __name__ == "__main__":
    main()
