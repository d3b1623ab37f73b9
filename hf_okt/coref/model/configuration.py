"""The configuration of a coreference model."""

from dataclasses import dataclass, field
from typing import Any, Self

from hf_okt.core.arguments import at_least, option, within
from hf_okt.core.errors import UserError
from hf_okt.core.finetune.model import TunedConfig, TuningSettings
from hf_okt.coref.generation.markers import Markers, Marking


@dataclass(kw_only=True)
class ModelSettings(TuningSettings, Marking):
    model_name_or_path: str = option("google-t5/t5-small", "The backbone: a T5 model's Hub id or folder.")
    pointer: bool | None = option(
        None,
        "Score actions from the source at hand, and clusters by their mentions. Default: where the marking allows.",
    )
    decoder_layers: int | None = option(
        None, "Keep so many layers of the decoder, or all with 0. Default: 1 with --pointer."
    )
    dropout: float = option(0.0, "The share of the backbone's units that training drops.")


class CorefConfig(TunedConfig, ModelSettings):
    """A model's settings, named as the flags of `hf-okt train coref`."""

    model_type = "coref"

    task: str = "coref"
    model_name_or_path: str = ModelSettings.__dataclass_fields__["model_name_or_path"]  # type: ignore[assignment]
    action_tokens: list[int] = field(default_factory=list)
    """The token of each action."""

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.settle_marking()
        may_point = self.seq2seq_type in ("action", "input_feed") and bool(self.add_mention_end)
        if self.pointer and not may_point:
            raise UserError("--pointer needs --seq2seq_type action or input_feed, with --add_mention_end true.")
        self.pointer = may_point if self.pointer is None else self.pointer
        self.decoder_layers = int(self.pointer) if self.decoder_layers is None else self.decoder_layers
        at_least(self, 0, "decoder_layers")
        within(self, 0, 1, "dropout")

    def learn(self, markers: Markers) -> Self:
        self.added_tokens, self.action_tokens = markers.added, markers.tokens
        return self

    def backbone_overrides(self) -> dict[str, Any]:
        layers = {"num_decoder_layers": self.decoder_layers} if self.decoder_layers else {}
        # A CPU's fused attention is the slower one in training, and no fused kernel takes T5's position bias whole.
        return {"dropout_rate": self.dropout, "attn_implementation": "eager", **layers}

    def purpose(self) -> str:
        return "A coreference model. It finds the mentions in a text, and says which of them refer to the same thing."

    def example_request(self) -> dict[str, Any]:
        return {"text": "Ann called her brother. He did not answer her."}
