"""How to read a course's files."""

import math
from dataclasses import dataclass

from hf_okt.core.arguments import option
from hf_okt.core.errors import UserError


@dataclass
class ReadingArguments:
    data: str | None = option(None, "The course: a file, a folder or an archive.")
    format: str | None = option(None, "The format of --data, where it is not recognised: tables, cpack, introclass.")
    columns: str | None = option(None, "Your names for our columns, as in student=user,code=upload.")
    encoding: str = option("utf-8", "The text encoding of the files.")
    language: str | None = option(None, "The programming language of the problems that name none.")
    max_score: float | None = option(None, "The full score, where scores are points or out of 100.")
    date_format: str | None = option(None, "How dates are written, where they read two ways, as in %%d/%%m/%%Y.")

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UserError(f"--encoding {self.encoding} is unknown. Try utf-8, cp1252 or utf-16.") from None
        if self.max_score is not None and not 0 < self.max_score < math.inf:
            raise UserError(f"--max_score {self.max_score} must be a number above 0, such as 100.")
