"""The card of a shared model. It is made of settings and aggregate figures alone."""

import json
from collections.abc import Mapping
from typing import Any

from huggingface_hub import ModelCardData

from hf_okt.core.console import figure_text
from hf_okt.core.evaluation.summary import CANNOT_TELL

_TEMPLATE = """\
---
{metadata}
---

# {name}

{purpose} It was trained with `hf_okt`.

{base}

**A model can repeat its training data.** No row of the data and no student id is in these files, but the weights were
trained on that data, and may give parts of it away, names included. Share the model only with those who may see the
data. Predictions about students are for helping them, and no grade should rest on them alone.

## Use

```python
import hf_okt

model = hf_okt.pipeline({source})
print(model({call}))
```

## Results

{results}

## Settings

```json
{settings}
```
"""


def model_card(config: Any, repo_id: str, revision: str | None, evaluation: Mapping[str, Any] | None) -> str:
    """The README of a model whose `shared` configuration is `config`."""
    backbone = getattr(config, "model_name_or_path", None)
    source = [json.dumps(repo_id), *([f"revision={json.dumps(revision)}"] if revision else [])]
    if backbone is None:
        base = "It has no base model."
    elif backbone:
        pinned = f", at `{config.model_revision}`" if config.model_revision else ""
        base = f"Its base model is `{backbone}`{pinned}."
    else:
        base = "Its base model was a local folder, which you need a copy of: put its path in the place of `BACKBONE`."
        source.append('model_name_or_path="BACKBONE"')
    metadata = ModelCardData(
        library_name="hf_okt",
        tags=["education", config.task],
        base_model=backbone or None,
        base_model_relation=("adapter" if getattr(config, "lora", True) else "finetune") if backbone else None,
    )
    return _TEMPLATE.format(
        metadata=metadata.to_yaml(),
        name=repo_id.rpartition("/")[2],
        purpose=config.purpose(),
        base=base if backbone is None else f"{base} This repository holds only the trained parts and the tokenizer.",
        source=", ".join(source),
        call=", ".join(f"{name}={value!r}" for name, value in config.example_request().items()),
        results=_results(evaluation) if evaluation else _NOT_EVALUATED,
        settings=json.dumps(config.card_settings(), indent=2, ensure_ascii=False),
    )


_NOT_EVALUATED = (
    "These weights have not been evaluated. To put their metrics here, beside the baselines', run `hf-okt evaluate` on "
    "the model's folder, then `hf_okt.push_to_hub(FOLDER, REPOSITORY)`."
)


def _results(evaluation: Mapping[str, Any]) -> str:
    def figure(system: str, values: Mapping[str, Any], metric: str) -> str:
        return figure_text(values[metric], evaluation["intervals"][system].get(metric))

    settings = evaluation["settings"]
    scope = f"the {settings['split']} split"
    if settings.get("changed_retries"):
        scope += " (changed retries only)"
    intro = f"On {scope}, with 95% intervals."
    if evaluation.get("leaking"):
        intro += " **These figures leak:** the model could see what it was asked to predict."
    elif evaluation.get("leaking", False) is None:
        intro += f" **{CANNOT_TELL}**"
    lines = [intro, "", "| Metric | Rows | Model | Baselines |", "|---|---|---|---|"]
    for metric in evaluation["model"]:
        baselines = [
            f"`{name}` {figure(name, values, metric)}"
            for name, values in evaluation["baselines"].items()
            if metric in values
        ]
        rows = f"{evaluation['rows'][metric]:,}" if metric in evaluation["rows"] else ""
        lines.append(
            f"| `{metric}` | {rows} | {figure('model', evaluation['model'], metric)} | {'<br>'.join(baselines)} |"
        )
    return "\n".join(lines)
