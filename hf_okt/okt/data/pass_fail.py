"""The text pass/fail model: an `OKTModel` that is asked about one test at a time, and answers in a word."""

from typing import Any

from datasets import Dataset

from hf_okt.core.errors import UserError
from hf_okt.okt.collator import DataCollatorForOKT, Query
from hf_okt.okt.data.prompts import Example

ANSWERS = (" fail", " pass")
_CODE_INSTRUCTION = "Write the student's code."
_TEST_INSTRUCTION = "Say whether the student's code will pass or fail the test."


class DataCollatorForPassFail(DataCollatorForOKT):
    """A row with `test`, a position among its problem's tests, asks about that test. Any other row asks for code.

    The answer is the recorded outcome, or the row's own `outcome`. The prompt never shows the code being judged.
    """

    def example(self, query: Query) -> Example:
        submission, position = query.submission, query.row.get("test")
        context = query.context.context(submission.problem)
        if position is None:
            instruction = self.prompter.settings.instruction or _CODE_INSTRUCTION
            return self.prompter.example(submission, query.problem, context, submission.code, instruction=instruction)
        outcome = query.row.get("outcome", submission.tests and submission.tests[position])
        answer = None if outcome is None else ANSWERS[outcome]
        cue = _cue(query.problem.test_cases[position])
        return self.prompter.example(submission, query.problem, context, answer, cue, _TEST_INSTRUCTION)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"outcomes": "text"}


def per_test(rows: Dataset, with_code: bool = False) -> Dataset:
    """One row for each test that was run, and with `with_code` one more for each program."""
    examples: list[dict[str, Any]] = []
    for row in rows.select_columns(["submission", "student", "tests"]):
        tests = [position for position, outcome in enumerate(row.pop("tests") or ()) if outcome is not None]
        examples += [{**row, "test": test} for test in [*tests, *[None] * with_code]]
    if all(example["test"] is None for example in examples):
        raise UserError("--outcomes text needs per-test outcomes in every split. Make them with `hf-okt judge`.")
    return Dataset.from_list(examples)


def _cue(test: dict[str, Any]) -> str:
    if test["input"] is None and test["expected"] is None:
        return f"\nTest: {test['name']}\nResult:"
    return f"\nTest input: {test['input'] or ''}\nExpected output: {test['expected'] or ''}\nResult:"
