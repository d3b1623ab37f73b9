"""`--anonymous`: take all that tells who wrote a program out of the rows, before anything is made of them."""

import secrets
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from hf_okt.core.errors import UserError, listing
from hf_okt.courses.privacy.comments import comment_mask, lexer_for, without_quoted_comments
from hf_okt.courses.privacy.redaction import pseudonymised, redacted
from hf_okt.courses.privacy.roster import Person, Roster, words_of
from hf_okt.okt.report.class_data import ClassData

_FEWEST_USERS = 3
"""A word in the programs of this many students tells nothing of any of them, although one may be called Max."""


def anonymise(data: ClassData, names: Mapping[str, str], people: Collection[Person]) -> None:
    """`people` are those of the class list."""
    so_far = data.so_far
    rows = pd.concat([so_far.rows, so_far.earlier], ignore_index=True)
    rows = _without_comments(rows, {name: problem.language for name, problem in data.problems.items()})
    students = pd.concat([data.course.submissions["student"], rows["student"]]).unique()  # A model brings more.
    others = [*students, *(each for person in people for each in person.ids)]
    rows = redacted(data.as_course(rows), None, data.data.encoding, others, quiet=True).submissions
    every_name = [*names.values(), *(person.name for person in people if person.name)]
    every_name += [student for student in students if " " in student or "," in student]
    rows = _without_names(rows, every_name, others)
    renamed = pseudonymised(rows, secrets.token_bytes(32))
    data.judgements = {}  # They quote the programs as they were.
    of_class = renamed.index < len(so_far.rows)
    data.so_far = replace(so_far, rows=renamed[of_class], earlier=renamed[~of_class])


def _without_comments(rows: pd.DataFrame, languages: Mapping[str, str | None]) -> pd.DataFrame:
    """Every line stays in its place, since messages name lines by their number."""
    written = rows["problem"][rows["code"].notna()].unique()
    if unknown := sorted(name for name in written if not lexer_for(languages[name])):
        raise UserError(
            f"--anonymous takes out comments, and so needs the programming language of {listing(unknown)}. "
            "Give --language, such as python, java or c, or a `language` column."
        )
    programs, messages = [], []
    for code, message, problem in zip(rows["code"], rows["message"], rows["problem"], strict=True):
        pairs = zip(code, comment_mask(code, languages[problem]), strict=True) if code else ()
        programs.append(code and "".join(letter for letter, hidden in pairs if not hidden or letter == "\n"))
        messages.append(message and without_quoted_comments(message, code, languages[problem]))
    return rows.assign(code=pd.Series(programs, rows.index, object), message=pd.Series(messages, rows.index, object))


def _without_names(rows: pd.DataFrame, names: Collection[str], ids: Collection[str]) -> pd.DataFrame:
    """Redaction spares the names of variables, so that programs still run. Here they need not."""
    roster = Roster()
    for name in names:
        roster.add_name(name)
    for student in ids:
        for form in {student, student.partition("@")[0]}:
            if not form.isdecimal():  # Redaction has taken those numbers that can be told from a program's own.
                roster.add_id(form)
    programs = rows["code"].dropna().groupby(rows["student"])
    users = Counter(word for _, own in programs for word in set(words_of("\n".join(own))))

    def cleaned(text: str | None) -> str | None:
        pieces, position = [], 0
        for start, end, term in sorted(roster.mentions(text or ""), key=lambda found: (found[0], -found[1])):
            if text and (term.telling or users["".join(words_of(text[start:end]))] < _FEWEST_USERS):
                if start >= position:
                    pieces += [text[position:start], term.placeholder]
                position = max(position, end)
        return text and "".join([*pieces, text[position:]])

    columns = ("code", "error", "message")
    return rows.assign(**{name: pd.Series(map(cleaned, rows[name]), rows.index, object) for name in columns})
