"""Give a course the judge's outcomes, and set them beside the recorded ones."""

import dataclasses
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hf_okt.core.errors import UserError
from hf_okt.courses.course import Course, share_passed
from hf_okt.courses.formats.tables import course_to_frame
from hf_okt.judge.judging import Judge
from hf_okt.judge.verdicts import Judgement, Verdict

SCORE_TOLERANCE = 0.00501
"""Logs often round a score to two decimals."""


@dataclass(frozen=True)
class JudgedCourse:
    course: Course
    judgements: dict[str, Judgement]
    """By submission id. A submission without code, or whose problem has an obstacle, has none."""
    obstacles: dict[str, str]
    """By problem id."""
    references: dict[str, Judgement]
    """Of the reference solutions, by problem id. One that fails points to a faulty test, harness or compiler."""


def judge_course(course: Course, judge: Judge) -> JudgedCourse:
    table = course.submissions
    checked = {problem: judge.obstacle(course.problems[problem]) for problem in sorted(set(table["problem"]))}
    obstacles = {problem: obstacle for problem, obstacle in checked.items() if obstacle}
    rows = table[table["code"].notna() & ~table["problem"].isin(list(obstacles))]
    if rows.empty:
        causes = (f"In problem {problem!r}, {obstacle}." for problem, obstacle in obstacles.items())
        raise UserError(f"{course.source}: nothing can be judged. {next(causes, 'No row has code; check --columns.')}")
    programs = {row.submission: (course.problems[row.problem], row.code) for row in rows.itertuples()}
    solutions = {problem.id: (problem, problem.reference) for problem, _ in programs.values() if problem.reference}
    results = iter(judge.run([*programs.values(), *solutions.values()]))
    judgements = {submission: next(results) for submission in programs}
    return JudgedCourse(course, judgements, obstacles, {problem: next(results) for problem in solutions})


def suspect_problems(judged: JudgedCourse) -> list[str]:
    """Problems where the log gave marks and the judge gives none: more likely a faulty harness than a faulty class."""
    rows = [row for row in judged.course.submissions.itertuples() if row.submission in judged.judgements]
    passing = {row.problem for row in rows if any(judged.judgements[row.submission].outcomes)}
    return sorted({row.problem for row in rows if row.score > 0} - passing)


def score_matches(judged: JudgedCourse) -> dict[str, bool]:
    """For each judged submission that has a logged score, whether the judge's is the same."""
    same = {}
    for row in judged.course.submissions.itertuples():
        if row.submission in judged.judgements and not math.isnan(row.score):
            outcomes: list[int | None] = list(judged.judgements[row.submission].outcomes)
            scores = [share_passed(outcomes)]
            if row.tests:  # A log's score may count only the tests that it ran.
                pairs = zip(outcomes, row.tests, strict=True)
                scores.append(share_passed([ours for ours, logged in pairs if logged is not None]))
            same[row.submission] = any(abs(score - row.score) <= SCORE_TOLERANCE for score in scores)
    return same


def labelled_table(judged: JudgedCourse, drop_mismatched: bool) -> pd.DataFrame:
    """The course as one table, with the judge's `tests`, `score` and `verdicts`. Other rows stay as they were."""
    dropped = {submission for submission, same in score_matches(judged).items() if drop_mismatched and not same}
    rows, notes = [], {}
    for row in judged.course.submissions.to_dict("records"):
        if judgement := judged.judgements.get(row["submission"]):
            notes[row["submission"]] = {
                "verdicts": [verdict.value for verdict in judgement.verdicts],
                "compiler_message": judgement.message or None,
                "logged_tests": row["tests"],
                "logged_score": None if math.isnan(row["score"]) else row["score"],
            }
            row |= {"tests": judgement.outcomes, "score": share_passed(list(judgement.outcomes))}
        if row["submission"] not in dropped:
            rows.append(row)
    if not rows:
        raise UserError(
            f"{judged.course.source}: every judged score differs from the logged one, so --drop_mismatched leaves "
            "nothing. Run without it, and compare `verdicts` with `logged_score`."
        )
    table = course_to_frame(dataclasses.replace(judged.course, submissions=pd.DataFrame(rows, dtype=object)))
    for column in ("verdicts", "compiler_message", "logged_tests", "logged_score"):
        cells = [notes.get(submission, {}).get(column) for submission in table["submission"]]
        table[column] = pd.Series(cells, dtype=object)
    return table


def summary(judged: JudgedCourse, drop_mismatched: bool) -> dict[str, Any]:
    verdicts = Counter(verdict for judgement in judged.judgements.values() for verdict in judgement.verdicts)
    not_judged: Counter[str] = Counter()
    disagreements: Counter[str] = Counter()
    recorded = 0
    for row in judged.course.submissions.itertuples():
        if row.submission not in judged.judgements:
            not_judged[judged.obstacles.get(row.problem, "the code is missing")] += 1
        elif row.tests:
            for verdict, logged in zip(judged.judgements[row.submission].verdicts, row.tests, strict=True):
                recorded += logged is not None
                if logged is not None and logged != (verdict is Verdict.PASSED):
                    disagreements[f"logged as {'passed' if logged else 'failed'}, judged {verdict}"] += 1
    scores = Counter(score_matches(judged).values())
    return {
        "submissions": len(judged.course.submissions),
        "judged": len(judged.judgements),
        "compiled": sum(judgement.compiled for judgement in judged.judgements.values()),
        "test_outcomes": verdicts.total(),
        "test_passes": verdicts[Verdict.PASSED],
        "verdicts": {verdict.value: verdicts[verdict] for verdict in Verdict},
        "recorded_outcomes": recorded,
        "agreement": 1 - disagreements.total() / recorded if recorded else None,
        "disagreements": dict(disagreements.most_common()),
        "score_agreement": scores[True] / scores.total() if scores else None,
        "mismatched": scores[False],
        "dropped": scores[False] if drop_mismatched else 0,
        "references": len(judged.references),
        "references_passed": sum(all(judgement.outcomes) for judgement in judged.references.values()),
        "not_judged": dict(not_judged),
        "skipped": dict(judged.course.skipped),
    }
