"""Are the groups of common mistakes real, and do concepts predict? docs/mistakes.md has the results.

python benchmarks/mistakes.py planted.jsonl cpack.tar.gz ucsd_ocaml.tar.gz
"""

import argparse
import itertools
import time

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from hf_okt.classroom.concepts import check_concepts, problem_concepts
from hf_okt.classroom.mistakes import common_mistakes
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course, share_passed
from hf_okt.courses.reading import read_course
from hf_okt.courses.simulated.exercises import EXERCISES, MISCONCEPTIONS, Habits
from hf_okt.courses.simulated.students import simulate_course


def agreement(table: pd.DataFrame, course: Course) -> str:
    """The adjusted Rand index with the column `kind`, as a mean over problems. A program in no group stands alone."""
    found = common_mistakes(table, course.problems).values()
    groups = {each: group.cause for mistakes in found for group in mistakes.groups for each in group.submissions}
    known = table[table["kind"].notna()]
    indices = [
        [
            adjusted_rand_score(rows["kind"], [groups.get(each, each) for each in rows["submission"]]),
            adjusted_rand_score(rows["kind"], rows["tests"].map(str)),
        ]
        for _, rows in known.groupby("problem")
    ]
    (ours, by_tests), least = np.mean(indices, axis=0), np.min(indices, axis=0)[0]
    return f"{len(known)} programs, {ours:.2f} (worst problem {least:.2f}), by failed tests {by_tests:.2f}"


def with_planted(course: Course, planted: pd.DataFrame, mended: bool, judged: bool) -> pd.DataFrame:
    """The passing programs and the planted ones. Unless `mended`, the latter's students have no passing program."""
    table = course.submissions
    bugs = table.set_index("submission").loc[planted["original"]].reset_index()
    bugs["submission"] += "/planted"
    for column in ("kind", "code", "tests", *(("error", "message") if judged else ())):
        bugs[column] = planted[column].to_numpy()
    bugs["score"] = bugs["tests"].map(share_passed)
    passing = table[(table["score"] == 1) & table["problem"].isin(bugs["problem"])]
    if not mended:
        pairs = ["student", "problem"]
        passing = passing[~passing.set_index(pairs).index.isin(bugs.set_index(pairs).index)]
    return pd.concat([passing, bugs], ignore_index=True)


def with_misconceptions(course: Course) -> pd.DataFrame:
    """The simulated submissions, with a `kind` for each failing program that exactly one misconception explains."""
    names = itertools.product(("total", "result", "acc", "ans"), ("x", "item", "value"), ("    ", "  "))
    habits = [Habits(*words, *ways) for words in names for ways in itertools.product((False, True), repeat=2)]
    kinds = {
        exercise.program(habit, [kind]): kind
        for exercise, habit, kind in itertools.product(EXERCISES, habits, MISCONCEPTIONS)
    }
    table = course.submissions
    return table.assign(kind=table["code"].map(kinds).where(table["score"] < 1))


def describe(course: Course) -> None:
    start = time.process_time()
    found = common_mistakes(course.submissions, course.problems).values()
    seconds = time.process_time() - start
    in_largest = sum(len({each for group in mistakes.groups[:5] for each in group.students}) for mistakes in found)
    ungrouped = sum(len(mistakes.ungrouped) for mistakes in found) / (course.submissions["score"] < 1).sum()
    print(
        f"{course.source}: {in_largest / sum(mistakes.failing_students for mistakes in found):.0%} of failing students "
        f"in a problem's five largest groups, {ungrouped:.0%} of failing programs in none, {seconds:.1f} CPU-seconds"
    )
    print(" ", check_concepts(course.submissions, problem_concepts(course.submissions, course.problems)))


def growth() -> float:
    """The CPU time of 10,000 simulated students over that of 1,000. A comment makes every program unique."""
    seconds = []
    for students in (1_000, 10_000):
        course = simulate_course(students)
        table = course.submissions.assign(code=course.submissions["code"] + "# " + course.submissions["submission"])
        start = time.process_time()
        common_mistakes(table, course.problems)
        seconds.append(time.process_time() - start)
    print(f"1,000 students: {seconds[0]:.1f} CPU-seconds. 10,000: {seconds[1]:.1f}")
    return seconds[1] / seconds[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("planted", help="What benchmarks/planted_bugs.py wrote.")
    parser.add_argument("cpack")
    parser.add_argument("courses", nargs="*", help="Any others.")
    arguments = parser.parse_args()
    simulated = simulate_course(200, seed=1)
    print("simulated:", agreement(with_misconceptions(simulated), simulated))
    cpack = read_course(ReadingArguments(data=arguments.cpack))
    sets = pd.read_json(arguments.planted, lines=True).groupby("set")
    for (name, planted), mended, judged in itertools.product(sets, (True, False), (False, True)):
        print(f"{name}, {mended=}, {judged=}:", agreement(with_planted(cpack, planted, mended, judged), cpack))
    for course in (simulated, cpack, *(read_course(ReadingArguments(data=data)) for data in arguments.courses)):
        describe(course)
    print(f"Ten times the students cost {growth():.1f} times as much.")


if __name__ == "__main__":
    main()
