"""Lay a question, its reference answer and a student's answer out as one row of tokens."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import DataCollatorWithPadding, PreTrainedTokenizerBase

from hf_okt.core.errors import UserError
from hf_okt.grading.reading import TEXTS

# The first text is the premise, and the second the hypothesis: a good answer entails the reference.
_PAIR = (("question", "student_answer"), ("desired_answer",))


class Encoded(NamedTuple):
    input_ids: list[int]
    token_type_ids: list[int]
    truncated: bool


class DataCollatorForGrading(DataCollatorWithPadding):
    """Takes rows with `question`, `desired_answer`, `student_answer` and, for `labels`, `score_avg`.

    - For an encoder: the tokenizer's own text pair, of question and answer, and reference. Padding is on the right.
    - With `decoder`: the three fields, each ended by EOS. Padding is on the left.

    A row of over `max_length` tokens loses the end of its question, then that of its reference, and only when nothing
    is left of those, the end of the student's answer.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, decoder: bool = False, max_length: int = 512) -> None:
        super().__init__(tokenizer, max_length=min(max_length, tokenizer.model_max_length))
        self.decoder = decoder
        self._layout = self._fields_layout() if decoder else self._pair_layout()
        self._room = self.max_length - sum(isinstance(part, int) for part, _ in self._layout)

    def _fields_layout(self) -> list[tuple[int | str, int]]:
        """Each part of a layout is a token or a field's name, with its token type."""
        if self.tokenizer.eos_token_id is None:
            raise UserError("This decoder's tokenizer has no EOS token. Choose another --model_name_or_path.")
        return [(part, 0) for field in TEXTS for part in (field, self.tokenizer.eos_token_id)]

    def _pair_layout(self) -> list[tuple[int | str, int]]:
        sample = self.tokenizer("a", "a", return_token_type_ids=True)
        tokens = zip(sample.sequence_ids(), sample["token_type_ids"], sample["input_ids"], strict=True)
        return [
            (part, kind)
            for (text, kind), run in groupby(tokens, lambda token: token[:2])
            for part in ([token[2] for token in run] if text is None else _PAIR[text])
        ]

    def encode(self, row: Mapping[str, Any]) -> Encoded:
        joined = () if self.decoder else [field for fields in _PAIR for field in fields[1:]]
        texts = [f" {row[field]}" if row[field] and field in joined else row[field] or "" for field in TEXTS]
        tokens = self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]
        kept, room = {}, self._room
        for field, ids in zip(reversed(TEXTS), reversed(tokens), strict=True):
            kept[field] = ids[:room]
            room -= len(kept[field])
        parts = [(kept[part] if isinstance(part, str) else [part], kind) for part, kind in self._layout]
        input_ids, kinds = [token for ids, _ in parts for token in ids], [kind for ids, kind in parts for _ in ids]
        return Encoded(input_ids, kinds, sum(map(len, tokens)) > self._room)

    def __call__(self, features: Sequence[Mapping[str, Any]]) -> dict[str, torch.Tensor]:
        def padded(rows: Sequence[list[int]], value: int = 0) -> torch.Tensor:
            side = "left" if self.decoder else "right"
            return pad_sequence([torch.tensor(row) for row in rows], True, value, side)

        input_ids, kinds, _ = zip(*map(self.encode, features), strict=True)
        fillers = (self.tokenizer.pad_token_id, self.tokenizer.eos_token_id, 0)
        batch = {
            "input_ids": padded(input_ids, next(token for token in fillers if token is not None)),
            "attention_mask": padded([[1] * len(row) for row in input_ids]),
        }
        if not self.decoder and "token_type_ids" in self.tokenizer.model_input_names:
            batch["token_type_ids"] = padded(kinds)
        if all(row.get("score_avg") is not None for row in features):
            batch["labels"] = torch.tensor([float(row["score_avg"]) for row in features])
        return batch
