"""A trained model as a function of one student's history and a problem."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hf_okt.core.errors import UserError
from hf_okt.okt.folder import collator_for, load_model, read_record
from hf_okt.okt.generation.generator import GenerationArguments
from hf_okt.okt.inference.answers import forecast
from hf_okt.okt.inference.network import Predictor
from hf_okt.okt.inference.requests import GivenHistory, GivenProblem, Requests


class Pipeline:
    def __init__(self, model: str | Path, **options: Any) -> None:
        self.model, self.tokenizer = load_model(model, **options)
        _, self._test_cases = read_record(model)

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
        batch: list[Any] = [{"history": history, "problem": problem}] if requests is None else list(requests)
        if not all(isinstance(request, Mapping) and request.get("problem") is not None for request in batch):
            raise UserError('Give `history=` and `problem=`, or a list of {"history": ..., "problem": ...}.')
        if not batch:
            return []
        asked = Requests(self.model.config, self._test_cases)
        rows = [{"submission": asked.add(request.get("history"), request["problem"])} for request in batch]
        collator = collator_for(self.model.config, self.tokenizer, asked.histories())
        results = forecast(Predictor(self.model, collator), rows, arguments, code)
        return results[0] if requests is None else results
