"""What every task promises. A task joins with one file in `tasks`."""

import json
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import datasets
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel, Trainer

import hf_okt
from hf_okt.cli import main
from hf_okt.core.io.locks import sole_run_in


def weights(folder):
    return load_file(folder / "model.safetensors")


def values_in(answer):
    """Without the keys, since a pushed model may hide names."""
    return list(map(values_in, answer.values())) if isinstance(answer, dict) else answer


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def files_of_at_most(size):
    """Writes then fail in the kernel, as on a full disk, whether Python, Rust or C++ makes them."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # Python would keep a cut one.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_inspect_prints_one_object_of_counts(task, capsys):
    capsys.readouterr()
    main(["inspect", task.name, "--data", str(task.case.data), "--json"])
    counts = json.loads(capsys.readouterr().out)
    assert counts.items() >= (task.case.counts | {"skipped": {}}).items()
    main(["inspect", task.name, "--data", str(task.case.data)])
    assert "0  skipped" in capsys.readouterr().out


def test_missing_data_is_one_message_and_leaves_no_folder(task, refused, tmp_path):
    assert "nothing.csv" in refused(*task.train(tmp_path / "model", data=tmp_path / "nothing.csv"))
    assert not (tmp_path / "model").exists()


def test_an_export_opens_in_datasets_and_trains_the_same_model(task, tmp_path):
    export = tmp_path / "export"
    main(["export", task.name, "--data", str(task.case.data), *task.case.reading.split(), "--output_dir", str(export)])
    plain, ours = datasets.load_dataset(str(export)), hf_okt.load_dataset(task.name, export)
    assert set(plain) == {"train", "validation", "test"}
    assert {split: rows.to_list() for split, rows in plain.items()} == {s: rows.to_list() for s, rows in ours.items()}
    main(task.train(tmp_path / "model", data=export))
    torch.testing.assert_close(weights(tmp_path / "model"), weights(task.model), rtol=0, atol=0)


def test_a_model_is_never_written_over_and_a_finished_run_is_left_alone(task, refused):
    before = contents(task.model)
    assert "already holds a model" in refused(*task.train(task.model))
    main(task.train(task.model, "--resume_from_checkpoint latest"))
    assert "--split_seed" in refused(*task.train(task.model, "--resume_from_checkpoint latest --split_seed 7"))
    assert contents(task.model) == before


def test_a_second_run_into_a_live_ones_folder_is_refused_before_it_reads_its_data(task, tmp_path, refused):
    with sole_run_in(tmp_path / "model"):
        for flags in ("", "--resume_from_checkpoint latest"):
            assert "in use by another run" in refused(*task.train(tmp_path / "model", flags, tmp_path / "nothing.csv"))
    assert list(tmp_path.iterdir()) == list(task.model.rglob(".*")) == []


def test_weights_with_half_their_bytes_zeroed_are_neither_loaded_nor_pushed(task, hub, tmp_path, refused):
    model = shutil.copytree(task.model, tmp_path / "model")
    whole = (model / "model.safetensors").read_bytes()
    half = (len(whole) - int.from_bytes(whole[:8], "little")) // 2  # Of what follows the header.
    (model / "model.safetensors").write_bytes(whole[:-half] + bytes(half))
    message = f"{model / 'model.safetensors'} is damaged (its weights do not match the hash"
    assert message in refused(*task.command("predict", model, "--output", tmp_path / "p.jsonl"))
    with pytest.raises(hf_okt.UserError, match=re.escape(message)):
        hf_okt.push_to_hub(model, "teacher/model")
    assert not hub.received


def test_without_a_record_of_training_every_output_says_that_a_leak_cannot_be_told(task, hub, tmp_path, capsys):
    assert json.loads((task.model / "metrics.json").read_text())["leaking"] is False
    model = shutil.copytree(task.model, tmp_path / "model", ignore=shutil.ignore_patterns("_local.json", "metrics*"))
    said = "It cannot be told whether"
    capsys.readouterr()
    main(task.command("evaluate", model))
    assert re.search(f"CANNOT.*LEAKS.*{said}", capsys.readouterr().out, re.DOTALL)
    summary = json.loads((model / "metrics.json").read_text())
    assert summary["leaking"] is None
    assert said in summary["notes"][0]
    main(["compare", str(model), str(model / "metrics.json")])
    assert said in capsys.readouterr().err
    main(task.command("report", model, "--output", tmp_path / "report.html"))
    assert said in capsys.readouterr().out
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert said in page.partition('id="verdict"')[2].partition("</div>")[0]
    hf_okt.push_to_hub(model, "teacher/model")
    assert said in hub.model("teacher/model").files()["README.md"].decode()


def test_an_interrupted_run_resumes_to_the_weights_of_an_unbroken_one(
    task, tmp_path, monkeypatch, refused, library_noise
):
    flags = f"{task.case.noise} --eval_steps 0.5 --save_steps 0.5"
    main(task.train(tmp_path / "unbroken", flags))
    broken, step = task.train(tmp_path / "broken", flags), Trainer.training_step

    def interrupted(trainer, *arguments, **named):
        if trainer.state.global_step == 3:
            raise KeyboardInterrupt
        return step(trainer, *arguments, **named)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(Trainer, "training_step", interrupted)
        main(broken)
    assert not (tmp_path / "broken" / "config.json").exists()
    assert "--resume_from_checkpoint" in refused(*broken)
    main([*broken, "--resume_from_checkpoint", "latest"])
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "unbroken"), rtol=0, atol=0)
    assert library_noise() == []


def test_evaluate_gives_the_model_beside_baselines_with_intervals(task):
    summary, metric = json.loads((task.model / "metrics.json").read_text()), task.case.metric
    assert (summary["task"], summary["format_version"]) == (task.name, 1)
    rivals = [name for name, values in summary["baselines"].items() if metric in values]
    assert rivals
    for name in rivals:
        low, high = summary["intervals"][name][metric]
        assert low <= high
        difference = summary["model"][metric] - summary["baselines"][name][metric]
        assert summary["differences"][name][metric]["value"] == pytest.approx(difference)


def test_another_seed_is_another_model_and_compare_pairs_the_two(task, tmp_path, capsys):
    other = tmp_path / "other"
    main(task.train(other, "--seed 1"))
    assert any(not weight.equal(weights(task.model)[name]) for name, weight in weights(other).items())
    main(task.command("evaluate", other))
    evaluated = capsys.readouterr().out
    main(["compare", str(task.model), str(other), "--output", str(tmp_path / "table.csv")])
    units = max(json.loads((other / "metrics.json").read_text())["units"].values())
    assert ["too narrow" in said for said in (evaluated, capsys.readouterr().err)] == [units < 10] * 2
    row = pd.read_csv(tmp_path / "table.csv").set_index(["metric", "run"]).loc[task.case.metric, str(other)]
    first, second = (json.loads((run / "metrics.json").read_text())["model"] for run in (task.model, other))
    assert row["difference"] == pytest.approx(second[task.case.metric] - first[task.case.metric])
    assert row["difference_low"] <= row["difference_high"]


@pytest.mark.parametrize("task", ["topics"], indirect=True, ids="task-{}".format)
def test_a_task_that_says_nothing_of_folds_is_cross_validated(task, tmp_path):
    main(["cross-validate", *task.train(tmp_path, "--folds 2 --max_steps 1")[1:]])
    summary = json.loads((tmp_path / "cross_validation.json").read_text())
    folds = [json.loads((tmp_path / f"fold-{fold}" / "metrics.json").read_text()) for fold in (0, 1)]
    assert summary["model"][task.case.metric]["folds"] == [fold["model"][task.case.metric] for fold in folds]
    assert sum(fold["rows"][task.case.metric] for fold in folds) == task.case.counts["rows"]


@pytest.mark.parametrize("task", ["topics"], indirect=True, ids="task-{}".format)
def test_jobs_may_run_different_folds_at_once_but_not_the_same_one(task, tmp_path, refused):
    argv = ["cross-validate", *task.train(tmp_path, "--folds 2 --max_steps 1")[1:]]
    with sole_run_in(tmp_path / "fold-0"):
        assert "fold-0 is in use by another run" in refused(*argv)
        main([*argv, "--fold", "1"])
    assert json.loads((tmp_path / "cross_validation.json").read_text())["folds"] == [1]


def test_predict_writes_versioned_records(task, tmp_path):
    for name in ("p.jsonl", "p.csv"):
        main(task.command("predict", task.model, "--output", tmp_path / name))
    records = [json.loads(line) for line in (tmp_path / "p.jsonl").read_text().splitlines()]
    assert len(records) == len(pd.read_csv(tmp_path / "p.csv")) > 0
    assert all(record.keys() >= {"format_version", *task.case.predicted} for record in records)


def test_a_full_disk_or_ctrl_c_leaves_earlier_output_whole(task, tmp_path, monkeypatch, refused):
    outputs = {"evaluate": "m.json", "predict": "p.csv", "report": "r.html"}
    commands = [task.command(name, task.model, "--output", tmp_path / file) for name, file in outputs.items()]
    commands.append(["export", task.name, "--data", str(task.case.data), "--output_dir", str(tmp_path / "export")])
    for name in [*outputs.values(), "m.rows.jsonl"]:
        (tmp_path / name).write_text("earlier")
    before = contents(tmp_path)

    def interrupted(*_):
        raise KeyboardInterrupt

    for argv in commands:
        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
            patch.setattr(Path, "replace", interrupted)
            main(argv)
        with files_of_at_most(50):
            assert re.search(f"{tmp_path}.* cannot be written", refused(*argv))
    assert contents(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == len(before)


@pytest.mark.parametrize("short_of", ["model.safetensors", "optimizer.pt"])
def test_a_full_disk_ends_training_with_one_message_and_no_half_checkpoint(task, short_of, tmp_path, refused):
    size = next(task.model.glob(f"checkpoint-*/{short_of}")).stat().st_size
    with files_of_at_most(size - 1):
        assert "cannot be written" in refused(*task.train(tmp_path / "model"))
    assert not contents(tmp_path)


def test_no_command_lets_a_library_warn(task, tmp_path, library_noise):
    main(task.train(tmp_path / "model"))
    for command, name in {"evaluate": "m.json", "predict": "p.csv", "report": "r.html"}.items():
        main(task.command(command, tmp_path / "model", "--output", tmp_path / name))
    hf_okt.pipeline(tmp_path / "model")(**task.case.request)
    assert library_noise() == []


def test_report_is_one_file_with_a_verdict(task, tmp_path):
    main(task.command("report", task.model, "--output", tmp_path / "report.html"))
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert 'id="verdict"' in page
    assert 'data-view="trust"' in page


def test_the_pipeline_gives_plain_data_and_takes_batches(task):
    pipeline = hf_okt.pipeline(task.model)
    answer = pipeline(**task.case.request)
    assert isinstance(answer, dict)
    assert json.loads(json.dumps(answer, allow_nan=False))
    assert pipeline(**task.case.request) == answer
    assert pipeline([]) == []


def test_a_pushed_model_loads_by_its_id_and_holds_nothing_local(task, hub, tmp_path):
    base = None
    if task.case.backbone:
        hub.add(base := "lab/tiny", {path.name: path.read_bytes() for path in task.case.backbone.iterdir()})
    hf_okt.push_to_hub(task.model, "teacher/model", base_model=base)
    files = hub.model("teacher/model").files()
    assert hub.model("teacher/model").private
    assert not any(name.startswith(("_", "checkpoint", "metrics")) for name in files)
    assert not any(str(task.folder.parent).encode() in content for content in files.values())
    without_peers = shutil.copytree(task.model, tmp_path / "model", ignore=shutil.ignore_patterns("_peers.json"))
    pushed, local = (hf_okt.pipeline(model)(**task.case.request) for model in ("teacher/model", without_peers))
    assert values_in(pushed) == values_in(local)
    card = files["README.md"].decode()
    assert f"| `{task.case.metric}` |" in card
    compile(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], "README.md", "exec")
    main(task.command("evaluate", "teacher/model", "--output", tmp_path / "metrics.json"))
    assert json.loads((tmp_path / "metrics.json").read_text())["baselines"]


def test_two_processes_train_the_model_that_one_does(task, engine, launched):
    torch.testing.assert_close(weights(launched(f"{task.name}_{engine}")), weights(task.model), rtol=1e-3, atol=1e-4)


def test_two_processes_evaluate_as_one_does(task, launched):
    two, one = (
        json.loads(p.read_text()) for p in (launched(f"{task.name}_evaluate.json"), task.model / "metrics.json")
    )
    assert two["rows"] == one["rows"]
    assert two["model"] == pytest.approx(one["model"], abs=1e-4)


def test_transformers_auto_classes_load_a_stored_model(task):
    ours = hf_okt.pipeline(task.model).model
    assert type(AutoConfig.from_pretrained(task.model)) is type(ours.config)
    loaded = AutoModel.from_pretrained(task.model)
    assert (type(loaded), loaded.weights_digest()) == (type(ours), ours.weights_digest())
