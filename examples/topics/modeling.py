"""A backbone with transformers' sequence-classification head, and its Trainer."""

from typing import Any

from transformers import DataCollatorWithPadding

from hf_okt.core.finetune.classifier import ClassifierModel, ClassifierTrainer
from hf_okt.core.finetune.labelling import Encoder, LabellingConfig
from hf_okt.core.models.backbone import load_tokenizer
from hf_okt.core.models.loading import Built


class TopicsConfig(LabellingConfig):
    model_type = "topics"
    task: str = "topics"


class TopicsModel(ClassifierModel):
    config_class = TopicsConfig


def new_trainer(built: Built, config: TopicsConfig, run: Any, args: Any) -> ClassifierTrainer:
    config.learn_labels(built.rows_in("all")["topic"])
    tokenizer = load_tokenizer(config, run.trust_remote_code)
    model = TopicsModel.for_training(config, args, run.trust_remote_code)
    encoder, examples = Encoder(model, tokenizer), {}
    for split, rows in built.splits.items():
        pairs = zip(encoder(rows["post"][:]), rows["topic"], strict=True)
        examples[split] = [features | {"label": encoder.labels[topic]} for features, topic in pairs]
    collator = DataCollatorWithPadding(tokenizer)
    return ClassifierTrainer(model, args, collator, examples["train"], examples.get("validation"))
