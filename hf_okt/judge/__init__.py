"""Compile programs and run them against a course's tests, in a sandbox."""

from hf_okt.judge.judging import Judge
from hf_okt.judge.sandbox import sandbox_problem
from hf_okt.judge.verdicts import Evidence, Judgement, Verdict
from hf_okt.judge.whole_course.audit import Finding, audit_tests
from hf_okt.judge.whole_course.labelling import JudgedCourse, judge_course, with_judged_outcomes

__all__ = [
    "Evidence",
    "Finding",
    "Judge",
    "JudgedCourse",
    "Judgement",
    "Verdict",
    "audit_tests",
    "judge_course",
    "sandbox_problem",
    "with_judged_outcomes",
]
