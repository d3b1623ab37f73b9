"""What a task gives to join the contract, and tiny random backbones to give it with."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Case:
    """Returned by `case(folder, request)` in `tasks/TASK.py`. Flags are text, split at spaces."""

    data: Path
    """Simulated, with 12 or more rows in training."""
    counts: dict
    """What `inspect --json` must hold."""
    metric: str
    """One that the model and a baseline have."""
    request: dict
    """The keyword arguments of one call of the pipeline."""
    predicted: set
    """Fields that each record of `predict` has."""
    train: str = ""
    """Flags that make the model tiny, and turn off any dropout."""
    noise: str = ""
    """Flags that turn dropout on, for the test of resuming."""
    reading: str = ""
    """Data flags, for `export` and `train`."""
    commands: dict = field(default_factory=dict)
    """Further flags of `evaluate`, `predict` and `report`."""
    backbone: Path | None = None


def tiny_backbone(kind, folder, texts):
    """Save a random `bert`, `gpt2`, `t5` or `untied_t5` without dropout, and a tokenizer trained on `texts`."""
    import torch
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    backend = Tokenizer(models.BPE(unk_token="<unk>"))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    special = ["<pad>", "</s>", "<unk>", "<s>"]
    backend.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=200, special_tokens=special, show_progress=False))
    tokens = {"eos_token": "</s>", "unk_token": "<unk>"} | ({} if kind == "gpt2" else {"pad_token": "<pad>"})
    if kind != "gpt2":
        start = "<s> " if kind == "bert" else ""
        backend.post_processor = processors.TemplateProcessing(
            single=f"{start}$A </s>", pair=f"{start}$A </s> $B:1 </s>:1", special_tokens=[("<s>", 3), ("</s>", 1)]
        )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, model_max_length=128, **tokens)
    torch.manual_seed(0)
    if kind == "bert":
        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
        sizes |= {"max_position_embeddings": 128, "hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
        config = transformers.BertConfig(vocab_size=len(tokenizer), initializer_range=0.2, **sizes)
        model = transformers.BertForMaskedLM(config)  # It has no pooler, as many encoders' checkpoints have none.
    elif kind == "gpt2":
        sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 128, "bos_token_id": 1, "eos_token_id": 1}
        sizes |= {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
        config = transformers.GPT2Config(vocab_size=len(tokenizer), initializer_range=0.2, **sizes)
        model = transformers.GPT2LMHeadModel(config)
    else:
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2, "dropout_rate": 0.0}
        config = transformers.T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, **sizes)
        model = transformers.T5ForConditionalGeneration(config)
        if kind == "untied_t5":
            model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)
