"""A trained model as a function of one student's history and a problem."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hf_okt.core.errors import UserError, listing
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.tables import course_from_frames
from hf_okt.okt.folder import LocalRecord, collator_for, load_model
from hf_okt.okt.forecast import forecast
from hf_okt.okt.generation import GenerationArguments
from hf_okt.okt.history import Histories
from hf_okt.okt.inference import Predictor
from hf_okt.okt.rows import describe, key_of, to_rows

logger = logging.getLogger(__name__)

GivenProblem = str | Mapping[str, Any]
GivenHistory = Sequence[Mapping[str, Any]] | pd.DataFrame
_HISTORY_FIELDS = ("problem", "code", "time", "score", "tests", "embedding", "order_scope")
_NEXT = "next"


class Pipeline:
    def __init__(self, model: str | Path, **options: Any) -> None:
        self.model, self.tokenizer = load_model(model, **options)
        self._test_cases = LocalRecord.read(model).test_cases
        self._languages = {problem["language"] for problem in self.model.config.problems.values()}

    def __call__(
        self,
        requests: Sequence[Mapping[str, Any]] | None = None,
        /,
        *,
        history: GivenHistory = (),
        problem: GivenProblem | None = None,
        code: bool = True,
        **generation: Any,
    ) -> Any:
        """Predict what a student with this `history` submits to `problem`.

        `history` holds rows of the submissions table, oldest first unless they have a `time`. A problem, there and
        here, is an id that the model knows or `{"statement": ..., "tests": ...}`. For a batch, pass a list of
        `{"history": ..., "problem": ...}` and get a list. `code=False` predicts outcomes alone, with no generation.
        `generation` takes `num_samples`, `temperature`, `top_p`, `seed`, `max_new_tokens` and `batch_size`.
        """
        if unknown := generation.keys() - GenerationArguments.__dataclass_fields__.keys():
            raise UserError(f"The pipeline has no setting {min(unknown)!r}. See help() on it.")
        arguments = GenerationArguments(**generation)
        batch = [{"history": history, "problem": problem}] if requests is None else list(requests)
        if not all(isinstance(request, Mapping) and request.get("problem") is not None for request in batch):
            raise UserError('Give `history=` and `problem=`, or a list of {"history": ..., "problem": ...}.')
        if not batch:
            return []
        problems: dict[str, dict[str, Any]] = {}
        tables = [self._submissions(request, str(number), problems) for number, request in enumerate(batch)]
        config = self.model.config
        rows = to_rows(pd.concat(tables), problems, config.label_type, config.max_history)
        collator = collator_for(config, self.tokenizer, Histories({"test": rows}, config.label_type))
        asked = [{"submission": f"{number}/{_NEXT}"} for number in range(len(batch))]
        results = forecast(Predictor(self.model, collator), asked, arguments, code)
        return results[0] if requests is None else results

    def _submissions(self, request: Mapping[str, Any], student: str, problems: dict[str, Any]) -> pd.DataFrame:
        """The history's rows, then a row for the submission to come. Their problems are added to `problems`."""
        history = request.get("history", ())
        items = history.to_dict("records") if isinstance(history, pd.DataFrame) else list(history or ())
        if not all(isinstance(item, Mapping) and "problem" in item for item in items):
            raise UserError('Each item of a history is a dict with a "problem", and usually "code" and "tests".')
        if len(students := {str(item["student"]) for item in items if "student" in item}) > 1:
            raise UserError(f"A history is one student's, and this one has {listing(sorted(students))}.")
        problem = self._identify(request["problem"], problems)
        upcoming = {"submission": f"{student}/{_NEXT}", "student": student, "problem": problem, "time": float("inf")}
        if not items:
            return Course("history", "tables", pd.DataFrame([upcoming]), {}).submissions
        rows = [
            {"code": None}
            | {name: item[name] for name in _HISTORY_FIELDS if name in item}
            | {"student": student, "problem": self._identify(self._problem_of(item), problems)}
            for item in items
        ]
        tests = [
            {"problem": name, "tests": [{"name": test["name"]} for test in problems[name]["test_cases"]] or None}
            for name in {row["problem"] for row in rows}
        ]
        frames = (pd.DataFrame(records, dtype=object) for records in (rows, tests))
        course = course_from_frames(next(frames), next(frames), ReadingArguments(), "history")
        for name, read in course.problems.items():  # Outcomes may name the tests of a problem that lists none.
            if read.tests and not problems[name]["test_cases"]:
                problems[name] = problems[name] | {"test_cases": describe(read)["test_cases"]}
        past = course.submissions
        # Where order holds only within a scope, the student goes on in the scope that has this problem.
        scopes = past["order_scope"][past["problem"] == problem]
        scope = scopes.iloc[-1] if len(scopes) else None
        following = Course("history", "tables", pd.DataFrame([upcoming | {"order_scope": scope}]), {}).submissions
        return pd.concat([past, following])

    def _problem_of(self, item: Mapping[str, Any]) -> GivenProblem:
        problem = item["problem"]
        if isinstance(problem, Mapping) or str(problem) in self.model.config.problems or "statement" not in item:
            return problem
        return {"statement": item["statement"], "tests": item.get("test_cases")}

    def _identify(self, problem: GivenProblem, problems: dict[str, Any]) -> str:
        """Describe a problem in `problems`, and return its id there."""
        known = self.model.config.problems
        if isinstance(problem, Mapping):
            described = self._describe_new(problem)
            same = [name for name in known if known[name]["statement"] == described["statement"]]
            keys = {test["key"] for test in described["test_cases"]}
            name = next((n for n in same if not keys or keys == {test["key"] for test in known[n]["tests"]}), None)
            if name is None or keys:
                name = name or f"new-{key_of(json.dumps(described))}"
                problems.setdefault(name, described)
                return name
        else:
            name = str(problem)
        if name not in known:
            raise UserError(
                f"The model does not know the problem {name!r}; it knows {listing(known)}. "
                'Give a new one as {"statement": ..., "tests": ...}.'
            )
        if name not in self._test_cases and self.model.config.outcomes == "text" and name not in problems:
            logger.warning(
                "The tests of %r were not shared with this model, which reads them. Give them in full.", name
            )
        hidden = [test | {"input": None, "expected": None} for test in known[name]["tests"]]
        problems.setdefault(name, known[name] | {"starter": None, "test_cases": self._test_cases.get(name, hidden)})
        return name

    def _describe_new(self, problem: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(problem.get("statement"), str) or not problem["statement"].strip():
            raise UserError('A problem that is not given by its id needs a "statement".')
        row = {name: problem[name] for name in ("statement", "tests", "language") if name in problem}
        arguments = ReadingArguments(language=min(self._languages) if len(self._languages) == 1 else None)
        placeholder = pd.DataFrame([{"student": "s", "problem": "p", "code": ""}])
        course = course_from_frames(placeholder, pd.DataFrame([row | {"problem": "p"}]), arguments, "the request")
        return describe(course.problems["p"])
