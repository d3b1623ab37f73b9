"""The configurations of the models."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from datasets import DatasetDict

from hf_okt.core.arguments import at_least, check_choices, option, settings_of, within
from hf_okt.core.errors import UserError
from hf_okt.core.models.base import AdaptedConfig
from hf_okt.courses.history import Histories
from hf_okt.courses.targets import Kind, targets_of
from hf_okt.okt.data.prompts import PromptSettings
from hf_okt.okt.model.calibration import uncalibrated


@dataclass(kw_only=True)
class ModelSettings:
    use_state: bool = option(True, "Add the projected knowledge state to the prompt's embeddings.")
    state_encoder: str = option("lstm", "What reads the history: lstm, or the name of one that you have registered.")
    state_size: int = option(64, "The size of the knowledge state.")
    projection_size: int = option(1600, "The hidden size of the state's projection.")
    state_reads_outcomes: bool = option(True, "Give the LSTM each step's scores, beside its statement and code.")
    first_submissions: bool = option(True, "Train on submissions without a history, from a learned initial state.")
    use_given_embeddings: bool = option(True, "Take code vectors from the `embedding` column, where there is one.")
    outcomes: str = option(
        "head",
        "Predict outcomes with a head, as the text pass or fail, or not at all.",
        choices=["head", "text", "none"],
    )
    predict_code: bool = option(True, "Learn to write code. With --outcomes text, false trains on the tests alone.")
    head_inputs: list[str] = option(
        ["state", "features"],
        "What the head reads: the knowledge state, features of the history, the prompt's hidden states.",
        choices=["state", "features", "prompt"],
    )
    head_sharing: bool = option(True, "Let tests share weights, and learn to predict unseen ones from their text.")
    head_dropout: float = option(0.1, "How often a known test or problem poses as unseen in training.")
    test_vectors_from_text: bool = option(False, "Start each test's weights on the prompt from its text's embedding.")
    always_train_score: bool = option(True, "Learn the score also from submissions that have per-test outcomes.")
    code_loss_weight: float = option(1.0, "The weight of the loss on code.")
    outcome_loss_weight: float = option(0.2, "The weight of the loss on outcomes.")

    def check_model_settings(self) -> None:
        check_choices(self, "outcomes", "head_inputs")
        at_least(self, 1, "state_size", "projection_size")
        at_least(self, 0, "code_loss_weight", "outcome_loss_weight")
        within(self, 0, 1, "head_dropout")
        if not self.predict_code and self.outcomes != "text":
            raise UserError("--predict_code false needs --outcomes text. For outcomes alone, see --model_type.")
        if self.test_vectors_from_text and "prompt" not in self.head_inputs:
            raise UserError("--test_vectors_from_text needs `prompt` among the --head_inputs.")


class OKTConfig(AdaptedConfig, ModelSettings, PromptSettings):
    """The settings of an `OKTModel`, named as the flags of `hf-okt train`, and what it knows of its course."""

    model_type = "okt"
    task: str = "okt"

    label_type: str = "raw"
    max_history: int = 200
    embedding_size: int = 0
    """The length of the given code vectors; 0 where the model embeds code itself."""
    problems: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each problem's statement, language, and tests by name and key. Their inputs and outputs may be secret."""
    known_keys: list[int] = field(default_factory=list)
    """The problems and targets that had outcomes in training, in ascending order."""
    trained_kinds: list[int] = field(default_factory=list)
    calibration: list[list[float]] = field(default_factory=uncalibrated)
    """The slope and intercept that calibrate the logits of each `Kind`."""

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.check_prompt_settings()
        self.check_model_settings()

    @classmethod
    def from_course(cls, course: DatasetDict, **settings: Any) -> Self:
        """A configuration for a course. Its vocabulary of tests comes from the training split alone."""
        if unknown := settings.keys() - cls.__dataclass_fields__.keys():
            raise UserError(f"{cls.__name__} has no setting {min(unknown)!r}. See `hf-okt train okt --help`.")
        config = cls(**settings)
        config.learn_course(Histories.of(course), course["train"]["submission"])
        return config

    @classmethod
    def like(cls, other: "OKTConfig") -> Self:
        return cls(**settings_of(cls, other))

    def learn_course(self, histories: Histories, training: Iterable[str]) -> None:
        keys, kinds = set(), set()
        for submission in map(histories.submissions.__getitem__, training):
            problem = histories.problems[submission.problem]
            targets = [t for t in targets_of(submission, problem, None, histories.label_type) if t.label is not None]
            tests = [target for target in targets if target.kind == Kind.TEST]
            for target in targets if self.always_train_score else tests or targets:
                keys |= {problem.key, target.key}
                kinds.add(int(target.kind))
        self.known_keys, self.trained_kinds = sorted(keys), sorted(kinds)
        self.label_type, self.max_history = histories.label_type, histories.max_history
        self.embedding_size = histories.embedding_size if self.use_given_embeddings else 0
        self.problems = catalogue_of(histories)

    def unseen(self, histories: Histories) -> list[str]:
        """The problems whose statement or tests had no outcomes in training."""
        known, with_tests = set(self.known_keys), Kind.TEST in self.trained_kinds
        return [
            name
            for name, problem in sorted(histories.problems.items())
            if known and not known >= {problem.key, *(test["key"] for test in problem.test_cases if with_tests)}
        ]

    def defining_settings(self) -> dict[str, Any]:
        """Without `max_length`, which is known only once the backbone is."""
        return {name: value for name, value in super().defining_settings().items() if name != "max_length"}

    def shared(self, base_model: str | None = None) -> Self:
        config = super().shared(base_model)
        config.reading.pop("pattern", None)  # It spells out local folders.
        return config

    def purpose(self) -> str:
        code = self.predict_code and not isinstance(self, GranularDKTConfig)
        predicted = ["the program that they will write"] * code + ["how it will fare"] * (self.outcomes != "none")
        outcome = " and ".join(predicted) if code else "how their next submission will fare"
        return f"A knowledge-tracing model. From a student's earlier submissions and a problem, it predicts {outcome}."

    def example_request(self) -> dict[str, Any]:
        return {"history": [], "problem": next(iter(self.problems), {"statement": "Print the sum of two numbers."})}

    @property
    def has_head(self) -> bool:
        return self.outcomes == "head" and bool(self.known_keys)


class GranularDKTConfig(OKTConfig):
    """The settings of a `GranularDKTModel`. Those of LoRA and the prompt do not apply."""

    model_type = "granular_dkt"


def catalogue_of(histories: Histories) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "statement": problem.statement,
            "language": problem.language,
            "tests": [{"name": test["name"], "key": test["key"]} for test in problem.test_cases],
        }
        for name, problem in sorted(histories.problems.items())
    }
