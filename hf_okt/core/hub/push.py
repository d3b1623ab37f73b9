"""Share models on the Hugging Face Hub."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import CommitInfo, HfApi, get_token, is_offline_mode
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, HTTPError
from huggingface_hub.utils import validate_repo_id
from transformers.utils import SAFE_WEIGHTS_NAME

from hf_okt.core.errors import UserError
from hf_okt.core.evaluation.metrics_file import METRICS_FILE
from hf_okt.core.hub.connection import reason_of, retrying
from hf_okt.core.hub.model_card import model_card
from hf_okt.core.hub.staging import TOKENIZER_FILES, evaluation_of, stage

logger = logging.getLogger(__name__)

COMMIT_MESSAGE = "Upload the model"


@contextmanager
def _explained(repo_id: str, aftermath: str = "") -> Iterator[None]:
    try:
        with retrying():
            yield
    except UserError as error:
        raise UserError(f"{error}{aftermath}") from error.__cause__
    # The client wraps the failure of a large file's upload in a RuntimeError.
    except (HTTPError, OSError, ValueError, RuntimeError) as error:
        cause = error.__cause__ if isinstance(error, RuntimeError) and error.__cause__ else error
        if isinstance(cause, HfHubHTTPError):
            denied = cause.response.status_code in (401, 403, 404)
            remedy = "Run `hf auth login` with a token that may write there." if denied else "Try again later."
        else:
            remedy = "Check the connection, and try again."
        raise UserError(f"Cannot push to {repo_id} ({reason_of(cause)}). {remedy}{aftermath}") from error


def _client(repo_id: str, token: str | None) -> HfApi:
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise UserError(f"{repo_id!r} cannot name a repository. Give a --hub_model_id like your-name/cs1.") from error
    if is_offline_mode():
        raise UserError("Pushing needs the Hub, and HF_HUB_OFFLINE is set. Unset it, or push later from elsewhere.")
    if not (token or get_token()):
        raise UserError("Pushing needs a token with write access. Run `hf auth login`, or set HF_TOKEN.")
    return HfApi(token=token, library_name="hf_okt")


def _repo_id_of(args: Any) -> str:
    return args.hub_model_id or Path(args.output_dir).resolve().name


def check_push(args: Any) -> None:
    """Refuse, before any work, a run that could not push its model. Nothing is created yet."""
    if not args.push_to_hub:
        return
    if "checkpoint" in getattr(args.hub_strategy, "value", args.hub_strategy):
        raise UserError("--hub_strategy: checkpoints name students, so they are never pushed. Leave the flag out.")
    client = _client(_repo_id_of(args), args.hub_token)
    if os.environ.get("RANK", "0") == "0":  # The Hub answers this only a few times a minute.
        with _explained(_repo_id_of(args)):
            client.whoami()


def _open_repository(client: HfApi, repo_id: str, private: bool | None) -> str:
    """Create it if need be, and return its full id."""
    repo_id = client.create_repo(repo_id, private=private is not False, exist_ok=True).repo_id
    client.auth_check(repo_id, write=True)
    is_private = client.model_info(repo_id).private
    if private is not False and not is_private:
        raise UserError(
            f"{repo_id} exists and is public. To publish the model there, pass --hub_private_repo false "
            "(in Python, private=False). Otherwise choose another repository."
        )
    if private is False and is_private:
        logger.warning("%s is private, and stays so. Its settings on the Hub can make it public.", repo_id)
    return repo_id


def push_folder(
    folder: Path,
    config: Any,
    repo_id: str,
    *,
    metrics: Path | None,
    private: bool | None = None,
    token: str | None = None,
    revision: str | None = None,
    commit_message: str | None = None,
    base_model: str | None = None,
    aftermath: str = "",
) -> CommitInfo:
    """Upload, in one commit, what may be shared of the model in `folder`. The folder is only read."""
    shared = config.shared(base_model)
    with tempfile.TemporaryDirectory() as staging:
        stage(folder, shared, Path(staging))
        evaluation = evaluation_of(Path(staging, SAFE_WEIGHTS_NAME), metrics)
        with _explained(repo_id, aftermath):
            client = _client(repo_id, token)
            repo_id = _open_repository(client, repo_id, private)
            if revision and not revision.startswith("refs/pr/"):
                client.create_branch(repo_id, branch=revision, exist_ok=True)
            Path(staging, "README.md").write_text(model_card(shared, repo_id, revision, evaluation), encoding="utf-8")
            commit = client.upload_folder(
                repo_id=repo_id,
                folder_path=staging,
                revision=revision,
                commit_message=commit_message or COMMIT_MESSAGE,
                delete_patterns=list(TOKENIZER_FILES),  # An earlier model's tokenizer must not stay behind.
            )
    if shared.has_tokenizer and not shared.model_name_or_path:
        logger.warning(
            "The backbone is a local folder, whose path is not uploaded. Whoever loads %s must give "
            "--model_name_or_path. If the backbone is on the Hub, push again with base_model= its id.",
            repo_id,
        )
    logger.info("Pushed the model to %s.", commit.repo_url)
    return commit


def push_saved(folder: Path, config: Any, repo_id: str, **options: Any) -> CommitInfo:
    """Push a model from the folder in which it stays."""
    kept = [f", {name}={options[name]!r}" for name in ("revision", "base_model") if options.get(name)]
    if options.get("private") is False:
        kept.append(", private=False")
    again = f"hf_okt.push_to_hub({str(folder)!r}, {repo_id!r}{''.join(kept)})"
    aftermath = f" The model in {folder} is intact: push it with {again}."
    return push_folder(folder, config, repo_id, metrics=folder / METRICS_FILE, aftermath=aftermath, **options)


def push_run(args: Any, config: Any, **given: Any) -> CommitInfo | None:
    """Push the model in a run's `output_dir` as its flags say. Only the main process does."""
    if args.process_index != 0:
        return None
    return push_saved(Path(args.output_dir), config, _repo_id_of(args), **_options_of(args, given))


def _options_of(args: Any, given: dict[str, Any]) -> dict[str, Any]:
    flags = {"token": args.hub_token, "revision": args.hub_revision, "private": args.hub_private_repo}
    return flags | {name: value for name, value in given.items() if value is not None}


class PushingTrainer:
    """The Trainer's methods that reach the Hub. The library's own would upload the whole output folder."""

    args: Any
    model: Any
    state: Any

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        """Called before training, so that a repository that cannot be written costs no run."""
        if self.args.process_index == 0:
            repo_id, options = _repo_id_of(self.args), _options_of(self.args, {"token": token, "private": private})
            with _explained(repo_id):
                self.hub_model_id = _open_repository(_client(repo_id, options["token"]), repo_id, options["private"])

    def train(self, *arguments: Any, **named: Any) -> Any:
        """Train, and note how in the model's configuration, for its card."""
        output = super().train(*arguments, **named)  # type: ignore[misc]
        args = self.args
        self.model.config.trained_with = {
            "steps": self.state.global_step,
            "batch_size": args.per_device_train_batch_size * args.gradient_accumulation_steps * args.world_size,
            **{name: rate for name, rate in vars(args).items() if name.endswith("learning_rate") and rate is not None},
            "seed": args.seed,
        }
        return output

    def push_to_hub(
        self: Any,
        commit_message: str | None = "End of training",
        *,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        base_model: str | None = None,
    ) -> CommitInfo | None:
        """Save the model in `output_dir`, and push what may be shared of it. Call it in every process."""
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        self.save_model(_internal_call=True)
        options = {"token": token, "revision": revision, "private": private, "base_model": base_model}
        return push_run(self.args, self.model.config, commit_message=commit_message, **options)
