"""The Trainer of grading."""

import logging
from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import EvalPrediction

from hf_okt.core.console import figure_text
from hf_okt.core.finetune.classifier import ClassifierTrainer
from hf_okt.core.models.backbone import load_tokenizer
from hf_okt.core.models.loading import Built
from hf_okt.grading.configuration import GradingConfig
from hf_okt.grading.inference import truncation_notes
from hf_okt.grading.metrics import Scores
from hf_okt.grading.modeling import GradingModel
from hf_okt.grading.wording import Wording

logger = logging.getLogger(__name__)

_FEWEST_TO_FIT_ON = 10


class GradingTrainer(ClassifierTrainer):
    """Trains a `GradingModel`'s head, whose figures it logs. Then it fits the wording, and the share of each."""

    def row_metrics(self, found: EvalPrediction) -> dict[str, float]:
        scores = self.model.scores_of(found.predictions["logits"][:, 0])
        return Scores(keep_in_memory=True).compute(predictions=scores, references=found.label_ids)

    def row_lengths(self, rows: Any) -> list[int]:
        return [len(self.data_collator.encode(row).input_ids) for row in rows]

    def train(self, *arguments: Any, **named: Any) -> Any:
        config, training = self.model.config, pd.DataFrame(list(self.train_dataset))
        config.learn(training["score_avg"])
        config.fitted_head_share = 1.0
        output = super().train(*arguments, **named)
        wording = Wording.fit(training, (training["score_avg"] - config.mean) / config.spread)
        with self._stored_parameters() as weights:
            for name, table in wording._asdict().items():
                weights[f"wording_{name}"].copy_(torch.from_numpy(table).float())
        config.fitted_head_share = self._best_share(wording) if config.head_share is None else config.head_share
        logger.info("The head's share of a score is %.2f. The rest is the wording's.", config.fitted_head_share)
        return output

    def _best_share(self, wording: Wording) -> float:
        """The head's share with the least squared error on the validation split, or a half if that is too small."""
        if self.eval_dataset is None or len(self.eval_dataset) < _FEWEST_TO_FIT_ON:
            return 0.5
        rows, logits = pd.DataFrame(list(self.eval_dataset)), self.predict(self.eval_dataset).predictions["logits"]
        by_head, by_wording = map(self.model.scores_of, (logits[:, 0], wording.predict(rows)))
        (share,), *_ = np.linalg.lstsq((by_head - by_wording)[:, None], rows["score_avg"] - by_wording)
        share = float(np.clip(share, 0, 1))
        blend = share * by_head + (1 - share) * by_wording
        for name, scores in {"the head": by_head, "the wording": by_wording, "both": blend}.items():
            found = Scores(keep_in_memory=True).compute(predictions=scores, references=rows["score_avg"])
            figures = (figure_text(found.get(metric)) for metric in ("rmse", "pearson"))
            logger.info("On validation, with %s: RMSE %s, Pearson %s.", name, *figures)
        return share


def new_trainer(built: Built, config: GradingConfig, run: Any, args: Any) -> GradingTrainer:
    config.learn(built.splits["train"].to_pandas()["score_avg"])  # Before any download, since it may refuse the scores.
    tokenizer = load_tokenizer(config, run.trust_remote_code)
    model = GradingModel.for_training(config, args, run.trust_remote_code)
    collator = model.collator(tokenizer)
    training = built.splits["train"].to_list()
    validation = sorted(built.splits.get("validation", ()), key=lambda row: len(collator.encode(row).input_ids))
    for note in truncation_notes([collator.encode(row).truncated for row in training + validation], collator):
        logger.warning(note)
    return GradingTrainer(model, args, collator, train_dataset=training, eval_dataset=validation or None)
