"""Find each problem's concepts in its passing programs."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd

from hf_okt.classroom.tokens import IN_STRING, NAME, Tokens, tokens_of
from hf_okt.courses.course import Problem
from hf_okt.courses.problems import key_of

MOST_PROGRAMS = 40
LEAST_SHARE = 0.5
_TEXT = "<text>"
_DEFINING = frozenset({"def", "defun", "define", "sub"})
_DEFINING_BEFORE_BRACKETS = frozenset({"fn", "fun", "func", "function"})
"""Without brackets after the name, these begin a function that has none."""
_CONTROL = frozenset({"if", "for", "while", "switch", "catch"})
_MAX_PARAMETER_TOKENS = 60


def problem_concepts(submissions: pd.DataFrame, problems: Mapping[str, Problem]) -> dict[str, tuple[str, ...]]:
    """For every problem: the concepts that it was given, else those that at least half of its passing programs use.

    Each student counts with their latest passing program, and the reference solution as one more.
    """
    passing = submissions[(submissions["score"] == 1) & submissions["code"].notna()]
    latest = passing.sort_values(["time", "submission"]).drop_duplicates(["problem", "student"], keep="last")
    programs = {name: dict(zip(rows["student"], rows["code"], strict=True)) for name, rows in latest.groupby("problem")}
    return {name: problem.concepts or _usual(problem, programs.get(name, {})) for name, problem in problems.items()}


def _usual(problem: Problem, by_student: Mapping[str, str]) -> tuple[str, ...]:
    chosen = [by_student[student] for student in sorted(by_student, key=key_of)[:MOST_PROGRAMS]]
    programs = [code for code in (*chosen, problem.reference) if code]
    counts = Counter(concept for code in programs for concept in concepts_in(code, problem.language))
    return tuple(concept for concept in sorted(counts) if counts[concept] >= LEAST_SHARE * len(programs))


def concepts_in(code: str, language: str | None) -> set[str]:
    """Comments and the contents of strings do not count."""
    tokens = tokens_of(code, language)
    pairs = zip(tokens.texts, tokens.shapes, strict=True)
    # Variables keep their names only behind a dot, as in `List.map`, or in front of one.
    words = [
        _TEXT if shape.startswith(IN_STRING) else text if "." in tokens.texts[max(0, place - 1) : place + 2] else shape
        for place, (text, shape) in enumerate(pairs)
    ]
    outline = f" {' '.join(words)} "
    found = {concept for concept, sign in _SIGNS.items() if sign(outline)}
    if _is_recursive(tokens, code):
        found.add("recursion")
    return found


def _has(pattern: str, outline: str) -> bool:
    return re.search(f" (?:{pattern}) ", outline, re.IGNORECASE) is not None


def _sign(*patterns: str) -> Callable[[str], bool]:
    return partial(_has, "|".join(patterns))


_SIGNS = {
    "loops": _sign("for|foreach|while|until|repeat|loop|dolist|dotimes"),
    "conditions": _sign("if|unless|switch|cond", r"\? (?:[^ ;]+ ){1,20}:"),
    "logical operators": _sign(r"&&|\|\||or", "and(?! <name> (?:<name> )*=)"),
    "indexing": _sign(r"(?:<name>|\]) \[ (?!\])[^ ]+", r"<name> \. [(\[]", r"\. (?:charAt|nth|at)"),
    "strings": _sign(
        r"str(?:len|cpy|cmp|cat|chr|str|tok)|f?gets|getchar|to(?:upper|lower)(?:case)?|is(?:digit|alpha|space)",
        r"\. (?:split|join|strip|trim|upper|lower|replace|startswith|endswith|substring|substr|charAt)",
        rf"String \. \w+|(?:[=!]=|=|\+=?|\^) {_TEXT}|{_TEXT} (?:\+|\^)",
    ),
    "lists": _sign(
        r"\. (?:append|extend|push|push_back|pop|insert|sort)|List \. \w+|ArrayList|vector|cons|car|cdr",
        r"(?:=|\+=?|return|->|with|\||@) \[|(?<!std ):: <name>",
    ),
    "dictionaries": _sign(
        r"dict|defaultdict|HashMap|TreeMap|Hashtbl|unordered_map", r"\. (?:keys|items|setdefault)", r"(?<!\] )= \{ \}"
    ),
    "remainders": _sign(rf"(?<!{_TEXT} )%=?|mod|modulo|divmod"),
    "pattern matching": _sign(r"match (?!\()[^ ]+|match \( [^;{]{1,200} with|function \|"),
    "functions as values": _sign(r"lambda|fun (?:<name> )+->|\. (?:map|filter|reduce|fold\w*)|(?:map|filter) \("),
    "exceptions": _sign("try|catch|except|rescue"),
    "records and classes": _sign(r"struct|self \. \w+|this \. \w+|__init__"),
}


def _is_recursive(tokens: Tokens, code: str) -> bool:
    """Whether a function's name occurs in its own body."""
    texts, lines = tokens.texts, code.split("\n")
    indents = [len(line) - len(line.lstrip()) for line in lines]
    looked_at = set()
    for place, (text, shape) in enumerate(zip(texts, tokens.shapes, strict=True)):
        is_word = shape == NAME or (text.isidentifier() and texts[place + 1 : place + 2] == ["("])
        if not is_word or text in _CONTROL or text in looked_at:
            continue
        if body := _body(tokens, place, indents):
            looked_at.add(text)
            if any(texts[each] == text and texts[each - 1] != "." for each in body):
                return True
    return False


def _body(tokens: Tokens, place: int, indents: list[int]) -> range | None:
    """Where the function's body lies, if the word at this place is the name in a definition."""
    texts, before = tokens.texts, tokens.texts[max(0, place - 2) : place]
    if before[-1:] == ["rec"]:
        return range(place + 1, len(texts))
    is_declared = bool(before) and (before[-1] in _DEFINING or before == ["define", "("])
    header = texts[place + 1 : place + _MAX_PARAMETER_TOKENS]
    is_declared |= bool(before) and before[-1] in _DEFINING_BEFORE_BRACKETS and header[:1] in (["("], ["<"])
    if "{" in header:
        opening = place + 1 + header.index("{")
        parameters = texts[place + 1 : opening]
        is_on_one_line = tokens.lines[opening] == tokens.lines[place] and ":" not in parameters[-1:]
        follows_parameters = parameters[:1] == ["("] and _end_of(texts, place + 1, "(", ")", opening) == opening - 1
        if follows_parameters or (is_declared and is_on_one_line):
            return range(opening, _end_of(texts, opening, "{", "}", len(texts)))
    if not is_declared:
        return None
    line = tokens.lines[place]
    after = (each for each in range(place, len(texts)) if tokens.lines[each] > line)
    return range(
        place + 1, next((each for each in after if indents[tokens.lines[each] - 1] <= indents[line - 1]), len(texts))
    )


def _end_of(texts: list[str], start: int, opening: str, closing: str, limit: int) -> int:
    depth = 0
    for place in range(start, limit):
        depth += (texts[place] == opening) - (texts[place] == closing)
        if depth == 0:
            return place
    return limit
