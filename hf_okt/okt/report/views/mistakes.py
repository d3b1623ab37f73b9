"""A group of mistakes as the page shows it."""

from dataclasses import dataclass
from functools import cached_property

from hf_okt.classroom.mistakes import Mistake
from hf_okt.classroom.mistakes.messages import PLAIN_ERRORS, complaint_of
from hf_okt.core.report.listings import EditedLine, Line, changes, listing_of
from hf_okt.courses.history import Submission
from hf_okt.courses.reader_parts.failures import COMPILE

_MESSAGE_CHARACTERS = 140
_WITHOUT_A_MESSAGE = {COMPILE: "Does not compile"}


@dataclass(frozen=True)
class ShownMistake:
    group: Mistake
    language: str | None

    @cached_property
    def typical(self) -> list[Line]:
        code = self.group.typical.code
        return listing_of(code, self.language, self.group.suspect_lines) if code else []

    @cached_property
    def fix(self) -> list[EditedLine]:
        fix = self.group.fix
        return changes(fix.before.code or "", fix.after.code or "") if fix else []


def what_went_wrong(submission: Submission) -> str | None:
    """For a submission that is in no group."""
    error = submission.error or ""
    said = PLAIN_ERRORS.get(error) or complaint_of(submission) or submission.message
    text = " ".join((said or _WITHOUT_A_MESSAGE.get(error, error)).split())
    return (text if len(text) <= _MESSAGE_CHARACTERS else f"{text[:_MESSAGE_CHARACTERS]}…") or None
