"""`hf-okt train coref`: from annotated documents to a model folder."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from hf_okt.core.errors import UserError, listing
from hf_okt.core.models.backbone import load_tokenizer
from hf_okt.core.training import run as runs
from hf_okt.coref.arguments import DataArguments
from hf_okt.coref.builder import CorefBuilder
from hf_okt.coref.data.documents import nested
from hf_okt.coref.generation.markers import Markers, with_markers
from hf_okt.coref.model.configuration import CorefConfig, ModelSettings
from hf_okt.coref.model.modeling import CorefModel
from hf_okt.coref.trainer import CorefTrainer, CorefTrainingArguments

logger = logging.getLogger(__name__)

_DEFAULTS = {
    "num_train_epochs": 2,
    "learning_rate": 1e-3,
    "per_device_train_batch_size": 2,
    "per_device_eval_batch_size": 2,
    "warmup_steps": 0.05,
    "adam_beta2": 0.98,
}


def main(argv: Sequence[str], recipe: Mapping[str, Any] | None = None) -> None:
    train(*parse(argv, recipe))


def parse(
    argv: Sequence[str], recipe: Mapping[str, Any] | None = None, program: str = "hf-okt train coref"
) -> tuple[DataArguments, runs.BackboneRunArguments, CorefConfig, CorefTrainingArguments]:
    classes = [DataArguments, runs.BackboneRunArguments, ModelSettings, CorefTrainingArguments]
    data, run, settings, args = runs.parse_training(program, classes, argv, _DEFAULTS, recipe)
    return data, run, CorefConfig(**vars(settings) | {"reading": data.stored()}), args


def train(
    data: DataArguments, run: runs.BackboneRunArguments, config: CorefConfig, args: CorefTrainingArguments
) -> None:
    if not (started := runs.start_run(config, args, lambda: CorefBuilder(data))):
        return
    built, checkpoint = started
    training, validation = (list(built.splits.get(split, ())) for split in ("train", "validation"))
    if bare := [document["document"] for document in (*training, *validation) if document["clusters"] is None]:
        raise UserError(f"{built.name}: the documents {listing(bare)} have no `clusters`. Annotate or remove them.")
    mentions = [[span for cluster in document["clusters"] for span in cluster] for document in training]
    if crossing := sum(len(spans) - len(nested(spans)) for spans in mentions):
        logger.warning(
            "%s mentions cross an earlier one, which markers cannot show. They are not trained on.", crossing
        )
    tokenizer = with_markers(load_tokenizer(config, run.trust_remote_code), config)
    model = CorefModel.for_training(config.learn(Markers.of(tokenizer, config)), args, run.trust_remote_code)
    trainer = CorefTrainer(
        model, args, processing_class=tokenizer, train_dataset=training, eval_dataset=validation or None
    )
    runs.fit(trainer, run, built, checkpoint)
    runs.finish_run(trainer)
