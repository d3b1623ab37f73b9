"""Recognise a course's format and call its reader."""

import dataclasses
from pathlib import Path

from hf_okt.core.errors import UserError
from hf_okt.core.files import Files, is_archive
from hf_okt.courses import cpack
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course

_FOLDER_READERS = {"cpack": cpack}


def read_course(arguments: ReadingArguments) -> Course:
    files = Files(Path(arguments.data))
    return cpack.read(files, arguments)
