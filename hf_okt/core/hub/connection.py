"""What to do when the Hub fails: try again, and never pass off an old download as the current one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, constants, hf_api, is_offline_mode
from huggingface_hub.errors import HfHubHTTPError, HTTPError
from huggingface_hub.file_download import REGEX_COMMIT_HASH
from huggingface_hub.utils import get_session, http_backoff

from hf_okt.core.errors import UserError
from hf_okt.core.io.writing import is_writable
from hf_okt.core.patching import replaced

logger = logging.getLogger(__name__)

RETRIES = 4


class _RetryingSession:
    """It tries again after an answer such as 429 or 503. A machine without a network is not kept waiting."""

    get = staticmethod(partial(http_backoff, "GET", max_retries=RETRIES, retry_on_exceptions=()))
    post = staticmethod(partial(http_backoff, "POST", max_retries=RETRIES, retry_on_exceptions=()))

    def __getattr__(self, name: str) -> Any:
        return getattr(get_session(), name)


@contextmanager
def retrying() -> Iterator[None]:
    """`HfApi` has no setting for it, and sends `whoami`, `create_repo` and their like only once."""
    with replaced(hf_api, "get_session", _RetryingSession):
        yield


def reason_of(error: BaseException) -> str:
    """Why a request failed, in one line."""
    if isinstance(error, HfHubHTTPError):
        reason = (
            f"the Hub answered {error.response.status_code}, {error.server_message or error.response.reason_phrase}"
        )
    else:
        reason = str(error) or type(error).__name__
    return " ".join(reason.split()).rstrip(".")


def warn_unless_current(
    snapshot: Path, repo_id: str, repo_type: str, revision: str | None = None, token: str | None = None
) -> None:
    """`snapshot` is a download's folder, named after its commit. After an error, the client gives an old one."""
    if is_offline_mode() or REGEX_COMMIT_HASH.fullmatch(revision or ""):
        return
    try:
        with retrying():
            current = HfApi(token=token).repo_info(repo_id, repo_type=repo_type, revision=revision).sha
    except (HTTPError, OSError) as error:
        doubt = f"may be out of date ({reason_of(error)})"
    else:
        if current == snapshot.name:
            return
        doubt = "is out of date, since the newer one could not be fetched"
    logger.warning("The cached copy of %s, at commit %s, is used. It %s.", repo_id, snapshot.name[:8], doubt)


def check_download_cache(wanted: str | Path) -> None:
    """Call it when a download has failed, since the libraries blame the name or the network for a read-only cache."""
    if not is_offline_mode() and not is_writable(Path(constants.HF_HUB_CACHE)):
        raise UserError(
            f"{wanted} is not here, and cannot be downloaded: the cache {constants.HF_HUB_CACHE} cannot be written. "
            "Set HF_HOME, or HF_HUB_CACHE if that is set, to a folder that you can write to."
        )
