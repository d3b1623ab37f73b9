"""Fill dataclasses of arguments from a recipe's defaults, a YAML file and flags, in rising priority."""

import argparse
import dataclasses
import difflib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import yaml
from transformers import HfArgumentParser

from hf_okt.core.errors import UserError


def option(default: Any, description: str, **argparse_settings: Any) -> Any:
    """A dataclass field that is also a flag."""
    return dataclasses.field(default=default, metadata={"help": description, **argparse_settings})


class Parser(HfArgumentParser):
    """Raises `UserError` where argparse would print pages of usage."""

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


def parse_arguments(
    program: str, classes: Sequence[type], argv: Sequence[str], defaults: Mapping[str, Any] | None = None
) -> tuple[Any, ...]:
    """Return one instance of each class."""
    parser = Parser(list(classes), prog=program, allow_abbrev=False, usage="%(prog)s [flags]")
    parser.add_argument("--config", metavar="FILE.yaml", help="Settings by flag name. Flags override them.")
    parser.set_defaults(**(defaults or {}))
    names = {field.name for cls in classes for field in dataclasses.fields(cls) if field.init}

    config = parser.parse_known_args(argv)[0].config
    from_file = _flags_of(Path(config), names) if config else []
    values, unknown = parser.parse_known_args([*from_file, *argv])
    if unknown:
        flag = unknown[0].partition("=")[0]
        raise UserError(f"Unknown flag {flag}.{_suggestion(flag.lstrip('-'), names)} See `{program} --help`.")
    try:
        return tuple(_instance(cls, values) for cls in classes)
    except ValueError as error:  # TrainingArguments checks its own flags, and names them.
        raise UserError(str(error)) from error


def _instance(cls: Any, values: argparse.Namespace) -> Any:
    return cls(**{field.name: getattr(values, field.name) for field in dataclasses.fields(cls) if field.init})


def _suggestion(name: str, names: set[str]) -> str:
    return "".join(f" Did you mean --{close}?" for close in difflib.get_close_matches(name, names, n=1))


def _flags_of(path: Path, names: set[str]) -> list[str]:
    """Spell a YAML file as flags, so that its values are converted and checked as flags are."""
    try:
        # BaseLoader keeps every value as text: the id 007 is not the number 7, nor `no` the value False.
        settings = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"--config {path} cannot be read: {error}") from error
    if not isinstance(settings, dict):
        raise UserError(f"--config {path} must hold lines such as `learning_rate: 1e-4`.")
    flags = []
    for name, value in settings.items():
        if name not in names:
            raise UserError(f"--config {path}: unknown setting {name!r}.{_suggestion(name, names)}")
        if isinstance(value, dict):
            flags += [f"--{name}", json.dumps(value)]
        elif isinstance(value, list):
            flags += [f"--{name}", *map(str, value)]
        elif value not in ("", "null", "~"):
            flags.append(f"--{name}={value}")
    return flags
