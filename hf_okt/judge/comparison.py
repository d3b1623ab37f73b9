"""Decide whether a program's answer is the expected one."""

import ast
import math
import re
from typing import Any

import regex

from hf_okt.judge.harness import Harness

_PATTERN_SECONDS = 5
_LITERAL_PIECE = re.compile(
    r"""(?P<text>"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')"""
    r"|(?P<constructor>\bnew\s++[\w.]++(?:\s*+\[\s*+\])++\s*+)"
    r"|(?<![\w.])(?P<number>\d[\d.]*+(?:[eE][-+]?\d+)?)[lLfFdD]\b"
    r"|(?P<word>\b(?:true|false|null|NULL)\b|[{}])"
)
_IN_PYTHON = {"true": "True", "false": "False", "null": "None", "NULL": "None", "{": "[", "}": "]"}


def matches(answer: str, expected: str, harness: Harness) -> bool:
    if harness.compare == "exact":
        return answer == expected
    if harness.compare == "tokens":
        return _same(_tokens(answer), _tokens(expected), harness.tolerance)
    if harness.compare == "value":
        return _same_value(answer.strip(), expected.strip(), harness.tolerance)
    if harness.pattern:
        try:
            # Where nothing is to be found, a program that prints nothing must not pass.
            if wanted := findings(expected, harness.pattern):
                return findings(answer, harness.pattern) == wanted
        except TimeoutError:
            return False
    return _lines(answer) == _lines(expected)


def findings(text: str, pattern: str) -> list[Any]:
    return regex.findall(pattern, text, timeout=_PATTERN_SECONDS)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")]


def _tokens(text: str) -> list[int | float | str]:
    return [_number(token) for token in text.split()]


def _number(token: str) -> int | float | str:
    for kind in (int, float):
        try:
            number = kind(token)
        except ValueError:
            continue
        return token if isinstance(number, float) and not math.isfinite(number) else number
    return token


def _same_value(answer: str, expected: str, tolerance: float) -> bool:
    if answer == expected:
        return True
    value = _literal(answer, braces_are_lists=False)
    # `{1, 2}` is a set beside a set, and else may also be an array of C or Java.
    readings = [False] if isinstance(value, set | dict) else [True, False]
    return any(_same(value, _literal(expected, braces_are_lists), tolerance) for braces_are_lists in readings)


def _literal(text: str, braces_are_lists: bool) -> Any:
    """The value of a literal of Python, Java or C. Other text stands for itself: a string without its quotes."""

    def in_python(piece: re.Match[str]) -> str:
        if piece["word"] in ("{", "}") and not braces_are_lists:
            return piece[0]
        return piece["text"] or piece["number"] or _IN_PYTHON.get(piece["word"], "")

    try:
        return ast.literal_eval(_LITERAL_PIECE.sub(in_python, text))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def _same(answer: Any, expected: Any, tolerance: float) -> bool:
    if {type(answer), type(expected)} in ({float}, {int, float}):
        try:
            return math.isclose(answer, expected, rel_tol=tolerance, abs_tol=tolerance)
        except OverflowError:
            return False
    if isinstance(answer, list | tuple) and type(answer) is type(expected):
        pairs = zip(answer, expected, strict=False)
        return len(answer) == len(expected) and all(_same(*pair, tolerance) for pair in pairs)
    if isinstance(answer, dict) and isinstance(expected, dict):
        return answer.keys() == expected.keys() and all(_same(answer[key], expected[key], tolerance) for key in answer)
    return answer == expected
