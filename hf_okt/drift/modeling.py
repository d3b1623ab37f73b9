"""The model: a backbone with transformers' sequence-classification head."""

from hf_okt.core.finetune.classifier import ClassifierModel
from hf_okt.drift.configuration import DriftConfig


class DriftModel(ClassifierModel):
    """Its logits are in the order of `config.labels`."""

    config_class = DriftConfig
