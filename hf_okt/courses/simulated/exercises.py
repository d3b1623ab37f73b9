"""The simulated course's exercises, and the program that given habits and misconceptions make of each."""

from collections.abc import Collection
from dataclasses import dataclass

MISCONCEPTIONS = ("off by one", "print for return", "return inside the loop", "wrong initial value", "wrong boundary")


@dataclass(frozen=True)
class Habits:
    """How a student writes. Habits never change what a program does."""

    accumulator: str = "result"
    item: str = "item"
    indent: str = "    "
    loops_by_index: bool = False
    augments: bool = True


@dataclass(frozen=True)
class Exercise:
    """A function that folds `term` into `initial`, for each item `{}` that meets `condition`."""

    function: str
    parameters: str
    task: str
    tests: dict[str, tuple[str, object]]
    """The arguments and the right answer, by the test's name."""
    term: str = "{}"
    condition: str | None = None
    operator: str = "+"
    initial: str = "0"
    wrong_initial: str = "1"

    @property
    def statement(self) -> str:
        return f"Write a function {self.function}({self.parameters}) that returns {self.task}."

    def program(self, habits: Habits, misconceptions: Collection[str] = ()) -> str:
        sequence, accumulator = self.parameters.split(",")[0], habits.accumulator
        skips_first = "off by one" in misconceptions
        if habits.loops_by_index:
            loop, item = f"for i in range({'1, ' * skips_first}len({sequence})):", f"{sequence}[i]"
        else:
            loop, item = f"for {habits.item} in {sequence}{'[1:]' * skips_first}:", habits.item
        assign = f"{self.operator}=" if habits.augments else f"= {accumulator} {self.operator}"
        initial = self.wrong_initial if "wrong initial value" in misconceptions else self.initial
        result = f"print({accumulator})" if "print for return" in misconceptions else f"return {accumulator}"

        lines = [(0, f"def {self.function}({self.parameters}):"), (1, f"{accumulator} = {initial}"), (1, loop)]
        if self.condition:
            condition = self.condition.replace(">", ">=") if "wrong boundary" in misconceptions else self.condition
            lines.append((2, f"if {condition.format(item)}:"))
        lines.append((3 if self.condition else 2, f"{accumulator} {assign} {self.term.format(item)}"))
        lines.append((2 if "return inside the loop" in misconceptions else 1, result))
        return "".join(f"{habits.indent * depth}{line}\n" for depth, line in lines)


EXERCISES = (
    Exercise(
        "add_up",
        "nums",
        "the sum of the numbers in a list",
        {"empty": ("[]", 0), "one": ("[5]", 5), "zero first": ("[0, 2, 4]", 6), "many": ("[1, 2, 3]", 6)},
    ),
    Exercise(
        "product",
        "nums",
        "the product of the numbers in a list",
        {"empty": ("[]", 1), "one": ("[7]", 7), "with zero": ("[3, 0]", 0), "many": ("[2, 3, 4]", 24)},
        operator="*",
        initial="1",
        wrong_initial="0",
    ),
    Exercise(
        "positives",
        "nums",
        "how many numbers in a list are above zero",
        {"empty": ("[]", 0), "one": ("[4]", 1), "with zero": ("[2, 0, 5]", 2), "mixed": ("[-1, 3, 8]", 2)},
        term="1",
        condition="{} > 0",
    ),
    Exercise(
        "squares",
        "nums",
        "the sum of the squares of the numbers",
        {"empty": ("[]", 0), "one": ("[3]", 9), "many": ("[1, -2, 3]", 14)},
        term="{} ** 2",
    ),
    Exercise(
        "join",
        "words",
        "all the words of a list as one string",
        {"empty": ("[]", ""), "one": ("['hi']", "hi"), "many": ("['a', 'b', 'c']", "abc")},
        initial='""',
        wrong_initial='" "',
    ),
    Exercise(
        "count",
        "text, letter",
        "how often the letter occurs in the text",
        {"absent": ("'sky', 'a'", 0), "first": ("'apple', 'a'", 1), "many": ("'banana', 'a'", 3)},
        term="1",
        condition="{} == letter",
    ),
    Exercise(
        "double",
        "nums",
        "a new list with each number doubled",
        {"empty": ("[]", []), "one": ("[4]", [8]), "many": ("[1, 2, 3]", [2, 4, 6])},
        term="[{} * 2]",
        initial="[]",
        wrong_initial="[0]",
    ),
    Exercise(
        "above",
        "nums, limit",
        "the sum of the numbers greater than the limit",
        {
            "none": ("[1, 2], 3", 0),
            "first": ("[9, 1], 3", 9),
            "equal": ("[1, 3, 4], 3", 4),
            "many": ("[1, 5, 6], 3", 11),
        },
        condition="{} > limit",
    ),
)
