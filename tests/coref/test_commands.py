"""What the commands do beyond the contract."""

import json
import re
import runpy
import sys
from pathlib import Path
from unittest import mock

import pytest

import hf_okt
from hf_okt.cli import main
from hf_okt.coref.arguments import DataArguments
from hf_okt.coref.data.reading import read_documents
from hf_okt.coref.report import page as report_page
from hf_okt.coref.trainer import CorefTrainer
from tests.contract.cases import tiny_backbone
from tests.coref.simulated import stories, texts, written

ROOT = Path(__file__).parents[2]
JOINT = """
kept: {data: stories.jsonl}
dropped: {data: more.jsonl, min_num_mentions: 2, max_length: 16, max_eval_length: 64}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coref")
    tiny_backbone("t5", folder / "t5", texts())
    written(folder / "stories.jsonl", stories(60))
    written(folder / "more.jsonl", [each | {"sentences": each["sentences"] * 2} for each in stories(20, seed=1)])
    (folder / "joint.yaml").write_text(JOINT)
    return folder


def flags(folder, output, more="", data="stories.jsonl"):
    quiet = "--use_cpu true --bf16 false --disable_tqdm true --eval_strategy no --save_strategy no"
    paths = ["--data", folder / data, "--model_name_or_path", folder / "t5", "--output_dir", output]
    return [*map(str, paths), *f"{quiet} {more}".split()]


@pytest.fixture(scope="module")
def model(folder):
    more = "--max_steps 120 --per_device_train_batch_size 8 --learning_rate 0.02"
    main(["train", "coref", *flags(folder, folder / "model", more)])
    return folder / "model"


def test_the_default_model_beats_the_baseline_on_held_out_stories(folder, model):
    main(["evaluate", str(model), "--data", str(folder / "stories.jsonl")])
    summary = json.loads((model / "metrics.json").read_text())
    assert summary["model"]["conll_f1"] > 0.9 > summary["baselines"]["string_match"]["conll_f1"] > 0


@pytest.mark.parametrize(("more", "again"), [("", False), ("--num_beams 2", True), ("--min_num_mentions 2", True)])
def test_a_report_shows_stored_figures_only_if_they_are_its_own(folder, model, more, again, tmp_path):
    data = ["--data", str(folder / "stories.jsonl")]
    main(["evaluate", str(model), *data])
    with mock.patch.object(report_page, "evaluate", wraps=report_page.evaluate) as scored:
        main(["report", str(model), *data, *more.split(), "--output", str(tmp_path / "report.html")])
    assert scored.called == again


def test_the_pipeline_gives_character_spans(model):
    resolver, text = hf_okt.pipeline(model), "  Ann fed her\ncat. It saw Bob."
    clusters = resolver(text)["clusters"]
    assert [[m["text"] for m in cluster] for cluster in clusters] == [["Ann", "her"], ["her\ncat", "It"], ["Bob"]]
    assert all(text[m["start"] : m["end"]] == m["text"] for cluster in clusters for m in cluster)
    assert resolver([text, {"text": ""}], min_num_mentions=2, num_beams=2) == [
        {"clusters": clusters[:2]},
        {"clusters": []},
    ]
    for wrong in ({"text": 3}, {"text": text, "beams": 2}, {"text": text, "num_beams": 0}):
        with pytest.raises(hf_okt.UserError):
            resolver(**wrong)


def test_predictions_read_back_as_data_in_every_format(folder, model, tmp_path):
    found = []
    for name in ("p.jsonl", "p.csv", "p.conll"):
        main(["predict", str(model), "--data", str(folder / "stories.jsonl"), "--output", str(tmp_path / name)])
        rows = read_documents(DataArguments(data=str(tmp_path / name))).rows
        found.append(rows[["document", "sentences", "clusters"]].to_dict("records"))
    assert found[0] == found[1] == found[2]
    assert len(found[0]) == 6
    assert all(row["clusters"] for row in found[0])


def test_raw_text_is_reported_as_text_and_cannot_be_scored_or_trained_on(folder, model, tmp_path, refused):
    data = written(
        tmp_path / "raw.jsonl", [{"id": f"<b>{n}", "text": "Ann fed her cat. It saw <Bob>."} for n in range(3)]
    )
    main(["report", str(model), "--data", str(data), "--output", str(tmp_path / "report.html")])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<h2>&lt;b&gt;0</h2>" in page
    assert re.search(r'<mark class="c\d" data-cluster="\d">Ann</mark> fed', page)
    assert page.count("<mark class") == page.count("</mark>")
    assert "has `clusters`" in refused("evaluate", model, "--data", data)
    assert "have no `clusters`" in refused("train", "coref", *flags(folder, tmp_path / "model", data=data))


def test_joint_corpora_have_their_own_rules_and_scores(folder, tmp_path, monkeypatch):
    trainers, train = [], CorefTrainer.train
    monkeypatch.setattr(CorefTrainer, "train", lambda self, **named: (trainers.append(self), train(self, **named)))
    more = "--joint_num_samples 8 --num_train_epochs 1 --eval_strategy epoch --predict_with_generate true"
    main(["train", "coref", *flags(folder, tmp_path, more, "joint.yaml")])
    (trainer,) = trainers
    assert trainer.state.global_step == 8
    assert {"eval_kept/conll_f1", "eval_dropped/conll_f1"} <= set().union(*trainer.state.log_history)
    assert max(len(row["input_ids"]) for row in trainer.train_dataset if row["corpus"] == "dropped") <= 16
    rows = hf_okt.load_dataset("coref", folder / "joint.yaml")["train"]
    assert {row["corpus"] for row in rows if min(map(len, row["clusters"])) == 1} == {"kept"}
    main(["evaluate", str(tmp_path), "--data", str(folder / "joint.yaml")])
    counts = json.loads((tmp_path / "metrics.json").read_text())["rows"]
    assert [counts[f"{prefix}conll_f1"] for prefix in ("", "kept/", "dropped/")] == [8, 6, 2]


def test_cross_validation_tests_each_document_once(folder, tmp_path):
    main(["cross-validate", "coref", *flags(folder, tmp_path, "--folds 2 --max_steps 1", "more.jsonl")])
    lines = [line for path in tmp_path.glob("fold-*/metrics.rows.jsonl") for line in path.read_text().splitlines()]
    assert sorted(json.loads(line)["document"] for line in lines) == sorted([f"story{n}" for n in range(20)] * 2)


@pytest.mark.parametrize("wrong", ["--seq2seq_type tagging --pointer true", "--metric_for_best_model conll_f1"])
def test_an_unsupported_combination_is_refused_before_the_data_is_read(folder, wrong, tmp_path, refused):
    assert "needs --" in refused("train", "coref", *flags(folder, tmp_path, wrong, "nothing.jsonl"))


@pytest.mark.parametrize("recipe", sorted((ROOT / "recipes").glob("coref*.py")), ids=lambda path: path.stem)
def test_each_recipe_trains_a_tiny_backbone(folder, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(recipe), *flags(folder, tmp_path, "--max_steps 1")])
    runpy.run_path(str(recipe), run_name="__main__")
    assert json.loads((tmp_path / "config.json").read_text())["pointer"] == ("small" in recipe.stem)
