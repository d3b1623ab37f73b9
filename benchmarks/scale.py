"""Time and memory of reading, splitting and preparing a course, at one size and at ten times that.

The submissions are simulated: a CSV file of distinct programs of about 400 characters, each with eight test outcomes.
Preparing ends with every history built, the tests' vocabulary learnt, and the features of every row computed.
Tokenising, which depends on the backbone, is not part of it.
"""

import csv
import json
import random
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from contest import Contender, note, parser_for, show

PER_STUDENT, PROBLEMS, TESTS = 170, 50, 8


def write_course(path: Path, submissions: int, by_one_student: int) -> None:
    generator, start = random.Random(0), datetime(2024, 1, 1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["student", "problem", "statement", "time", "code", "tests"])
        for row in range(submissions):
            student = "busy" if row < by_one_student else f"s{generator.randrange(submissions // PER_STUDENT)}"
            problem = generator.randrange(PROBLEMS)
            code = "".join(
                f"total_{line} = values[{generator.randrange(10**6)}] + count * {row}\n" for line in range(10)
            )
            tests = json.dumps([generator.getrandbits(1) for _ in range(TESTS)])
            when = (start + timedelta(seconds=10 * row)).isoformat()
            writer.writerow(
                [student, f"p{problem}", f"Exercise {problem}. " + "Sum the values. " * 20, when, code, tests]
            )


class Preparer:
    def prepare(self, path: Path, cache: Path) -> float:
        from hf_okt import load_dataset
        from hf_okt.okt.data.rows import histories_of
        from hf_okt.okt.model.configuration import OKTConfig

        start = time.perf_counter()
        course = load_dataset("okt", path, cache_dir=str(cache))
        histories = histories_of(course)
        OKTConfig().learn_course(histories, course["train"]["submission"])
        assert all(query.features for query in histories.recorded.values())
        return time.perf_counter() - start


def measure(submissions: int, by_one_student: int = 0) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        write_course(path := Path(folder, "submissions.csv"), submissions, by_one_student)
        preparer = Contender(Preparer)
        figures = {"seconds": preparer("prepare", path, Path(folder, "cache")), "peak_gib": preparer.finish()}
    note(f"{submissions:,} submissions, {by_one_student:,} by one student: {figures}")
    return {"submissions": submissions, **figures}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--submissions", type=int, default=70_000, help="The smaller size.")
    arguments = parser.parse_args()
    size = arguments.submissions
    small, large, uneven = measure(size), measure(10 * size), measure(size, size * 2 // 7)
    ratios = {
        "time_ratio": large["seconds"] / small["seconds"],
        "one_student_ratio": uneven["seconds"] / small["seconds"],
    }
    show(ratios | {"small": small, "large": large, "one_student": uneven}, arguments.json)


if __name__ == "__main__":
    main()
