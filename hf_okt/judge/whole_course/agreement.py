"""Set the judge's outcomes beside the recorded ones."""

import math
from collections import Counter
from typing import Any

from hf_okt.courses.course import Course, share_passed
from hf_okt.judge.verdicts import Verdict
from hf_okt.judge.whole_course.labelling import JudgedCourse

SCORE_TOLERANCE = 0.00501
"""Logs often round a score to two decimals."""
_TELLING_ROWS = 20


def right_or_wrong_problems(course: Course) -> set[str]:
    """The problems whose logged scores say only whether every test passed.

    Where other problems give partial credit, a few scores of 0 and 1 may be chance.
    """
    scored = course.submissions.dropna(subset="score")
    whole = scored["score"].isin([0, 1]).groupby(scored["problem"]).agg(["all", "size"])
    if whole["all"].all():
        return set(whole.index)
    return set(whole.index[whole["all"] & (whole["size"] >= _TELLING_ROWS)])


def score_matches(judged: JudgedCourse) -> dict[str, bool]:
    """For each judged submission that has a logged score, whether the judge's is the same."""
    same, right_or_wrong = {}, right_or_wrong_problems(judged.course)
    for row in judged.course.submissions.itertuples():
        if row.submission in judged.judgements and not math.isnan(row.score):
            outcomes = judged.judgements[row.submission].outcomes
            scores = [share_passed(outcomes)]
            if row.tests:  # A log's score may count only the tests that it ran.
                pairs = list(zip(outcomes, row.tests, strict=True))
                ran = [logged if ours is None else ours for ours, logged in pairs if logged is not None]
                scores.append(share_passed(ran))
            # A score that equals the share of the row's logged outcomes is compared as a share.
            if row.problem in right_or_wrong and row.score != share_passed(row.tests):
                scores = [float(score == 1) for score in scores if not math.isnan(score)]
            same[row.submission] = any(abs(score - row.score) <= SCORE_TOLERANCE for score in scores)
    return same


def summary(judged: JudgedCourse, drop_mismatched: bool) -> dict[str, Any]:
    verdicts = Counter(verdict for judgement in judged.judgements.values() for verdict in judgement.verdicts)
    del verdicts[Verdict.LEFT_OUT]
    not_judged: Counter[str] = Counter()
    disagreements: Counter[str] = Counter()
    recorded = 0
    for row in judged.course.submissions.itertuples():
        if row.submission not in judged.judgements:
            not_judged[judged.obstacles.get(row.problem, "the code is missing")] += 1
        elif row.tests:
            for verdict, logged in zip(judged.judgements[row.submission].verdicts, row.tests, strict=True):
                if logged is None or verdict is Verdict.LEFT_OUT:
                    continue
                recorded += 1
                if logged != (verdict is Verdict.PASSED):
                    disagreements[f"logged as {'passed' if logged else 'failed'}, judged {verdict}"] += 1
    scores = Counter(score_matches(judged).values())
    counts = {
        "submissions": len(judged.course.submissions),
        "judged": len(judged.judgements),
        "compiled": sum(judgement.compiled for judgement in judged.judgements.values()),
        "test_outcomes": verdicts.total(),
        "test_passes": verdicts[Verdict.PASSED],
        "verdicts": {verdict.value: verdicts[verdict] for verdict in Verdict if verdict is not Verdict.LEFT_OUT},
        "recorded_outcomes": recorded,
        "agreement": 1 - disagreements.total() / recorded if recorded else None,
        "disagreements": dict(disagreements.most_common()),
        "score_agreement": scores[True] / scores.total() if scores else None,
        "mismatched": scores[False],
        "dropped": scores[False] if drop_mismatched else 0,
        "references": len(judged.references),
        "references_passed": sum(judgement.passed for judgement in judged.references.values()),
        "not_judged": dict(not_judged),
        "skipped": dict(judged.course.skipped),
    }
    if samples := [judgement for each in judged.samples.values() for _, judgement in each]:
        counts |= {
            "samples": len(samples),
            "samples_compiled": sum(judgement.compiled for judgement in samples),
            "samples_passed": sum(judgement.passed for judgement in samples),
        }
    return counts
