"""How to read a table of answers, and how to split it."""

from dataclasses import dataclass

from hf_okt.core.arguments import check_choices, option
from hf_okt.core.data.arguments import BaseDataArguments


@dataclass
class DataArguments(BaseDataArguments):
    splitting = (*BaseDataArguments.splitting, "split_by")

    format: str | None = option(None, "The format of --data, where it is not recognised.", choices=["table", "export"])
    split_fractions: list[float] = option([0.7, 0.2, 0.1], "The shares of train, validation and test.")
    split_by: str = option("answer", "Hold out single answers, or whole questions.", choices=["answer", "question"])

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choices(self, "split_by")
        if self.format:
            check_choices(self, "format")
