"""Padding collators. They find each row's history by its `submission` id."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from datasets import Dataset
from torch.nn.utils.rnn import pad_sequence
from transformers import DataCollatorWithPadding, PreTrainedTokenizerBase

from hf_okt.core.arguments import settings_of
from hf_okt.core.models.losses import IGNORED
from hf_okt.courses.features import STEP_OUTCOMES, centred
from hf_okt.courses.history import Histories, History, ProblemView, Submission, Window
from hf_okt.courses.targets import targets_of
from hf_okt.okt.data.prompts import Example, Prompter, PromptSettings, Tokens

Row = Mapping[str, Any]


class Query(NamedTuple):
    """One thing to predict, and the histories to predict it from."""

    row: Row
    submission: Submission
    problem: ProblemView
    state: History
    context: History


class DataCollatorForGranularDKT(DataCollatorWithPadding):
    """Batches histories and outcomes, with no prompt.

    A row needs only `submission`: one id, or a list of them for a per-student batch. Its optional `state_from` and
    `context_from` name another submission, whose history then stands in for its own.

    The batch holds three dicts:
    - `texts`: `ids` (tokens,) and `offsets` (texts,) of each distinct text. The other two refer to texts by position.
    - `history`: `outcomes` (windows, steps, 6); `step`, `statement`, `code` and optionally `embedding`, one per past
      submission; `window` and `length`, one per row.
    - `targets`: `statement`, `problem_key` and `features`, one per row; `key`, `kind`, `text`, `previous` and `label`,
      all (rows, targets). Padding has the key 0, and a target without an outcome the label -100.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, course: Histories | Dataset | Mapping[str, Dataset]) -> None:
        super().__init__(tokenizer)
        self.histories = Histories.of(course)
        self.tokens = Tokens(tokenizer)

    def __call__(self, features: Sequence[Row]) -> dict[str, Any]:
        return self.without_prompts(features)

    def settings(self) -> dict[str, Any]:
        """What a saved model must know to build these batches again."""
        return {"label_type": self.histories.label_type, "max_history": self.histories.max_history}

    def queries(self, rows: Iterable[Row]) -> list[Query]:
        queries = []
        for row in rows:
            for name in [row["submission"]] if isinstance(row["submission"], str) else row["submission"]:
                state, context = (self.histories[row.get(source) or name] for source in ("state_from", "context_from"))
                submission = self.histories.submissions[name]
                queries.append(Query(row, submission, self.histories.problems[submission.problem], state, context))
        return queries

    def without_prompts(self, rows: Sequence[Row]) -> dict[str, Any]:
        queries = self.queries(rows)
        texts = _Positions()
        batch = {"history": self._history(queries, texts), "targets": self._targets(queries, texts)}
        return {"texts": self.bag(texts), **batch}

    def bag(self, texts: Iterable[str]) -> dict[str, torch.Tensor]:
        ids = self.tokens.many(texts)
        offsets = np.cumsum([0, *map(len, ids[:-1])])
        return {"ids": torch.from_numpy(np.concatenate(ids)).long(), "offsets": torch.tensor(offsets)}

    def _history(self, queries: list[Query], texts: "_Positions") -> dict[str, torch.Tensor]:
        lengths: dict[Window, int] = {}
        for query in queries:
            lengths[query.state.window] = max(query.state.length, lengths.get(query.state.window, 0))
        steps = max(1, *lengths.values())
        outcomes = np.zeros((len(lengths), steps, STEP_OUTCOMES), np.float32)
        past: list[tuple[int, Submission]] = []
        for position, (window, length) in enumerate(lengths.items()):
            outcomes[position, :length] = window.outcomes[:length]
            past += [(position * steps + step, earlier) for step in range(length) for earlier in window.steps[step]]
        windows = {window: position for position, window in enumerate(lengths)}
        indices = {
            "step": [step for step, _ in past],
            "statement": [texts[self.histories.problems[earlier.problem].statement] for _, earlier in past],
            "code": [texts[earlier.code or ""] for _, earlier in past],
            "window": [windows[query.state.window] for query in queries],
            "length": [query.state.length for query in queries],
        }
        history = {name: torch.tensor(values, dtype=torch.long) for name, values in indices.items()}
        if size := self.histories.embedding_size:
            vectors = [np.zeros(size) if earlier.embedding is None else earlier.embedding for _, earlier in past]
            history["embedding"] = torch.from_numpy(np.array(vectors, np.float32).reshape(-1, size))
        return {**history, "outcomes": torch.from_numpy(outcomes)}

    def _targets(self, queries: list[Query], texts: "_Positions") -> dict[str, torch.Tensor]:
        features, rows = [], []
        for query in queries:
            previous = query.state.previous_attempt(query.submission.problem)
            features.append(query.state.features(query.submission.problem))
            targets = targets_of(query.submission, query.problem, previous, self.histories.label_type)
            rows.append(
                [
                    (t.key, t.kind, texts[t.text], centred(t.previous), IGNORED if t.label is None else t.label)
                    for t in targets
                ]
            )
        width = max(map(len, rows))
        # Keys have 52 bits, so float64 holds them exactly.
        table = torch.tensor([row + [(0, 0, 0, 0, IGNORED)] * (width - len(row)) for row in rows], dtype=torch.float64)
        key, kind, text, before, label = table.unbind(-1)
        return {
            "statement": torch.tensor([texts[query.problem.statement] for query in queries]),
            "problem_key": torch.tensor([query.problem.key for query in queries]),
            "features": torch.from_numpy(np.array(features, np.float32)),
            "key": key.long(),
            "kind": kind.long(),
            "text": text.long(),
            "previous": before.float(),
            "label": label.float(),
        }


class DataCollatorForOKT(DataCollatorForGranularDKT):
    """Adds `input_ids`, `attention_mask`, `prompt_mask` and `labels`, all (rows, tokens), to histories and outcomes.

    Only the code and EOS carry labels. The settings are `prompt_format`, `instruction`, `context_tokens` and
    `max_length`.
    """

    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, course: Histories | Dataset | Mapping[str, Dataset], **settings: Any
    ) -> None:
        super().__init__(tokenizer, course)
        prompt = PromptSettings(**settings)
        prompt.check_prompt_settings()
        self.max_length = prompt.max_length = min(prompt.max_length, tokenizer.model_max_length)
        self.prompter = Prompter(tokenizer, self.tokens, prompt)

    def __call__(self, features: Sequence[Row]) -> dict[str, Any]:
        return {**self._padded(self.examples(features), "right"), **self.without_prompts(features)}

    def for_generation(self, rows: Sequence[Row]) -> dict[str, Any]:
        """The prompts alone, padded on the left."""
        batch = self._padded([example.without_answer() for example in self.examples(rows)], "left")
        del batch["labels"]
        return {**batch, **self.without_prompts(rows)}

    def settings(self) -> dict[str, Any]:
        return super().settings() | settings_of(PromptSettings, self.prompter.settings)

    def examples(self, rows: Iterable[Row]) -> list[Example]:
        return [self.example(query) for query in self.queries(rows)]

    def example(self, query: Query) -> Example:
        context = query.context.context(query.submission.problem)
        return self.prompter.example(query.submission, query.problem, context, query.submission.code)

    def truncations(self, rows: Iterable[Row]) -> dict[str, int]:
        """In how many of the rows the context, the statement and the code are cut."""
        counts = Counter(part for query in self.queries(rows) for part in self.example(query).cut)
        return {part: counts[part] for part in ("context", "statement", "code")}

    def _padded(self, examples: list[Example], side: str) -> dict[str, torch.Tensor]:
        def pad(rows: Iterable[list[int]], value: int) -> torch.Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], True, value, side)

        # Masks come from lengths, so any token can pad, and a tokenizer without a pad token needs no change.
        filler = self.tokenizer.eos_token_id if self.tokenizer.pad_token_id is None else self.tokenizer.pad_token_id
        return {
            "input_ids": pad((e.prompt + e.answer for e in examples), filler),
            "attention_mask": pad(([1] * (len(e.prompt) + len(e.answer)) for e in examples), 0),
            "prompt_mask": pad(([1] * len(e.prompt) + [0] * len(e.answer) for e in examples), 0),
            "labels": pad(([IGNORED] * len(e.prompt) + e.answer for e in examples), IGNORED),
        }


class _Positions(dict[str, int]):
    """Numbers texts in the order in which they are first asked for."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]
