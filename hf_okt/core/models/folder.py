"""The files of a stored model, from its folder or the Hub. Reading them needs no torch."""

import json
from pathlib import Path
from typing import Any

from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_NAME, cached_file

from hf_okt.core.errors import UserError
from hf_okt.core.hub.connection import check_download_cache, warn_unless_current
from hf_okt.core.io.writing import check_version

MODEL_FORMAT_VERSION = 1
WEIGHTS_DIGEST = "hf_okt_digest"
"""Where the header of a file of weights holds their hash."""


def model_file(model: str | Path, name: str, **hub_options: Any) -> Path:
    """The path of one file of a model, given by its folder or Hub id."""
    place = f"at the revision {hub_options['revision']}" if hub_options.get("revision") else "there"
    missing = UserError(
        f"{model} is not a trained model: no {name} was found {place}. "
        "Give the --output_dir of `hf-okt train`, or a model's Hub id. A private one needs `hf auth login`."
    )
    try:
        path = cached_file(str(model), name, **hub_options)
    except (OSError, ValueError) as error:
        if not Path(model).exists():
            check_download_cache(model)
        raise missing from error
    if path is None:
        raise missing
    return Path(path)


def weights_file(model: str | Path, name: str = SAFE_WEIGHTS_NAME, **hub_options: Any) -> Path:
    """As `model_file`, with a warning where the Hub could not confirm that a cached copy is the current one."""
    path = model_file(model, name, **hub_options)
    if not Path(model).is_dir():
        warn_unless_current(path.parent, str(model), "model", **hub_options)
    return path


def stored_config(model: str | Path, **hub_options: Any) -> dict[str, Any]:
    path = model_file(model, CONFIG_NAME, **hub_options)
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Copy or train the model again.") from error
    if not isinstance(config, dict) or not {"task", "format_version"} <= config.keys():
        raise UserError(f"{model} was not trained by hf_okt. To use it as a backbone, pass it to `hf-okt train`.")
    check_version(config, MODEL_FORMAT_VERSION, model)
    return config


def json_of(source: str | Path, name: str, **hub_options: Any) -> Any:
    """One file of any model's folder or repository. Empty where there is none, or where it cannot be fetched."""
    lenient = {"_raise_exceptions_for_missing_entries": False, "_raise_exceptions_for_connection_errors": False}
    path = cached_file(str(source), name, **lenient, **hub_options)
    return json.loads(Path(path).read_bytes()) if path else {}
