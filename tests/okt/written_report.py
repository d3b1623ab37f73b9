"""Write a report from rows, and keep what its template was given."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from hf_okt.cli import main
from hf_okt.commands import report as command
from hf_okt.courses.formats.tables import course_to_frame
from hf_okt.courses.simulated.students import simulate_course

SIMULATED = simulate_course(students=40)
PROBLEMS = list(SIMULATED.problems)
ROWS = SIMULATED.submissions


def table_of(rows, timed=True):
    return course_to_frame(replace(SIMULATED, submissions=rows, timed=timed))


def written_report(folder, table, *flags, model=None):
    """The template's content as attributes, with the files as `data` and `path`, and the page as `html`."""
    content, write_page = {}, command.write_page
    data, path = folder / "course.jsonl", folder / "report.html"
    table.to_json(data, orient="records", lines=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "write_page", lambda *a, **given: (content.update(given), write_page(*a, **given)))
        main(["report", *([str(model)] if model else []), "--data", str(data), "--output", str(path), *map(str, flags)])
    return SimpleNamespace(**content, data=data, path=path, html=path.read_text(encoding="utf-8"))
