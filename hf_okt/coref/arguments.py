"""How to read documents, cut them into segments, and decode them."""

from dataclasses import dataclass

from hf_okt.core.arguments import at_least, check_choices, option, within
from hf_okt.core.data.arguments import BaseDataArguments

MIN_LENGTH, MAX_LENGTH = 16, 8192
MAX_BEAMS = 64


@dataclass
class DataArguments(BaseDataArguments):
    min_num_mentions: int | None = option(None, "Leave out smaller clusters: 2 drops singletons. By default all stay.")
    max_length: int = option(512, "The most source pieces in a segment, in training.")
    max_eval_length: int = option(512, "The most source pieces in a segment, in evaluation and prediction.")
    joint_num_samples: int | None = option(None, "The most segments of one corpus in an epoch, drawn anew for each.")

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, 1, "min_num_mentions", "joint_num_samples")
        within(self, MIN_LENGTH, MAX_LENGTH, "max_length", "max_eval_length")


@dataclass
class DecodingArguments:
    num_beams: int = option(1, "Beams of the search. 1 is greedy.")
    batch_size: int = option(16, "Segments that are decoded at once.")
    max_opens: int = option(2, "Under constraints: the most mentions that start at one word.")
    align_mode: str = option("affine", "For short_seq: how gaps are scored.", choices=["plain", "affine"])
    link_names: bool = option(True, "Join clusters that go by the same name, however far apart they are.")

    def __post_init__(self) -> None:
        within(self, 1, MAX_BEAMS, "num_beams")
        at_least(self, 1, "batch_size", "max_opens")
        check_choices(self, "align_mode")
