"""What the teacher's report costs, and how good its list is.

time   CPU seconds of `hf-okt report` on a course cut at --as_of, against release 0.1.0's `train` and `report`.
stuck  How often the first ten of the stuck list stayed stuck, against the ten with most failures.
size   CPU seconds, memory and size of the report on made-up classes, and whether Chromium opens it.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contest import note, parser_for, show
from judge import unpack_release

from hf_okt.classroom.stuck import Setback, setbacks
from hf_okt.classroom.triage.back_test import TOP, back_test
from hf_okt.classroom.triage.class_so_far import BREAK_SECONDS, DAY, WEEK, ClassSoFar
from hf_okt.classroom.triage.needs_help import can_forecast_stuck, effort_of
from hf_okt.courses.formats.tables import course_to_frame
from hf_okt.courses.reading import read_course
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.data.preparation import PreparedCourse
from hf_okt.okt.report.arguments import ReportArguments
from hf_okt.okt.report.class_data import ClassData

ROOT = Path(__file__).parents[1]
DRAWS = 200
RIGHT = """def f{problem}(values):
    {name} = 0
    for v in values:
        {name} += v * {problem}
    return {name}
"""
BUGS = [("= 0", "= 1", None), ("+=", "=", None), ("in values", "in value", "NameError: name 'value' is not defined")]


def run(code: Path, *arguments: Any) -> dict[str, float]:
    """`hf-okt` from the package in the folder `code`, on one thread."""
    note(" ".join(map(str, arguments)))
    environment = os.environ | {"PYTHONPATH": str(code), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "hf_okt", *map(str, arguments)]
    _, status, used = os.wait4(subprocess.Popen(command, cwd=code, env=environment, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("The command failed.")
    return {"cpu_seconds": used.ru_utime + used.ru_stime, "memory_mb": used.ru_maxrss / 1024}


def class_of(data: str, term: str | None, as_of: str | None) -> ClassData:
    reading = DataArguments(data=data)
    arguments = ReportArguments(term=[term] if term else None, as_of=as_of)
    return ClassData(PreparedCourse(read_course(reading), reading), arguments)


def against_the_release(data: ClassData, with_earlier: bool, release: Path, folder: Path) -> dict[str, float]:
    rows = pd.concat([data.so_far.earlier, data.so_far.rows]) if with_earlier else data.so_far.rows
    path, model = folder / "cut.csv", folder / "model"
    course_to_frame(data.as_course(rows)).to_csv(path, index=False)
    flags = ["--data", path, "--output", folder / "report.html", "--term", *(data.terms or ())]
    new = run(ROOT, "report", *flags)["cpu_seconds"]
    train = run(release, "train", "okt", "--data", path, "--model_type", "granular_dkt", "--output_dir", model)
    old = train["cpu_seconds"] + run(release, "report", model, *flags)["cpu_seconds"]
    return {"submissions": len(rows), "cpu_seconds": new, "release_cpu_seconds": old, "ratio": new / old}


def tops(so_far: ClassSoFar) -> dict[str, Any]:
    """At weekly cut-offs, as they stood; and with each following week's cases, as if they were all open at once.

    A small class seldom has more than ten students stuck at one moment, and then both lists hold the same ones. For
    the second figure, each student and problem of the week is taken at one of its failures, drawn at random.
    """
    cutoffs = list(np.arange(so_far.rows["time"].min() + WEEK, so_far.now - DAY, WEEK))
    found = back_test(so_far, cutoffs).tops.groupby("list")["label"]
    known = [each for each in setbacks(so_far.histories) if each.stayed_stuck is not None]
    shares: dict[str, list[bool]] = {"urgency": [], "failures": [], "everyone": []}
    for cutoff in cutoffs:
        then = so_far.until(cutoff)
        week = [each for each in known if cutoff < each.query.moment <= cutoff + WEEK and each.failures > 1]
        if not week or not can_forecast_stuck(then):
            continue
        cases = pd.DataFrame(map(_case, week), columns=["student", "problem", "failures", "seconds", "stuck"])
        chances = np.array(then.forecaster.stuck_chances([each.query for each in week]), float)
        cases["urgency"] = effort_of(cases["failures"], cases["seconds"]) * chances
        for seed in range(DRAWS):
            drawn = cases.sample(frac=1, random_state=seed).drop_duplicates(["student", "problem"])
            shares["everyone"] += list(drawn["stuck"])
            for name in ("urgency", "failures"):
                listed = drawn.sort_values(name, ascending=False, kind="stable").drop_duplicates("student")
                shares[name] += list(listed["stuck"].head(TOP))
    return {
        "cutoffs": len(cutoffs),
        "at_the_cutoffs": {name: {"stayed_stuck": int(own.sum()), "listed": len(own)} for name, own in found},
        "weeks_pooled": {name: float(np.mean(own)) for name, own in shares.items()},
    }


def _case(setback: Setback) -> tuple:
    query = setback.query
    attempts = query.history.timeline.attempts[query.problem.id]
    times = [each.submissions[0].time for each in attempts if each.step <= setback.attempt.step]
    seconds = np.minimum(np.diff(times), BREAK_SECONDS).sum()
    return query.student, query.problem.id, setback.failures, seconds, setback.stayed_stuck


def write_class(path: Path, students: int, problems: int) -> int:
    """Over ten weeks, every student tries three problems in four, 1.4 times on average."""
    draw, rows = random.Random(0), []
    for student in range(students):
        skill = draw.uniform(0.4, 0.95)
        for problem in sorted(draw.sample(range(problems), problems * 3 // 4)):
            right = RIGHT.format(problem=problem, name=f"total{student % 50}")
            moment = 1.7e9 + 10 * WEEK * (problem + draw.random()) / problems
            for attempt in range(4):
                passes, (old, new, message) = draw.random() < skill, draw.choice(BUGS)
                code, said = (right, None) if passes else (right.replace(old, new), message)
                rows.append((f"s{student}", f"p{problem}", moment + 200 * attempt, code, int(passes), said, "python"))
                if passes or draw.random() < 0.1:
                    break
    columns = ["student", "problem", "time", "code", "score", "message", "language"]
    pd.DataFrame(rows, columns=columns).to_csv(path, index=False)
    return len(rows)


def of_size(students: int, problems: int, model: str | None, folder: Path) -> dict[str, Any]:
    data, page = folder / "class.csv", folder / "report.html"
    found: dict[str, Any] = {"submissions": write_class(data, students, problems)}
    found |= run(ROOT, "report", "--data", data, "--output", page)
    found |= {"file_mb": page.stat().st_size / 1e6, "seconds_to_open": seconds_to_open(page)}
    if model:
        flags = ["--data", data, "--problem", f"p{problems - 1}", "--output", folder / "predictions.csv"]
        found["predict"] = run(ROOT, "predict", Path(model).resolve(), *flags)
    return found


def seconds_to_open(path: Path) -> float:
    """Until the page of the first student on the list is shown."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.set_default_timeout(120_000)
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.locator("#stuck a").first.click()
        page.locator(".timeline").wait_for()
        return time.perf_counter() - started


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("what", choices=["time", "stuck", "size"])
    parser.add_argument("--data", help="For time and stuck: a course with a clock.")
    parser.add_argument("--term")
    parser.add_argument("--as_of")
    parser.add_argument("--with_earlier", action="store_true", help="Keep the earlier terms' rows.")
    parser.add_argument("--release", type=Path, help="A folder that holds 0.1.0's hf_okt. Default: from git.")
    parser.add_argument("--sizes", nargs="+", default=["1000x20", "10000x20", "2000x200"], help="Students x problems.")
    parser.add_argument("--model", help="For size: also run `predict --problem` with this model of outcomes.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if arguments.what == "size":
            sizes = {size: list(map(int, size.split("x"))) for size in arguments.sizes}
            show({name: of_size(*size, arguments.model, folder) for name, size in sizes.items()}, arguments.json)
            return
        data = class_of(arguments.data, arguments.term, arguments.as_of)
        if arguments.what == "time":
            release = arguments.release or unpack_release(folder / "release")
            show(against_the_release(data, arguments.with_earlier, release, folder), arguments.json)
        else:
            so_far = data.so_far if arguments.with_earlier else replace(data.so_far, earlier=data.so_far.earlier[:0])
            show(tops(so_far), arguments.json)


if __name__ == "__main__":
    main()
