"""A backbone with transformers' sequence-classification head."""

from dataclasses import field
from typing import Any

from hf_okt.core.finetune.classifier import ClassifierConfig, ClassifierModel


class TopicsConfig(ClassifierConfig):
    model_type = "topics"

    task: str = "topics"
    topics: list[str] = field(default_factory=list)

    def purpose(self) -> str:
        return f"A model that sorts the posts of a course's forum into {len(self.topics)} topics."

    def example_request(self) -> dict[str, Any]:
        return {"text": "When is the exam?"}


class TopicsModel(ClassifierModel):
    config_class = TopicsConfig
