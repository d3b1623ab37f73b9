"""How to read a course's files."""

import codecs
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

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise UserError(f"--encoding {self.encoding} is unknown. Try utf-8, cp1252 or utf-16.") from None
