import shutil

import pytest

from tests.courses.conftest import read, rows  # noqa: F401
from tests.formats import samples


@pytest.fixture
def course_of(tmp_path, read):  # noqa: F811
    def of(files, entry="", **flags):
        shutil.rmtree(tmp_path / "course", ignore_errors=True)
        return read(samples.write(tmp_path / "course", files) / entry, **flags)

    return of
