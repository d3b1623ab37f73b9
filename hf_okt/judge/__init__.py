"""Compile programs and run them against a course's tests, in a sandbox."""

from hf_okt.judge.judging import Judge
from hf_okt.judge.sandbox import sandbox_problem
from hf_okt.judge.verdicts import Judgement, Verdict

__all__ = ["Judge", "Judgement", "Verdict", "sandbox_problem"]
