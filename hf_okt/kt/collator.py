"""Pad windows into a batch whose inputs are its targets, shifted by one."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import DataCollatorWithPadding

from hf_okt.core.models.losses import IGNORED
from hf_okt.kt.windows import NO_SKILL, Window


class DataCollatorForKT(DataCollatorWithPadding):
    """Gives, for each position of (rows, length):

    - `skill_ids` (with a last axis for several skills), `question_ids` and `labels`: the interaction to predict;
    - `input_ids` (likewise): the interaction before it, as skill + correct * `num_skills`;
    - `seen`, only where the batch has ties: the position of the last input that the prediction may see.

    Padding is `num_skills` among skills and 2 * `num_skills` among inputs, so that it looks like no real one.
    """

    def __init__(self, num_skills: int) -> None:
        super().__init__(tokenizer=None)
        self.num_skills = num_skills

    def __call__(self, features: Sequence[Window]) -> dict[str, torch.Tensor]:
        shape = len(features), max(len(window.correct) for window in features)
        skills = np.full((*shape, max(window.skills.shape[1] for window in features)), NO_SKILL)
        questions, correct, labels = np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.full(shape, IGNORED)
        in_order = np.arange(shape[1])
        seen = np.tile(in_order, (len(features), 1))
        for row, window in enumerate(features):
            length, width = window.skills.shape
            skills[row, :length, :width], questions[row, :length] = window.skills, window.questions
            correct[row, :length], seen[row, :length] = window.correct, window.seen
            labels[row, window.context : length] = window.correct[window.context :]
        padding = 2 * self.num_skills
        inputs = np.full_like(skills, padding)
        inputs[:, 1:] = np.where(skills == NO_SKILL, padding, skills + correct[..., None] * self.num_skills)[:, :-1]
        batch = {
            "input_ids": inputs,
            "skill_ids": np.where(skills == NO_SKILL, self.num_skills, skills),
            "question_ids": questions,
            "labels": labels,
            **({"seen": seen} if (seen != in_order).any() else {}),
        }
        return {name: torch.from_numpy(values) for name, values in batch.items()}
