import datetime
import json
import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import hf_okt
from hf_okt.cli import main
from tests.grading.conftest import BRIEF
from tests.grading.simulated import simulated_answers

MARKUP = """</div></script>"'><img src=x onerror=alert(1)>{{ 7 }}"""


def run(*argv):
    main(list(map(str, argv)))


def evaluated(model, data, tmp_path, *flags):
    run("evaluate", model, "--data", data, "--output", tmp_path / "metrics.json", *flags)
    return json.loads((tmp_path / "metrics.json").read_text())


def predicted(model, data, tmp_path, *flags):
    run("predict", model, "--data", data, "--output", tmp_path / "scores.jsonl", *flags)
    return [json.loads(line) for line in (tmp_path / "scores.jsonl").read_text().splitlines()]


def saved(table, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def scores(model, rows):
    return [result["predicted_score"] for result in hf_okt.pipeline(model)(rows)]


@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_a_score_is_the_same_alone_and_in_a_padded_batch(kind, grader):
    pipeline = hf_okt.pipeline(grader("--head_share 0.7 --score_range -20 20", kind))
    rows = simulated_answers(2, 4, seed=1).to_dict("records")
    rows += [rows[0] | {"student_answer": text} for text in ("", "stack " * 60, "node " * 500)]
    together = pipeline(rows)
    assert len({round(result["predicted_score"], 3) for result in together}) == len(rows)
    for row, result in zip(rows, together, strict=True):
        assert pipeline(**row) == pytest.approx(result, abs=1e-5)


def test_predict_returns_every_row_in_order_with_its_columns_and_a_score_in_range(grader, tmp_path, capsys):
    texts = ["None", None, "#NAME?", "stack " * 300, "NA", "stack", "stack"]
    table = simulated_answers(1, 7)[["question", "desired_answer"]].assign(
        Answer=texts, Student=[*"gfedcba"], Sent=datetime.datetime(2024, 3, 1)
    )
    table.to_excel(tmp_path / "new.xlsx", index=False)
    records = predicted(grader(), tmp_path / "new.xlsx", tmp_path)
    assert [(r["Student"], r["Answer"]) for r in records] == list(zip("gfedcba", texts, strict=True))
    assert records[0]["Sent"] == "2024-03-01 00:00:00"
    assert all(0 <= record["predicted_score"] <= 5 for record in records)
    assert [record["predicted_score"] == 0 for record in records] == [text is None for text in texts]
    assert [record["truncated"] for record in records] == [False] * 3 + [True] + [False] * 3
    assert "1 of 7 rows are cut to 128 tokens" in capsys.readouterr().err
    rows = [record | {"student_answer": record["Answer"]} for record in records]
    assert scores(grader(), rows) == [record["predicted_score"] for record in records]


def test_predict_of_one_split_gives_the_rows_that_evaluate_scores(grader, answers, tmp_path):
    records = predicted(grader(), answers, tmp_path, "--split", "test")
    gaps = [abs(record["predicted_score"] - float(record["score_avg"])) for record in records]
    assert len(gaps) == 12
    assert sum(gaps) / 12 == pytest.approx(evaluated(grader(), answers, tmp_path)["model"]["mae"], abs=1e-5)


def test_another_scale_gives_the_same_model_on_that_scale(grader, tmp_path):
    table = simulated_answers()
    other = grader("--head_share 0.5", data=saved(table.assign(score_avg=table["score_avg"] * 20 - 30), tmp_path))
    rows = table[:8].to_dict("records")
    expected = [score * 20 - 30 for score in scores(grader("--head_share 0.5"), rows)]
    assert scores(other, rows) == pytest.approx(expected, abs=0.01)


def test_the_head_learns(grader, answers, tmp_path):
    model = grader("--lora false --max_steps 150 --learning_rate 0.01 --head_share 1")
    summary = evaluated(model, answers, tmp_path, "--split", "train")
    assert summary["model"]["rmse"] < 0.6 * summary["baselines"]["mean"]["rmse"]


def test_the_blend_is_no_worse_than_either_part_on_validation(grader, answers, tmp_path):
    summary = evaluated(grader(), answers, tmp_path, "--split", "validation")
    head, wording = summary["parts"].values()
    assert summary["model"]["rmse"] <= min(head["rmse"], wording["rmse"]) + 1e-6
    assert wording["pearson"] > 0.7
    assert head["share"] < 0.5


def test_no_test_score_reaches_the_model(grader, answers, tmp_path):
    table, held_out = simulated_answers(), hf_okt.load_dataset("grading", answers)["test"].to_pandas()
    keys = ["question", "student_answer"]
    changed = table.set_index(keys).index.isin(held_out.set_index(keys).index) & ~table.duplicated(keys, keep=False)
    assert changed.sum() > 8
    table.loc[changed, "score_avg"] = 99
    models = grader(), grader(data=saved(table, tmp_path))
    torch.testing.assert_close(*(load_file(model / "model.safetensors") for model in models), rtol=0, atol=0)
    assert len({(model / "config.json").read_text() for model in models}) == 1
    assert f"{changed.sum()} given scores lie outside" in " ".join(
        evaluated(models[1], saved(table, tmp_path), tmp_path)["notes"]
    )


def test_evaluate_has_every_metric_and_baseline_and_the_graders(grader, answers, tmp_path):
    summary = evaluated(grader(), answers, tmp_path)
    assert list(summary["model"]) == ["rmse", "mae", "pearson", "spearman", "quadratic_kappa"]
    assert list(summary["baselines"]) == ["mean", "question_mean", "tfidf_ridge", "graders"]
    test = hf_okt.load_dataset("grading", answers)["test"].to_pandas()
    assert summary["baselines"]["graders"]["pearson"] == pytest.approx(test["score_1"].corr(test["score_2"]))
    assert summary["unit"] == "answer"


@pytest.mark.parametrize("rows", [1, 8])
def test_new_answers_of_one_grader_can_be_evaluated_however_few(rows, grader, tmp_path):
    table = simulated_answers(1, rows, seed=5).drop(columns=["score_me", "score_other"])
    summary = evaluated(grader(), saved(table, tmp_path), tmp_path)
    assert summary["rows"]["rmse"] == rows
    assert list(summary["baselines"]) == (["mean", "question_mean", "tfidf_ridge"] if rows > 1 else [])


def test_a_repeat_of_one_training_answer_does_not_spoil_the_baselines_of_new_data(grader, answers, tmp_path):
    new, repeat = simulated_answers(3, seed=5), hf_okt.load_dataset("grading", answers)["train"].to_pandas()[:1]
    table = pd.concat([new, repeat])[["question", "desired_answer", "student_answer", "score_avg"]]
    summary = evaluated(grader(), saved(table, tmp_path), tmp_path)
    assert summary["baselines"]["tfidf_ridge"]["rmse"] < 0.7 * summary["baselines"]["mean"]["rmse"]
    assert "Not scored: 1 rows whose answer was in training." in summary["notes"]


def test_cross_validation_by_question_tests_each_question_once_and_unseen(answers, tiny, tmp_path):
    flags = f"{BRIEF} --split_by question --folds 2".split()
    run(
        "cross-validate",
        "grading",
        "--data",
        answers,
        "--model_name_or_path",
        tiny("bert"),
        "--output_dir",
        tmp_path,
        *flags,
    )
    for fold in (0, 1):
        summary = json.loads((tmp_path / f"fold-{fold}" / "metrics.json").read_text())
        assert (summary["unit"], summary["units"]["rmse"]) == ("question", 3)
        assert "60 of 60 answers are to questions that training has not met." in summary["notes"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--score_range 0 4", "run from 0 to 5"), ("--score_range 5 0", "as in 0 5"), ("--head_share 2", "from 0 to 1")],
)
def test_impossible_settings_are_refused(flags, message, answers, tiny, tmp_path, refused):
    paths = ["--data", answers, "--model_name_or_path", tiny("bert"), "--output_dir", tmp_path]
    assert message in refused("train", "grading", *paths, *flags.split())


@pytest.mark.parametrize("request_", [{"question": "Q"}, {"question": "", "desired_answer": "", "student_answer": ""}])
def test_the_pipeline_refuses_a_request_that_is_not_whole(request_, grader):
    with pytest.raises(hf_okt.UserError, match="question"):
        hf_okt.pipeline(grader())(**request_)


@pytest.mark.parametrize(("recipe", "kind"), [("grading", "bert"), ("grading_gpt2", "gpt2")])
def test_a_recipe_runs(recipe, kind, answers, tiny, tmp_path, monkeypatch):
    paths = ["--data", answers, "--model_name_or_path", tiny(kind), "--output_dir", tmp_path]
    monkeypatch.setattr(sys, "argv", [recipe, *map(str, paths), *BRIEF.split()])
    runpy.run_path(str(Path(__file__).parents[2] / "recipes" / f"{recipe}.py"), run_name="__main__")
    assert hf_okt.pipeline(tmp_path).model.config.head_share == (1 if kind == "gpt2" else None)


def test_the_report_lists_the_largest_disagreements_first_and_keeps_markup_as_text(grader, tmp_path):
    table = simulated_answers(1, 12, seed=5)
    table.loc[3, ["question", "desired_answer", "student_answer", "score_avg"]] = [MARKUP] * 3 + [50]
    run("report", grader(), "--data", saved(table, tmp_path), "--max_answers", 4, "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    _, *cases = page.partition("</main>")[0].split('<div class="case">')
    assert len(cases) == 4
    assert "Given 50," in cases[0]
    assert cases[0].count("&lt;img src=x") == 3
    assert "<img src=x" not in page
    plot = json.loads(page.split("data-chart='")[1].split("'")[0])["data"][1]
    assert sorted(plot["x"]) == sorted(table["score_avg"])
    assert "<img" not in "".join(plot["text"])
