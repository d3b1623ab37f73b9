"""Write the tables of flags in reference.md from the commands' own parsers: `python docs/make_reference.py`."""

import dataclasses
import importlib
import re
from argparse import SUPPRESS
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from transformers import TrainingArguments

from hf_okt.cli import COMMANDS
from hf_okt.core.arguments import Parser
from hf_okt.core.data.arguments import BaseDataArguments
from hf_okt.core.models.loading import LoadingArguments
from hf_okt.tasks import TASKS, task_named

PAGE = Path(__file__).with_name("reference.md")
MARK = "<!-- What follows is written by make_reference.py. -->\n"
AS_IN_THE_LIBRARY = "As in `TrainingArguments`."
_LIBRARY = TrainingArguments.__dataclass_fields__
_SHARED = {BaseDataArguments: "Reading data", LoadingArguments: "Loading a model"}


class Flag(NamedTuple):
    section: str
    name: str
    default: Any
    choices: tuple[str, ...]
    meaning: str
    aliases: tuple[str, ...] = ()


def flags_of(command: str, task: str) -> Iterator[Flag]:
    """Ours, and those of `TrainingArguments` to which we give another default or meaning."""
    subject, module, _ = COMMANDS[command]
    main, model = importlib.import_module(module).main, ["MODEL"] if subject == "MODEL" else []
    with mock.patch.object(Parser, "print_help", autospec=True) as shown, suppress(SystemExit):
        main(*[task_named(task)] if subject else [], [*model, "--help", "--use_cpu"])
    (parser,) = shown.call_args.args
    for cls in parser.dataclass_types:
        section = next((name for base, name in _SHARED.items() if issubclass(cls, base)), f"`{command}`")
        for field in dataclasses.fields(cls):
            if not field.init or field.metadata.get("help") == SUPPRESS:
                continue
            default, choices = parser.get_default(field.name), tuple(field.metadata.get("choices", ()))
            if field is not _LIBRARY.get(field.name):
                meaning, aliases = field.metadata["help"].replace("%%", "%"), tuple(field.metadata.get("aliases", ()))
                yield Flag(section, field.name, default, choices, meaning, aliases)
            elif field.default not in (default, dataclasses.MISSING) and (default or field.default):
                yield Flag(section, field.name, default, (), AS_IN_THE_LIBRARY)


def every_flag() -> Iterator[tuple[str, str, Flag]]:
    """With its command and task."""
    for command, (subject, *_) in COMMANDS.items():
        for task in TASKS if subject else ["okt"]:
            yield from ((command, task, flag) for flag in flags_of(command, task))


def tables() -> str:
    sections: dict[str, dict[Flag, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    of_training = set()
    for command, task, flag in every_flag():
        if command == "train":
            of_training.add((task, flag.name))
        as_in_training = command == "demo" or (command == "cross-validate" and (task, flag.name) in of_training)
        if not as_in_training:
            sections[flag.section][flag._replace(default=None)][task] = flag.default
    lines = []
    for section in sorted(sections, key=lambda name: name.startswith("`")):
        lines += ["", f"### {section}", "", "| Flag | Tasks | Default | Meaning |", "|---|---|---|---|"]
        for flag, defaults in sorted(sections[section].items(), key=lambda row: row[0].name):
            tasks = "all" if len(defaults) == len(TASKS) or section == "`compare`" else ", ".join(defaults)
            choices = f" Choices: {', '.join(f'`{choice}`' for choice in flag.choices)}." if flag.choices else ""
            meaning = re.sub(r"[|<*]", r"\\\g<0>", flag.meaning) + choices
            lines.append(f"| `--{flag.name}` | {tasks} | {_defaults(defaults)} | {meaning} |")
    return "\n".join(lines) + "\n"


def _defaults(by_task: dict[str, Any]) -> str:
    tasks = defaultdict(list)
    for task, default in by_task.items():
        text = " ".join(map(str, default)) if isinstance(default, list) else "" if default is None else str(default)
        tasks[text and f"`{text.lower() if isinstance(default, bool) else text}`"].append(task)
    if len(tasks) == 1:
        return next(iter(tasks))
    return "; ".join(f"{', '.join(own)}: {text or 'none'}" for text, own in tasks.items())


def page() -> str:
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + tables()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
