"""Gather what the model, its swapped variants and the baselines predict: one result per submission and system."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hf_okt.core.arguments import at_least, option
from hf_okt.core.data.splits import shuffled
from hf_okt.courses.privacy.comments import own_mask
from hf_okt.courses.targets import Kind
from hf_okt.okt.collator import Row
from hf_okt.okt.evaluation import baselines
from hf_okt.okt.evaluation.swap import SWAPS, find_donors, swapped_rows
from hf_okt.okt.generation.generator import GenerationArguments
from hf_okt.okt.inference.course_under_model import CourseUnderModel

Result = dict[str, Any]
_PROMPTS = 500


@dataclass
class Effort:
    """How much work goes through the language model. Each cap takes a seeded sample, and 0 takes none."""

    max_programs: int = option(200, "How many programs are scored by loss, and generated.")
    max_swaps: int = option(64, "How many of those are also scored with another student's history.")
    max_outcomes: int | None = option(
        None, f"How many submissions get outcomes. Default: all, or {_PROMPTS} where that takes the language model."
    )

    def __post_init__(self) -> None:
        at_least(self, 0, "max_programs", "max_swaps", "max_outcomes")


class Results:
    def __init__(self, setting: CourseUnderModel, held_out: Sequence[str], seed: int) -> None:
        self.setting, self.histories, self.seed = setting, setting.histories, seed
        self.held_out = shuffled(held_out, seed)
        self.training = [name for name, split in self.histories.splits.items() if split == "train"]
        if not setting.holds_training:
            self.training = []
        self.donors = find_donors(self.histories, held_out, seed)
        self.notes: list[str] = []
        self._results: dict[tuple[str, str], Result] = defaultdict(dict)

    def table(self) -> list[Result]:
        first_attempts: dict[tuple[str, str], str] = {}
        for name, submission in sorted(self.histories.submissions.items(), key=lambda item: item[1].time):
            first_attempts.setdefault((submission.student, submission.problem), name)
        table = []
        for (system, name), result in sorted(self._results.items()):
            submission = self.histories.submissions[name]
            about: Result = {
                "system": system,
                "submission": name,
                "student": submission.student,
                "problem": submission.problem,
            }
            about |= {
                "has_history": self.histories[name].length > 0,
                "first_attempt": first_attempts[submission.student, submission.problem] == name,
            }
            table.append(about | result)
        return table

    def add_outcomes(self, asked: Sequence[str], effort: Effort) -> None:
        model, predictor = self.setting.model, self.setting.predictor
        cap = effort.max_outcomes
        if cap is None and (model.head_reads_prompt or model.config.outcomes == "text"):
            cap = _PROMPTS
        if cap is not None and cap < len(asked):
            self.notes.append(f"Outcomes are scored on {cap:,} of {len(asked):,} submissions (--max_outcomes).")
        asked = asked[:cap]
        own = predictor.outcomes([{"submission": name} for name in asked], "Outcomes")
        if own["label"].isna().all():
            self.notes.append("No outcomes were scored: the model predicts none, or these rows record none.")
            return
        self._record_outcomes("model", own)
        swapped = swapped_rows("swapped_history", asked, self.donors)
        self._record_outcomes("swapped_history", predictor.outcomes(swapped, "Outcomes, swapped"))

        training = baselines.target_table(self.histories, self.training)
        targets = baselines.target_table(self.histories, asked)
        targets = targets[targets["kind"].isin(own["kind"].unique())]
        if training["label"].isna().all():
            self.notes.append(
                "The data lacks the training rows, so baselines learn from the other held-out students. That lowers "
                "their AUC in a small class, where a student who passes leaves a lower pass rate among the others."
            )
        for name, probabilities in baselines.outcome_baselines(training, targets).items():
            self._record_outcomes(str(name), targets.assign(probability=probabilities))

    def add_code(self, asked: Sequence[str], effort: Effort, generation: GenerationArguments) -> None:
        written = [name for name in asked if self.histories.submissions[name].code is not None]
        with_history = [name for name in written if self.histories[name].length]
        chosen = (with_history or written)[: effort.max_programs]
        first = [name for name in written if not self.histories[name].length] if with_history else []
        if not chosen:
            return
        rows = [{"submission": name} for name in chosen]
        config, model = self.setting.model.config, self.setting.model
        cut = self.setting.collator.truncations(rows)
        if cut["statement"] or cut["code"]:
            self.notes.append(f"--max_length cut {cut['statement']} statements and {cut['code']} programs.")

        self._record_losses("model", rows + [{"submission": name} for name in first[: effort.max_programs // 10]])
        self._record_generated("model", rows, generation)
        with model.untrained():
            self._record_losses("untrained_backbone", rows)
            self._record_generated("untrained_backbone", rows, generation)
        for swap in SWAPS if config.use_state and config.context_tokens else ["swapped_history"]:
            swapped = swapped_rows(swap, chosen, self.donors)[: effort.max_swaps]
            self._record_losses(swap, swapped)
            if swap == "swapped_history":
                self._record_generated(swap, swapped, generation)
        for system, programs in baselines.code_baselines(self.histories, self.training, chosen).items():
            self._record_programs(system, chosen, programs)

    def programs(self) -> list[tuple[str, str, Result]]:
        """Each result that holds a program, after its system and its submission."""
        return [(system, name, result) for (system, name), result in self._results.items() if "code" in result]

    def _record_outcomes(self, system: str, targets: pd.DataFrame) -> None:
        fields = {Kind.FULL_MARKS: "pass", Kind.SOME_MARKS: "some_marks", Kind.SCORE: "score"}
        for target in targets.itertuples():
            result, label = self._results[system, target.submission], None if np.isnan(target.label) else target.label
            if target.kind == Kind.TEST:
                result.setdefault("test_labels", []).append(label)
                result.setdefault("test_predictions", []).append(target.probability)
            else:
                result |= {
                    f"{fields[target.kind]}_label": label,
                    f"{fields[target.kind]}_prediction": target.probability,
                }

    def _record_losses(self, system: str, rows: Sequence[Row]) -> None:
        for row, losses in zip(rows, self.setting.predictor.token_losses(rows, f"Loss, {system}"), strict=True):
            own = losses[self._own_tokens(row["submission"], len(losses))]
            self._results[system, row["submission"]] |= {
                "loss": float(losses.sum()),
                "tokens": len(losses),
                "own_lines_loss": float(own.sum()),
                "own_lines_tokens": len(own),
            }

    def _own_tokens(self, name: str, length: int) -> np.ndarray:
        submission = self.histories.submissions[name]
        problem, code = self.histories.problems[submission.problem], submission.code or ""
        own = own_mask(code, problem.language, problem.starter)
        tokens = [own[start:end].all() for start, end in self.setting.collator.tokens.spans(code)]
        return np.array([*tokens, False][:length], bool)

    def _record_generated(self, system: str, rows: Sequence[Row], generation: GenerationArguments) -> None:
        programs = self.setting.predictor.programs(rows, generation, description=f"Programs, {system}")
        greedy = [program for (program,) in programs]
        self._record_programs(system, [row["submission"] for row in rows], greedy)
        if cut := sum(len(ids) >= generation.max_new_tokens for ids in self.setting.collator.tokens.many(greedy)):
            self.notes.append(f"{system}: {cut} of {len(rows)} programs are as long as --max_new_tokens allows.")

    def _record_programs(self, system: str, names: Sequence[str], programs: Sequence[str]) -> None:
        for name, program in zip(names, programs, strict=True):
            self._results[system, name]["code"] = program
