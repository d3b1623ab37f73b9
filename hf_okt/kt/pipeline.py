"""A trained model as a function of one student's history."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from hf_okt.core.errors import UserError
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.builder import as_asked
from hf_okt.kt.data.interactions import Interaction, row_of
from hf_okt.kt.data.long_table import read_long_table
from hf_okt.kt.folder import load_model
from hf_okt.kt.inference import Predictor

History: TypeAlias = Sequence[Mapping[str, Any]] | pd.DataFrame


class Pipeline:
    def __init__(self, model: str | Path, **options: Any) -> None:
        self.model = load_model(model, **options)
        self._predictor = Predictor(self.model)
        stored = self.model.config.reading
        self._reading = DataArguments(**{name: stored[name] for name in ("attempts", "row_level") if name in stored})

    def __call__(
        self,
        requests: Sequence[Mapping[str, Any]] | None = None,
        /,
        *,
        history: History = (),
        skills: Sequence[str] | None = None,
    ) -> Any:
        """Return `{"mastery": {skill: chance}}`: the chance of a right answer, were that skill asked next.

        `history` holds `{"skill": ..., "correct": ...}`, oldest first unless they have a `time`, and with a `question`
        where the model knows questions. `skills` are by default all that the model knows. For a batch, pass a list of
        `{"history": ...}` and get a list.
        """
        batch: list[Any] = [{"history": history}] if requests is None else list(requests)
        if not all(isinstance(request, Mapping) and request.keys() == {"history"} for request in batch):
            raise UserError('Give `history=`, or a list of {"history": ...}.')
        asked = self.model.config.skills if skills is None else [skills] if isinstance(skills, str) else skills
        asked = list(map(str, asked))
        logs = [self._predictor.encoder(row_of("", self._interactions(request["history"]))) for request in batch]
        chances = self._predictor.mastery([(log, len(log.correct)) for log in logs], asked)
        results = [{"mastery": dict(zip(asked, row, strict=True))} for row in chances.tolist()]
        return results[0] if requests is None else results

    def _interactions(self, history: History) -> list[Interaction]:
        if not isinstance(history, pd.DataFrame):
            if not isinstance(history, Sequence) or not all(isinstance(item, Mapping) for item in history):
                raise UserError('A history is a list of {"skill": ..., "correct": ...}.')
            history = pd.DataFrame(list(history), dtype=object)
        if not len(history):
            return []
        table, students = read_long_table(history.assign(student="one"), self._reading, "the history")
        for group in table.skipped_rows:
            raise UserError(f"The history has {group.reason} in {group.unit} {group.rows[0]}. Fill it in.")
        return as_asked(students["one"], self._reading)
