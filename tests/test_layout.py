"""The package's shape: small folders, a small example, and parts that start without torch."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from hf_okt.tasks import TASKS, task_named

ROOT = Path(__file__).parents[1]
MODULES = [path.relative_to(ROOT) for path in (ROOT / "hf_okt").rglob("*.py")]


def test_no_folder_has_more_than_16_modules():
    assert [folder for folder, size in Counter(path.parent for path in MODULES).items() if size > 16] == []


def test_the_example_task_has_at_most_120_lines():
    files = [path for path in (ROOT / "examples" / "topics").rglob("*.*") if path.suffix != ".pyc"]
    assert 0 < sum(len(path.read_bytes().splitlines()) for path in files) <= 120


def test_courses_the_judge_the_commands_and_each_task_object_import_no_torch():
    light = ("courses", "judge", "classroom", "commands")
    names = [".".join(path.with_suffix("").parts) for path in MODULES if path.parts[1] in light]
    names += [*TASKS.values(), "examples.topics.task"]
    script = """
import pkgutil, sys
for name in sys.argv[1:]:
    pkgutil.resolve_name(name.removesuffix(".__init__"))
    assert "torch" not in sys.modules, name
"""
    done = subprocess.run([sys.executable, "-c", script, *names], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", TASKS)
def test_the_lazy_parts_of_a_task_exist_and_come_from_no_other_task(name):
    """The import rules cannot see them, since they are named in text."""
    task, others = task_named(name), tuple(f"hf_okt.{other}." for other in TASKS if other != name)
    parts = [getattr(task, attribute) for attribute in dir(task) if not attribute.startswith("_")]
    parts += [each for part in parts if isinstance(part, list) for each in part]
    assert [part for part in parts if getattr(part, "__module__", "").startswith(others)] == []
