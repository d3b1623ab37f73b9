"""A student's answers, and how the rows of a question with several skills become one interaction."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

MAX_SKILLS = 32
"""Of one question."""
SKILL_SEPARATOR = "~~"
COLUMNS = ("skills", "questions", "correct", "tied")


class Interaction(NamedTuple):
    """`tied` says that it has no order with the one before it, so that neither may see the other."""

    skills: list[str]
    question: str | None
    correct: int
    tied: bool = False


def row_of(student: str, interactions: Sequence[Interaction]) -> dict[str, Any]:
    """One student as a row of the data set: a list for each field."""
    return {"student": student} | {name: [each[n] for each in interactions] for n, name in enumerate(COLUMNS)}


def interactions_of(row: Mapping[str, Any]) -> list[Interaction]:
    return list(map(Interaction._make, zip(*(row[name] for name in COLUMNS), strict=True)))


def merged(interactions: Iterable[Interaction]) -> list[Interaction]:
    """Neighbours with the same question and answer are one, unless a skill recurs: then the student tried again."""
    kept: list[Interaction] = []
    for each in interactions:
        last = kept[-1] if kept else None
        if (
            last
            and each.question is not None
            and (each.question, each.correct) == (last.question, last.correct)
            and set(each.skills).isdisjoint(last.skills)
            and len(last.skills) + len(each.skills) <= MAX_SKILLS
        ):
            kept[-1] = last._replace(skills=[*last.skills, *each.skills])
        else:
            kept.append(each)
    return kept


def separated(interactions: Iterable[Interaction]) -> list[Interaction]:
    """One row for each skill of a question. All but the first can then read their answer off the row before."""
    return [
        each._replace(skills=[skill], tied=each.tied and not place)
        for each in interactions
        for place, skill in enumerate(each.skills)
    ]


def first_attempts(interactions: Iterable[Interaction]) -> list[Interaction]:
    """Where questions have no ids, their skills stand for them."""
    kept, tried, tied = [], set(), True
    for each in interactions:
        tied &= each.tied
        if (key := each.question or tuple(each.skills)) not in tried:
            tried.add(key)
            kept.append(each._replace(tied=tied))
            tied = True
    return kept
