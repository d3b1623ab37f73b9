"""Tests judged per second, by this checkout and by release 0.1.0, which take turns on the same programs.

The Python and Java programs are made up: functions with ten tests, of which some are right, some wrong, some raise an
exception and some do not compile. The C programs are a sample of C-Pack, with its endless loops. No two programs are
the same, and every turn starts a new judge, whose start is timed and whose cache has none of them.
"""

import io
import json
import os
import random
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Any

from contest import Contender, note, parser_for, show

ROOT = Path(__file__).parents[1]
RELEASE = "4d3ac46"
TURNS, TESTS = 2, 10
PROGRAMS = {"python": 240, "java": 48, "c": 600}

# Each adds up the even numbers of a list.
PYTHON = """def total(values):
    {name} = {start}
    for i in range(len(values){beyond}):
        if values[i] % 2 == 0:
            {name} += values[i]
    return {name}{stray}
"""
JAVA = """public int total(int[] values) {{
    int {name} = {start};
    for (int i = 0; i < values.length{beyond}; i++) {{
        if (values[i] % 2 == 0) {name} += values[i];
    }}
    return {name}{stray};
}}
"""
RIGHT = {"start": "0", "beyond": "", "stray": ""}
MISTAKES = [{}, {}, {}, {}, {"start": "1"}, {"beyond": " - 1"}, {"beyond": " + 1"}, {"stray": ")"}]

Program = tuple[dict[str, Any], str]
"""A problem's fields, which both releases can read, and the code."""


def made_up(language: str, count: int) -> list[Program]:
    generator = random.Random(0)
    tests = []
    for number in range(TESTS):
        values = [generator.randrange(100) for _ in range(number)]
        argument = str(values) if language == "python" else f"new int[]{{{str(values)[1:-1]}}}"
        tests.append((str(number), argument, str(sum(value for value in values if value % 2 == 0))))
    problem = {"id": "total", "language": language, "tests": tests, "harness": json.dumps({"function": "total"})}
    template = PYTHON if language == "python" else JAVA
    return [(problem, template.format(name=f"sum{n}", **RIGHT | MISTAKES[n % len(MISTAKES)])) for n in range(count)]


class Release:
    def __init__(self, folder: Path, cache: str) -> None:
        sys.path.insert(0, str(folder))
        os.environ |= {"HF_HOME": cache, "TQDM_DISABLE": "1"}
        import hf_okt.judge

        assert Path(hf_okt.judge.__file__).is_relative_to(folder)

    def sample(self, data: str, count: int) -> list[Program]:
        from hf_okt.courses.arguments import ReadingArguments
        from hf_okt.courses.reading import read_course

        course = read_course(ReadingArguments(data=data))
        problems = {
            name: {"id": name, "language": problem.language, "harness": problem.harness}
            | {"tests": [(test.name, test.input, test.expected) for test in problem.tests]}
            for name, problem in course.problems.items()
        }
        rows = course.submissions.drop_duplicates(["problem", "code"]).sample(count, random_state=0)
        return [(problems[row.problem], row.code) for row in rows.itertuples()]

    def judge(self, programs: list[Program]) -> tuple[float, list[str]]:
        from hf_okt.courses.course import Problem, TestCase
        from hf_okt.judge import Judge

        pairs = [
            (Problem(**fields | {"statement": "", "tests": tuple(TestCase(*test) for test in fields["tests"])}), code)
            for fields, code in programs
        ]
        start = time.perf_counter()
        judgements = Judge().run(pairs)
        return time.perf_counter() - start, [str(verdict) for each in judgements for verdict in each.verdicts]


def compare(contenders: dict[str, Contender], programs: list[Program]) -> dict[str, Any]:
    seconds = dict.fromkeys(contenders, 0.0)
    verdicts: dict[str, list[str]] = {name: [] for name in contenders}
    for turn in range(TURNS):
        share = programs[turn * len(programs) // TURNS : (turn + 1) * len(programs) // TURNS]
        for name, contender in contenders.items():
            taken, found = contender("judge", share)
            seconds[name] += taken
            verdicts[name] += found
            note(f"{name}: {len(found):,} tests in {taken:.1f} s")
    tests = len(verdicts["now"])
    return {
        "speedup": seconds["0.1.0"] / seconds["now"],
        "tests_per_second": {name: tests / taken for name, taken in seconds.items()},
        "programs": len(programs),
        "tests": tests,
        "different_verdicts": sum(ours != theirs for ours, theirs in zip(*verdicts.values(), strict=True)),
        "time_limits": verdicts["now"].count("time_limit"),
    }


def unpack_release(folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", RELEASE, "hf_okt"], cwd=ROOT, stdout=subprocess.PIPE, check=False)
    if archive.returncode:
        sys.exit(f"git does not have the commit {RELEASE}. Give a folder with 0.1.0's hf_okt as --release.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--languages", nargs="+", choices=list(PROGRAMS), help="Default: all that have programs.")
    parser.add_argument("--data", help="C-Pack, for the C programs.")
    parser.add_argument("--programs", type=int, help=f"How many per language. Default: {PROGRAMS}.")
    parser.add_argument("--release", type=Path, help="A folder that holds 0.1.0's hf_okt. Default: from git.")
    arguments = parser.parse_args()
    languages = arguments.languages or [name for name in PROGRAMS if name != "c" or arguments.data]
    if "c" in languages and not arguments.data:
        parser.error("C needs --data.")
    with tempfile.TemporaryDirectory() as scratch:
        release = arguments.release or unpack_release(Path(scratch, "release"))
        folders = {"0.1.0": release.resolve(), "now": ROOT.resolve()}
        contenders = {name: Contender(Release, folder, scratch) for name, folder in folders.items()}
        results = {}
        for language in languages:
            count = arguments.programs or PROGRAMS[language]
            programs = (
                contenders["now"]("sample", arguments.data, count) if language == "c" else made_up(language, count)
            )
            results[language] = compare(contenders, programs)
        for contender in contenders.values():
            contender.finish()
    show(results, arguments.json)


if __name__ == "__main__":
    main()
