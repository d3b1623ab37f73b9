"""`hf-okt evaluate`: a model beside its baselines, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hf_okt.core.distributed.processes import is_main_process
from hf_okt.core.errors import UserError
from hf_okt.core.evaluation import summary as scoring
from hf_okt.core.models.loading import Built, LoadingArguments, parse_for_model
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.baselines import baselines
from hf_okt.kt.inference import Predictor, table_of
from hf_okt.kt.loading import load
from hf_okt.kt.scoring import figures
from hf_okt.kt.windows import WindowArguments


@dataclass
class EvaluationArguments(scoring.BaseEvaluationArguments, WindowArguments):
    pass


def main(argv: Sequence[str]) -> None:
    evaluate(*parse_for_model("evaluate", argv, DataArguments, LoadingArguments, EvaluationArguments))


def evaluate(model: str, data: DataArguments, loading: LoadingArguments, arguments: EvaluationArguments) -> None:
    output = arguments.output_for(model, *data.paths())
    summary, results = scored(*load(model, data, loading), data, arguments)
    if is_main_process():
        scoring.publish(output, summary, results)


def scored(
    predictor: Predictor, built: Built, data: DataArguments, arguments: EvaluationArguments
) -> tuple[dict[str, Any], list[dict[Any, Any]]]:
    """The summary, and what each system made of each answer that has a history."""
    table = predictor.answers(built.rows_in(arguments.split).to_list(), arguments)
    training = table_of(built.splits.get("train", ()))
    lacks_training = arguments.split != "train" and 2 * training["student"].nunique() <= predictor.model.config.students
    chances = table[["probability"]].set_axis(["model"], axis=1).join(baselines(training, table, lacks_training))
    asked = table[table["seen"] > 0]
    if asked.empty:
        raise UserError(f"In the {arguments.split} split of {built.name}, no answer comes after another. Add data.")
    results = [
        result
        for system in chances
        for result in asked[["student", "position", "correct"]]
        .assign(system=system, probability=chances.loc[asked.index, system])
        .to_dict("records")
    ]
    notes = [*built.notes, f"{len(table) - len(asked):,} answers that nothing comes before are not scored."]
    known = set(predictor.model.config.skills)
    if unknown := sum(not known.issuperset(skills) for skills in asked["skills"]):
        notes.append(f"{unknown:,} answers are on skills that training had not met, and count as on a typical one.")
    if lacks_training:
        notes.append("The data lacks most training students, so the baselines also learn from other held-out ones.")
    if table["questions"].isna().all() and (table["seen"] == table["position"] - 1).all():
        notes.append("Questions have no ids. If the log repeats a question for each of its skills, these figures leak.")
    return scoring.evaluation(results, figures, predictor.model, built.name, arguments, notes, data.row_level), results
