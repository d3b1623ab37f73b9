"""A T5 model that marks mentions and clusters."""

from typing import Any, ClassVar, Self

import torch
from torch import nn
from transformers import AutoModelForSeq2SeqLM, PreTrainedModel

from hf_okt.core.distributed.launch import gathered
from hf_okt.core.errors import UserError
from hf_okt.core.finetune.model import TunedModel
from hf_okt.core.models.losses import IGNORED, TaskOutput
from hf_okt.core.training.trainer import BaseTrainingArguments
from hf_okt.coref.generation.constraints import Step
from hf_okt.coref.generation.markers import COPY, FIRST_LABEL, NEW
from hf_okt.coref.model.configuration import CorefConfig
from hf_okt.coref.model.pointer import Pointer


class CorefModel(TunedModel):
    """Under constraints, the loss is over the legal actions alone.

    The types that predict words use the backbone's output layer. The others have a small one, for the actions.
    """

    config_class: ClassVar[type[CorefConfig]] = CorefConfig
    auto_class = AutoModelForSeq2SeqLM

    def __init__(self, config: CorefConfig, backbone: PreTrainedModel) -> None:
        if not hasattr(backbone.config, "num_decoder_layers"):
            raise UserError(
                f"--model_name_or_path {config.model_name_or_path} is not of T5's family. Give one that is."
            )
        if not config.predicts_words:  # An output layer of its own would get no gradient, which DDP does not allow.
            read = set(backbone.get_decoder().get_input_embeddings().parameters())
            for weight in set(backbone.get_output_embeddings().parameters()) - read:
                weight.requires_grad_(False)
        super().__init__(config, backbone)
        size = backbone.config.hidden_size
        self.pointer = Pointer(size) if config.pointer else None
        self.head = None if config.pointer or config.predicts_words else nn.Linear(size, len(config.action_tokens))
        self.post_init()

    @classmethod
    def for_training(cls, config: Any, args: BaseTrainingArguments, trust_remote_code: bool = False) -> Self:
        """Markers start at random, as large as words: the spare rows of T5's table, which they take, are untrained."""
        model = super().for_training(config, args, trust_remote_code)
        table = model.backbone.get_decoder().get_input_embeddings()
        with torch.no_grad(), gathered(table.parameters()):
            words = table.weight[: min(config.added_tokens)].float()
            start = words.mean(0) + words.std(0) * torch.randn(len(config.added_tokens), words.shape[1]).to(words)
            for weight in (weight for weight in table.parameters() if weight.requires_grad):
                weight[slice(None) if config.lora else config.added_tokens] = start.to(weight)
        return model

    @property
    def start_token(self) -> int:
        return self.backbone.config.decoder_start_token_id

    def encode(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.backbone.get_encoder()(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state

    def decode(
        self, encoded: torch.Tensor, mask: torch.Tensor, ids: torch.Tensor, actions: torch.Tensor, cache: Any = None
    ) -> torch.Tensor:
        """The vocabulary's logits if the type predicts words, else the decoder's states. `cache` grows in place."""
        decoder = self.backbone.get_decoder()
        if self.config.seq2seq_type == "input_feed":
            embedded = decoder.get_input_embeddings()(torch.stack([ids, actions])).mean(0)
        else:
            embedded = decoder.get_input_embeddings()(ids)
        caching = {"cache": cache, "use_cache": cache is not None}
        if self.config.predicts_words:
            given = {"encoder_outputs": (encoded,), "attention_mask": mask, "decoder_inputs_embeds": embedded}
            return self.backbone(**given, **caching).logits
        given = {"encoder_hidden_states": encoded, "encoder_attention_mask": mask, "inputs_embeds": embedded}
        return decoder(**given, **caching).last_hidden_state

    def action_logits(self, decoded: torch.Tensor, step: Step, pieces: Any, clusters: Any) -> torch.Tensor:
        """(rows, steps, actions), legal or not. `pieces` and the logits of `clusters` are the pointer's."""
        if self.pointer is not None:
            return torch.cat([self.pointer.action_logits(pieces, decoded, step).float(), clusters], -1)
        if self.head is not None:
            return self.head(decoded).float()
        known = step.piece.new_tensor(self.config.action_tokens)
        tokens = known.repeat(*step.piece.shape, 1)
        tokens[..., COPY], tokens[..., NEW] = step.piece, known[(FIRST_LABEL + step.clusters).clamp(max=len(known) - 1)]
        return decoded.gather(-1, tokens).float()

    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        decoder_input_ids: torch.Tensor,
        decoder_input_actions: torch.Tensor,
        labels: torch.Tensor,
        decoder_labels: torch.Tensor | None = None,
        actions: Any = None,
        steps: Any = None,
        mentions: Any = None,
    ) -> TaskOutput:
        """Takes a batch of `DataCollatorForConstrainedSeq2Seq`.

        `logits` is (rows, steps, actions), with the illegal ones masked. For short_seq it is the vocabulary's.
        """
        encoded = self.encode(input_ids, attention_mask)
        logits = decoded = self.decode(encoded, attention_mask, decoder_input_ids, decoder_input_actions)
        if self.config.constrained:
            step, pieces, clusters = Step(*steps.unbind(-1)), None, None
            if self.pointer is not None:
                pieces, (rows, count, _) = self.pointer.read(input_ids, encoded), mentions.shape
                every = torch.arange(count, device=mentions.device).expand(rows, -1)
                clusters = self.pointer.cluster_logits(pieces, mentions, every, self.config.max_clusters)
                clusters = clusters.take_along_dim(step.mentions.clamp(max=count - 1)[..., None], 1)
            logits, labels = legal_only(self.action_logits(decoded, step, pieces, clusters), steps), actions
        losses = nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="none")
        return TaskOutput.of(losses.view_as(labels), labels != IGNORED, logits)


def legal_only(logits: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
    """`steps` has a last axis for a `Step`."""
    labels = torch.arange(logits.shape[-1] - FIRST_LABEL, device=logits.device) < steps[..., FIRST_LABEL, None]
    return logits.masked_fill(~torch.cat([steps[..., :FIRST_LABEL].bool(), labels], -1), torch.finfo(logits.dtype).min)
