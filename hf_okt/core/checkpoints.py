"""Decide, before any work, whether a run may write to its output folder, and where it starts from."""

import json
from pathlib import Path

from transformers import TrainingArguments
from transformers.trainer import TRAINER_STATE_NAME
from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_NAME

from hf_okt.core.errors import UserError
from hf_okt.core.outputs import check_writable

LATEST = ("latest", "true")


def is_whole(checkpoint: Path) -> bool:
    """The Trainer's state is the last file of a checkpoint to be written."""
    try:
        json.loads((checkpoint / TRAINER_STATE_NAME).read_bytes())
    except (OSError, ValueError):
        return False
    return True


def checkpoints_in(folder: Path) -> list[Path]:
    """From the first step to the last."""
    steps = {path: path.name.removeprefix("checkpoint-") for path in folder.glob("checkpoint-*")}
    return sorted((path for path in steps if steps[path].isdecimal()), key=lambda path: int(steps[path]))


def starting_point(args: TrainingArguments) -> str | None:
    """The checkpoint to resume from, if any. A folder with earlier work in it is never written over."""
    folder, resume = Path(args.output_dir), args.resume_from_checkpoint
    check_writable(folder, "--output_dir")
    if (folder / CONFIG_NAME).exists() or ((folder / SAFE_WEIGHTS_NAME).exists() and not resume):
        raise UserError(f"--output_dir {folder} already holds a model. Choose another folder, or delete this one.")
    whole = [path for path in checkpoints_in(folder) if is_whole(path)]
    if not resume:
        if whole:
            raise UserError(
                f"--output_dir {folder} holds the checkpoints of an unfinished run. "
                "Add --resume_from_checkpoint latest, or choose another folder."
            )
        return None
    if str(resume).lower() in LATEST:
        return str(whole[-1]) if whole else None
    if not is_whole(Path(resume)):
        raise UserError(f"--resume_from_checkpoint {resume} is not a whole checkpoint. Name another, or `latest`.")
    return resume
