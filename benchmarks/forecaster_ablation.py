"""What each group of the forecaster's features adds: pooled AUC over folds of students, as the groups join in turn.

It scores full marks on submissions that have a history, and staying stuck.
"""

from collections import defaultdict
from itertools import accumulate

import pandas as pd
from contest import note, parser_for, show
from sklearn.metrics import roc_auc_score

from hf_okt.classroom.features import GROUPS
from hf_okt.classroom.forecaster import fit_learner, inputs_of, labelled_lines
from hf_okt.classroom.peers import STUCK, Peers
from hf_okt.classroom.stuck import setbacks
from hf_okt.courses.reading import read_course
from hf_okt.courses.targets import Kind
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.data.preparation import PreparedCourse
from hf_okt.tasks import task_named

METRICS = {Kind.FULL_MARKS: "pass_auc", STUCK: "stuck_auc"}


def ablate(data: DataArguments) -> dict[str, dict[str, float]]:
    prepared = PreparedCourse(read_course(data), data)
    histories, folds = prepared.histories(), task_named("okt").folds(data)
    scored = defaultdict(list)
    for fold in sorted(set(folds.values())):
        note(f"Fold {fold}")
        training = histories.only(lambda each, fold=fold: folds[each.student] != fold)
        peers = Peers(training)
        known = labelled_lines(list(training.recorded.values()), peers.setbacks, peers)
        queries = [each for each in histories.recorded.values() if folds[each.student] == fold and each.history.length]
        held_out = labelled_lines(queries, [s for s in setbacks(histories) if folds[s.query.student] == fold], peers)
        for group, features in zip(GROUPS, accumulate(GROUPS.values()), strict=True):
            for kind in METRICS.keys() & known.keys() & held_out.keys():
                parts = fit_learner(known[kind], features, seed=42).explain(*inputs_of(held_out[kind], features))
                scored[group, METRICS[kind]].append(held_out[kind][["label"]].assign(logit=parts.sum(1)))
    figures: dict[str, dict[str, float]] = defaultdict(dict)
    for (group, metric), parts in scored.items():
        pooled = pd.concat(parts)
        figures[group][metric] = roc_auc_score(pooled["label"], pooled["logit"])
    return figures


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--split_file", help="A table of students with their `fold`.")
    arguments = parser.parse_args()
    show(ablate(DataArguments(data=arguments.data, split_file=arguments.split_file)), arguments.json)


if __name__ == "__main__":
    main()
