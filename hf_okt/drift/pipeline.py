"""A trained model as a function of one text."""

from pathlib import Path
from typing import Any

from hf_okt.core.pipelines import Texts, answer_texts
from hf_okt.drift.folder import load_model
from hf_okt.drift.inference import Predictor


class Pipeline:
    def __init__(self, model: str | Path, **options: Any) -> None:
        self.model = load_model(model, **options)
        self._predictor = Predictor(self.model, options.get("token"), options.get("trust_remote_code", False))

    def __call__(self, text: Texts) -> Any:
        """Return `{"label": ..., "probabilities": {label: chance}}`, with the likeliest label first.

        For a batch, pass a list of texts or of `{"text": ...}`, and get a list.
        """
        return answer_texts(text, self._labels)

    def _labels(self, texts: list[str]) -> list[dict[str, Any]]:
        results = []
        for chances in self._predictor.probabilities([text.strip() for text in texts]).tolist():
            ranked = sorted(zip(self.model.config.labels, chances, strict=True), key=lambda pair: -pair[1])
            results.append({"label": ranked[0][0], "probabilities": dict(ranked)})
        return results
