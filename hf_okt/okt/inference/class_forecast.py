"""A class as it stands at one moment, facing the problems to come."""

import json
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from hf_okt.core.arguments import option
from hf_okt.core.data.splits import SPLITS
from hf_okt.core.errors import UserError, listing
from hf_okt.courses.as_of import cutoff_of, time_text
from hf_okt.courses.history import Histories
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.data.catalogue import Catalogue
from hf_okt.okt.data.rows import to_rows
from hf_okt.okt.data.splitting import kept_rows
from hf_okt.okt.folder import collator_for
from hf_okt.okt.inference.course_under_model import CourseUnderModel
from hf_okt.okt.inference.network import Predictor
from hf_okt.okt.inference.next_submissions import followed_by

logger = logging.getLogger(__name__)

MAX_FORECASTS = 200_000
_REACHED = 0.25
"""The share of a class that must have tried a problem. Next week's is usually open, and a few have begun it."""


@dataclass
class OutlookArguments:
    problem: list[str] | None = option(None, "The coming problems: ids, patterns such as 'lab04/*', or files.")
    as_of: str | None = option(None, "Use only what was submitted until this date, time or number.")
    term: list[str] | None = option(None, "Use only the submissions of these terms.")


class Outlook:
    """Each student's work until the cutoff, followed by one submission-to-be for each coming problem.

    First tries that really followed the cutoff stand beside those: they carry labels, and reach no prediction.
    The tables are of submissions, with their `split`. `--attempts first` thins the histories, and not `known`.
    """

    def __init__(self, setting: CourseUnderModel, data: DataArguments, arguments: OutlookArguments) -> None:
        self.setting, self.arguments = setting, arguments
        course, config, trained = setting.course, setting.model.config, setting.trained
        self.cutoff = cutoff_of(arguments.as_of, course)
        rows = course.submissions
        in_training = rows[trained.unit].map(trained.splits).astype(object).fillna("test")
        rows = rows.assign(split=rows["submission"].map(setting.histories.splits).astype(object).fillna(in_training))
        kept = rows.loc[kept_rows(course, replace(data, attempts="all"))[0].index]
        table = _of_terms(kept, arguments.term, course.source)
        training = _thinned(kept[kept["split"] == "train"], data)
        self.training = training[training["time"] <= self.cutoff]
        """What the baselines may learn from. A split by student also takes in what they did after the training."""
        self.known = table[table["time"] <= self.cutoff]
        if self.known.empty:
            first = time_text(table["time"].min(), course.has_clock)
            raise UserError(f"--as_of {arguments.as_of} is before the first submission, at {first}. Give a later one.")
        self.students: list[str] = sorted(set(self.known["student"]))
        self.splits = {name: min(splits, key=SPLITS.index) for name, splits in rows.groupby("student")["split"]}
        """By student. One with submissions in several splits is in the one that the model learned most from."""

        self.catalogue = Catalogue(course, config, setting.test_cases)
        named = self.catalogue.find(arguments.problem or (), data)
        self.coming = named or self._unreached(table, data.problems)
        if (size := len(self.students) * len({*self.coming, *self.known["problem"]})) > MAX_FORECASTS:
            raise UserError(
                f"Students times problems make {size:,}, and the limit is {MAX_FORECASTS:,}. "
                "Keep fewer with --term, --problem or --problems."
            )
        later = table[(table["time"] > self.cutoff) & table["student"].isin(self.students)]
        self.later = later[later["problem"].isin(self.coming)]
        """What the students submitted to the coming problems after the cutoff."""
        both = _thinned(pd.concat([self.known, self.later]), data)
        self.tries = first_tries(both)
        """Each student's first submission to each problem, with those that tie with it."""

        pairs = [(self.next_submission(s, p), s, p) for s in self.students for p in self.coming]
        ahead = pd.DataFrame(pairs, columns=["submission", "student", "problem"], dtype=object)
        ahead = pd.concat([ahead, self.tries[self.tries["time"] > self.cutoff]], ignore_index=True)
        past = both[both["time"] <= self.cutoff]
        self.histories = self.histories_of(followed_by(past, ahead, rows, setting.histories.max_history))
        self.predictor = Predictor(setting.model, collator_for(config, setting.collator.tokenizer, self.histories))
        self.unseen = config.unseen(self.histories)
        self.warnings, self.notes = self._warnings(training), self._notes(table)
        for message in (*self.warnings, *self.notes):
            logger.warning(message)

    @staticmethod
    def next_submission(student: str, problem: str) -> str:
        return json.dumps(["next", student, problem])

    def histories_of(self, table: pd.DataFrame) -> Histories:
        label_type, max_history = self.setting.histories.label_type, self.setting.histories.max_history
        return Histories({"test": to_rows(table, self.catalogue.described, label_type, max_history)}, label_type)

    def _unreached(self, table: pd.DataFrame, only: Sequence[str] | None) -> list[str]:
        """The problems that the class has not reached, in the order in which they were begun, else by id."""
        course, config = self.setting.course, self.setting.model.config
        same_course = course.problems.keys() & config.problems.keys()
        unreached = set(self.catalogue.described if same_course else course.problems) - reached(self.known)
        unreached = unreached if only is None else unreached & set(only)
        starts = table.groupby("problem")["time"].min()
        return sorted(unreached, key=lambda name: (starts.get(name, math.inf), name))

    def _warnings(self, training: pd.DataFrame) -> list[str]:
        """What puts the forecasts as a whole in doubt."""
        warnings = []
        if early := training["student"][training["time"] > self.cutoff].nunique():
            warnings.append(
                f"The data has work from after --as_of by {early:,} of the students in training. If the model learned "
                "from that work, it knows more than a real forecast could."
            )
        if not self.arguments.term and len(terms := sorted(set(self.known["term"].dropna()))) > 1:
            warnings.append(f"The students are from several terms: {listing(terms)}. Keep one with --term.")
        asked = [self.next_submission(student, problem) for student in self.students for problem in self.coming]
        if blind := sum(not self.histories[name].length for name in asked):
            warnings.append(
                f"{blind:,} of the {len(asked):,} forecasts know nothing of their student, since the data does not "
                "say in which order problems were done. A `time` column would."
            )
        return warnings

    def _notes(self, table: pd.DataFrame) -> list[str]:
        notes = []
        if absent := sorted(set(table["student"]) - set(self.students)):
            notes.append(f"Students with no submission until --as_of are left out: {listing(absent)}.")
        if recalled := self.catalogue.recalled:
            notes.append(f"The data does not describe {listing(recalled)} in full, so the model's version is used.")
        if self.unseen:
            notes.append(
                f"New or edited since training: {listing(self.unseen)}. The model guesses their difficulty from the "
                "text, so rely on its order of the students more than on its percentages or its order of the tests."
            )
        unread = [name for name in self.coming if name not in {*self.catalogue.whole, *self.setting.test_cases}]
        if unread and self.setting.model.config.outcomes == "text":
            notes.append(f"This model reads tests, and those of {listing(unread)} did not come with it.")
        return notes


def first_tries(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["time"] == table.groupby(["student", "problem"])["time"].transform("min")]


def reached(table: pd.DataFrame) -> set[str]:
    tried = table.groupby("problem")["student"].nunique()
    return set(tried.index[tried >= _REACHED * table["student"].nunique()])


def _thinned(table: pd.DataFrame, data: DataArguments) -> pd.DataFrame:
    return table.drop_duplicates(["student", "problem"]) if data.attempts == "first" else table


def _of_terms(table: pd.DataFrame, terms: Sequence[str] | None, source: str) -> pd.DataFrame:
    if terms is None:
        return table
    present = sorted(set(table["term"].dropna()))
    if unknown := [term for term in terms if term not in present]:
        remedy = f"It has {listing(present, 10)}" if present else "Add a `term` column, or leave the flag out"
        raise UserError(f"--term: {source} has no term {listing(unknown)}. {remedy}.")
    return table[table["term"].isin(terms)]
