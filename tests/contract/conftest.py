"""Each task's case, its trained model, and one launch of two processes for all tasks."""

import importlib
import importlib.util
import json
import os
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from hf_okt.cli import main
from hf_okt.tasks import TASKS
from tests.sharing.conftest import hub  # noqa: F401

ROOT = Path(__file__).parents[2]
DEEPSPEED = Path(sys.prefix, "deepspeed")
ENGINES = ["ddp", "fsdp"]
if DEEPSPEED.is_dir() or importlib.util.find_spec("deepspeed"):
    ENGINES.append("deepspeed_zero3")
EXAMPLE = "topics"
# A large epsilon keeps Adam from magnifying rounding.
BRIEF = """
    --max_steps 4 --per_device_train_batch_size 4 --gradient_accumulation_steps 1 --warmup_steps 0 --adam_epsilon 0.01
    --learning_rate 0.01 --eval_strategy steps --eval_steps 2 --save_strategy steps --save_steps 2
    --disable_tqdm true --use_cpu true --bf16 false
"""


class Task:
    def __init__(self, name, folder, request):
        self.name, self.folder, self.model = name, folder, folder / "model"
        self.case = importlib.import_module(f"tests.contract.tasks.{name}").case(folder, request)
        main(self.train(self.model))
        main(self.command("evaluate", self.model))

    def train(self, output, flags="", data=None):
        backbone = ["--model_name_or_path", str(self.case.backbone)] if self.case.backbone else []
        data = ["--data", str(data)] if data else ["--data", str(self.case.data), *self.case.reading.split()]
        flags = f"{BRIEF} {self.case.train} {flags}".split()
        return ["train", self.name, *data, *backbone, *flags, "--output_dir", str(output)]

    def command(self, command, model, *flags):
        own = self.case.commands.get(command, "").split()
        return [command, str(model), "--data", str(self.case.data), "--use_cpu", "true", *own, *map(str, flags)]


@pytest.fixture(scope="session")
def tasks(request, tmp_path_factory):
    return cache(lambda name: Task(name, tmp_path_factory.mktemp(name), request))


@pytest.fixture(params=[*TASKS, EXAMPLE], ids="task-{}".format)
def task(request, tasks, monkeypatch):
    if request.param == EXAMPLE:
        monkeypatch.setitem(TASKS, EXAMPLE, "examples.topics.task:TopicsTask")
    return tasks(request.param)


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def launched(request, tasks, tmp_path_factory):
    """Run the jobs of the selected tests. Returns a function from a job's name to its output."""
    folder, jobs = tmp_path_factory.mktemp("launch"), {}
    for item in request.session.items:
        if "launched" in getattr(item, "fixturenames", ()) and item.callspec.params["task"] != EXAMPLE:
            task, engine = tasks(item.callspec.params["task"]), item.callspec.params.get("engine")
            name = f"{task.name}_{engine or 'evaluate.json'}"
            if not engine:
                argv = task.command("evaluate", task.model, "--output", folder / name)
            else:
                argv = task.train(folder / name, "--per_device_train_batch_size 2")
            if task.name != "okt" or engine in (None, "ddp"):
                jobs[name] = {"config": str(ROOT / "accelerate_configs" / f"{engine or 'ddp'}.yaml"), "argv": argv}
    (folder / "jobs.json").write_text(json.dumps(jobs))
    paths = [ROOT, DEEPSPEED] if any("deepspeed" in name for name in jobs) else [ROOT]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    command = [sys.executable, "-m", "accelerate.commands.launch", "--main_process_port", "0"]
    command += ["--config_file", ROOT / "accelerate_configs" / "cpu_2.yaml"]
    command += [Path(__file__).with_name("jobs.py"), folder / "jobs.json"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment, start_new_session=True) as process,
    ):
        try:
            process.wait(timeout=420)
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)
            raise

    def output(name):
        if name not in jobs:
            pytest.skip("tests/scaling launches okt in this way, and other processes do not know the example")
        for outcome in (folder / f"{name}.{rank}" for rank in (0, 1)):
            assert outcome.exists(), (folder / "log").read_text()[-5000:]
            assert outcome.read_text() == "2 processes", outcome.read_text()
        return folder / name

    return output
