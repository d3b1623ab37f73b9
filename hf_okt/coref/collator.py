"""Pad segments into a batch, with what is legal at each step of their targets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from transformers import DataCollatorWithPadding

from hf_okt.core.errors import UserError
from hf_okt.core.models.losses import IGNORED
from hf_okt.coref.data.segments import Source
from hf_okt.coref.generation.constraints import Grammar, State, is_legal
from hf_okt.coref.generation.markers import Markers, Marking


def padded(rows: Sequence[Sequence[Any]], value: int, width: int | None = None) -> torch.Tensor:
    """(rows, longest) of numbers, or (rows, longest, `width`) of tuples. `longest` is at least 1."""
    table = np.full((len(rows), max(1, *map(len, rows)), *([width] if width else [])), value, np.int64)
    for own, row in zip(table, rows, strict=True):
        if len(row):
            own[: len(row)] = row
    return torch.from_numpy(table)


class DataCollatorForConstrainedSeq2Seq(DataCollatorWithPadding):
    """Takes segments with `input_ids`, `word_ids`, `labels` and `decoder_labels`, and pads them on the right.

    It gives `input_ids` and `attention_mask`, both (rows, pieces), and for each of (rows, steps):

    - `labels` and `decoder_labels`, padded with -100;
    - `decoder_input_ids` and `decoder_input_actions`: `decoder_labels` and `labels`, shifted by one;
    - unless the type is short_seq, `actions`, which number the labels, and `steps`, with a last axis for a `Step`.

    With those come `mentions`, (rows, mentions, 3). The tokenizer must know the markers.
    """

    def __init__(self, tokenizer: Any, marking: Marking, decoder_start_token_id: int) -> None:
        super().__init__(tokenizer)
        self.markers, self.decoder_start_token_id = Markers.of(tokenizer, marking), decoder_start_token_id

    def sources(self, sources: Sequence[Source]) -> dict[str, torch.Tensor]:
        return {
            "input_ids": padded([source.ids for source in sources], self.tokenizer.pad_token_id),
            "attention_mask": padded([[1] * len(source.ids) for source in sources], 0),
        }

    def __call__(self, features: Sequence[Mapping[str, Any]]) -> dict[str, torch.Tensor]:
        sources = [Source(feature["input_ids"], feature["word_ids"]) for feature in features]
        batch = self.sources(sources)
        for name, shifted in {"labels": "decoder_input_actions", "decoder_labels": "decoder_input_ids"}.items():
            batch[name] = padded([feature[name] for feature in features], IGNORED)
            inputs = [[self.decoder_start_token_id, *feature[name][:-1]] for feature in features]
            batch[shifted] = padded(inputs, self.tokenizer.pad_token_id)
        if self.markers.marking.constrained:
            actions, steps, mentions = zip(*map(self._replay, sources, (f["labels"] for f in features)), strict=True)
            batch["actions"], batch["mentions"] = padded(actions, IGNORED), padded(mentions, 0, 3)
            batch["steps"] = padded(steps, 0, len(steps[0][0]))
        return batch

    def _replay(self, source: Source, labels: Sequence[int]) -> tuple[Sequence[Any], ...]:
        grammar, state, actions, steps = Grammar(source, self.markers), State(), [], []
        for token in labels:
            actions.append(grammar.action_of(state, token))
            steps.append(grammar.step(state))
            if not is_legal(steps[-1], actions[-1]):
                raise UserError(f"Label {len(steps)} of a segment is no legal action. Encode it with the same marking.")
            state = grammar.after(state, actions[-1])
        return actions, steps, state.mentions
