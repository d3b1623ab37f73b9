"""`--model_type forecaster` through the commands, and the forecaster inside the default model."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hf_okt
from hf_okt.cli import main
from hf_okt.courses.history import Submission
from hf_okt.courses.problems import ProblemView
from hf_okt.courses.queries import Histories, QuerySettings
from hf_okt.courses.targets import Kind
from hf_okt.okt.forecasting.ensemble import fit_head_weights

TRAIN = ["train", "okt", "--model_type", "forecaster"]
SPLIT = ["--split_fractions", "0.5", "0.25", "0.25"]
FAILED = [{"problem": "add_up", "code": "def add_up(nums):\n    return 0\n", "tests": [1, 0, 0, 0]}]


@pytest.fixture(scope="module")
def forecaster(course_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forecaster") / "model"
    main([*TRAIN, "--data", course_file, *SPLIT, "--output_dir", str(folder)])
    return folder


def predictions(model, data, folder, *flags):
    main(["predict", str(model), "--data", str(data), "--code", "false", "--output", str(folder / "p.jsonl"), *flags])
    return pd.read_json(folder / "p.jsonl", lines=True, precise_float=True)


def test_no_command_of_a_forecaster_imports_torch_and_folds_are_pooled_and_compared(course_file, tmp_path):
    script = f"""
import sys
import hf_okt
from hf_okt.cli import main
data, root = ["--data", {course_file!r}], {str(tmp_path)!r}
main(["train", "okt", "--config", root + "/flags.yaml", *data, "--output_dir", root + "/model"])
main(["evaluate", root + "/model", *data])
main(["predict", root + "/model", *data, "--problem", "product", "--output", root + "/next.csv"])
hf_okt.pipeline(root + "/model")(history={FAILED!r}, problem="add_up", classmates=data[1])
for seed in "12":
    flags = ["--model_type=forecaster", "--folds", "2", "--seed", seed, "--output_dir", root + "/folds" + seed]
    main(["cross-validate", "okt", *data, *flags])
main(["compare", root + "/folds1", root + "/folds2", "--output", root + "/table.csv"])
assert "torch" not in sys.modules
"""
    (tmp_path / "flags.yaml").write_text("model_type: forecaster\nlabel_type: binary")
    done = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pooled = json.loads((tmp_path / "folds1" / "cross_validation.json").read_text())["pooled"]
    folds = [json.loads(path.read_text()) for path in tmp_path.glob("folds1/fold-*/metrics.json")]
    assert pooled["rows"] == {metric: sum(fold["rows"][metric] for fold in folds) for metric in folds[0]["rows"]}
    for metric, baseline in (("pass_auc", "gradient_boosting"), ("stuck_auc", "failures_so_far")):
        difference = pooled["differences"][baseline][metric]
        assert difference["value"] == pytest.approx(pooled["model"][metric] - pooled["baselines"][baseline][metric])
        assert difference["interval"][0] < difference["interval"][1]
    compared = pd.read_csv(tmp_path / "table.csv").set_index(["metric", "run"])["value"]
    assert compared["stuck_auc", str(tmp_path / "folds1")] == pytest.approx(pooled["model"]["stuck_auc"])


def test_the_pipeline_and_predict_give_the_same_chances_and_reasons(forecaster, course_file, course_table, tmp_path):
    row = predictions(forecaster, course_file, tmp_path).dropna(subset="stuck_probability").iloc[-1]
    own = course_table[course_table["student"] == row["student"]]
    history = own[own["time"] < own.set_index("submission")["time"][row["submission"]]]
    history = history[["student", "problem", "code", "time", "tests"]]
    answer = hf_okt.pipeline(forecaster)(history=history, problem=row["problem"])
    assert answer["reasons"] == row["reasons"] != []
    assert answer["tests"] == pytest.approx(row["test_probabilities"])
    assert [answer[key] for key in ("pass_probability", "stuck_probability")] == pytest.approx(
        list(row[["pass_probability", "stuck_probability"]])
    )


def test_a_forecast_as_of_a_day_takes_in_classmates_before_it_and_nobody_after(forecaster, course_table, tmp_path):
    cutoff = course_table["time"].quantile(0.25)
    held_out = json.loads((forecaster / "_local.json").read_text())["splits"]
    first = next(name for name in course_table["student"][course_table["time"] < cutoff] if held_out[name] != "train")

    def forecast(changed):
        course_table.assign(code=course_table["code"].mask(changed, "asdf")).to_json(
            tmp_path / "data.jsonl", orient="records", lines=True
        )
        flags = ["--problem", "add_up", "--as_of", str(cutoff)]
        return predictions(forecaster, tmp_path / "data.jsonl", tmp_path, *flags).set_index("student").drop(first)

    plain = forecast(course_table["time"] < 0)
    pd.testing.assert_frame_equal(forecast(course_table["time"] > cutoff), plain)
    assert not forecast(course_table["student"] == first).equals(plain)


def test_a_model_without_its_peers_says_so_unless_it_is_given_a_class(forecaster, course_file, tmp_path, caplog):
    shared = shutil.copytree(forecaster, tmp_path / "shared", ignore=shutil.ignore_patterns("_*"))
    pipeline = hf_okt.pipeline(shared)
    among = pipeline(history=FAILED, problem="add_up", classmates=course_file)
    assert "without its peers" not in caplog.text
    assert pipeline(history=FAILED, problem="add_up")["tests"] != among["tests"]
    assert "without its peers" in caplog.text


def test_mistakes_get_one_message(forecaster, course_file, course_table, refused, tmp_path):
    course_table.drop(columns=["score", "tests"], errors="ignore").to_csv(tmp_path / "bare.csv", index=False)
    assert "have none" in refused(*TRAIN, "--data", tmp_path / "bare.csv", "--output_dir", tmp_path / "model")
    again = [*TRAIN, "--data", course_file, *SPLIT, "--output_dir", forecaster]
    assert "already holds a model" in refused(*again)
    assert "--model_type forecaster --help" in refused(*again, "--max_steps", "3")
    assert "--seed 42, not 1" in refused(*again, "--resume_from_checkpoint", "latest", "--seed", "1")


def test_a_forecaster_gets_a_report(forecaster, course_file, tmp_path):
    main(["report", str(forecaster), "--data", course_file, "--output", str(tmp_path / "report.html")])
    assert "s001" in (tmp_path / "report.html").read_text()


def test_with_too_few_held_out_students_the_default_models_outcomes_are_the_forecasters(
    trained, forecaster, course_file, tmp_path
):
    columns = ["submission", "pass_probability", "test_probabilities", "stuck_probability", "reasons"]
    default, alone = (predictions(model, course_file, tmp_path)[columns] for model in (trained, forecaster))
    pd.testing.assert_frame_equal(default, alone)


@pytest.mark.parametrize(("head_is_right", "least", "most"), [(True, 0.7, 1), (False, 0, 0)])
def test_the_head_counts_only_where_it_helps_held_out_students(head_is_right, least, most):
    generator = np.random.default_rng(0)
    truth, noise = generator.uniform(0.05, 0.95, (2, 600))
    rows = [
        Submission(str(n), f"s{n % 20}", "p", None, n, float(generator.random() < chance), *[None] * 6)
        for n, chance in enumerate(truth)
    ]
    course = Histories(rows, {"p": ProblemView("p", "p", None, None, [])}, QuerySettings("binary"))

    class Fixed:
        def __init__(self, chances):
            self.probabilities = lambda queries: chances[:, None]

    models = [Fixed(truth), Fixed(noise)] if head_is_right else [Fixed(noise), Fixed(truth)]
    assert least <= fit_head_weights(*models, list(course.recorded.values()))[Kind.FULL_MARKS] <= most


def test_a_history_without_a_student_may_be_compared_with_itself_and_says_so(forecaster, course_file, caplog):
    ask = hf_okt.pipeline(forecaster)
    ask(history=[FAILED[0] | {"student": "new"}], problem="add_up", classmates=course_file)
    assert "names no `student`" not in caplog.text
    ask(history=FAILED, problem="add_up", classmates=course_file)
    assert "names no `student`" in caplog.text
