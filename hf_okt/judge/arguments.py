"""The judge's flags."""

from dataclasses import dataclass

from hf_okt.core.arguments import option


@dataclass
class JudgeArguments:
    no_sandbox: bool = option(False, "Run programs with your own rights, files and network. Only for code you trust.")
    languages: str | None = option(None, "A YAML file that adds languages to the judge, or changes its own.")
    judge_workers: int | None = option(None, "How many programs are judged at once. Default: one per CPU.")
