"""The file of a model folder that is never pushed: who or what was in which split."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from hf_okt.core.data.splits import Assignment
from hf_okt.core.errors import UserError
from hf_okt.core.io.writing import read_json, write_json

LOCAL_FILE = "_local.json"
LOCAL_FORMAT_VERSION = 1


@dataclass(frozen=True)
class LocalRecord:
    assignment: Assignment
    digest: str = ""
    """The digest of all rows and their splits."""
    private: dict[str, Any] = field(default_factory=dict)
    """What else a task keeps from the Hub."""

    def write(self, folder: str | Path) -> None:
        content = {"unit": self.assignment.unit, "splits": self.assignment.splits, "digest": self.digest}
        write_json(Path(folder, LOCAL_FILE), {"format_version": LOCAL_FORMAT_VERSION, **content, **self.private})

    @classmethod
    def read(cls, model: str | Path, unit: str = "") -> Self:
        """A model from elsewhere has no such file: it has met no `unit` of our data."""
        path = Path(model, LOCAL_FILE)
        if not path.is_file():
            return cls(Assignment(unit, {}))
        content = read_json(path, LOCAL_FORMAT_VERSION)
        if not isinstance(content.get("unit"), str) or not isinstance(content.get("splits"), dict):
            raise UserError(
                f"{path} is damaged: it does not give the split of training. Copy or train the model again."
            )
        del content["format_version"]
        return cls(Assignment(content.pop("unit"), content.pop("splits")), content.pop("digest", ""), content)
