"""CPU time and memory of training a forecaster, on a course and on one with ten times its students.

The larger course repeats each student under new ids, with a line added to each program so that no two are equal.
Start-up is left out, since it would flatter the ratio.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
from contest import Contender, note, parser_for, show

from hf_okt.courses.formats.tables import course_to_frame
from hf_okt.courses.reading import read_course
from hf_okt.okt.data.arguments import DataArguments


def write_course(data: str, copies: int, path: Path) -> int:
    course = read_course(DataArguments(data=data))
    rows = course.submissions
    repeated = [
        rows.assign(
            student=rows["student"] + f"/{copy}",
            submission=rows["submission"] + f"/{copy}",
            code=[code and f"{code}\ncopy_{copy}" for code in rows["code"]],
        )
        for copy in range(copies)
    ]
    course_to_frame(replace(course, submissions=pd.concat(repeated))).to_json(path, orient="records", lines=True)
    return copies * rows["student"].nunique()


class Trainer:
    def train(self, data: Path, folder: Path) -> float:
        import hf_okt.okt.forecasting.training
        import hf_okt.okt.task  # noqa: F401
        from hf_okt.cli import main

        start = time.process_time()
        main(["train", "okt", "--model_type", "forecaster", "--data", str(data), "--output_dir", str(folder)])
        return time.process_time() - start


def measure(data: str, copies: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        students, trainer = write_course(data, copies, path := Path(folder, "course.jsonl")), Contender(Trainer)
        figures = {"cpu_seconds": trainer("train", path, Path(folder, "model")), "peak_gib": trainer.finish()}
    note(f"{students:,} students: {figures}")
    return {"students": students, **figures}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--data", required=True)
    arguments = parser.parse_args()
    small, large = measure(arguments.data, 1), measure(arguments.data, 10)
    show({"time_ratio": large["cpu_seconds"] / small["cpu_seconds"], "small": small, "large": large}, arguments.json)


if __name__ == "__main__":
    main()
