"""The pipeline, `predict`, `evaluate` and the report give the same probability for the same query."""

import json
import random
import shutil

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file

import hf_okt
from hf_okt.cli import main
from hf_okt.courses.simulated.students import simulate_course
from hf_okt.okt.report import contents

KNOWN = dict(list(simulate_course(students=2).problems.items())[:3])
CAP = 4
SCOPES = {
    "none": lambda row, draw: None,
    "one": lambda row, draw: "term",
    "by problem": lambda row, draw: row["problem"],
    "by assignment": lambda row, draw: "first" if row["problem"] in list(KNOWN)[:2] else "second",
    "any": lambda row, draw: draw.choice("ab"),
}


@pytest.fixture(scope="module", params=[False, True], ids=["head", "with the forecaster"])
def with_forecaster(request):
    return request.param


@pytest.fixture(scope="module")
def model(trained, with_forecaster, tmp_path_factory):
    """It redacts, has a low cap, and has random weights, so that all of its head's input matters."""
    folder = shutil.copytree(trained, tmp_path_factory.mktemp("one_path") / "model")
    config = json.loads((folder / "config.json").read_text())
    reading = config["reading"] | {"redact": True}
    head_weights = [0.5] * len(config["head_weights"]) if with_forecaster else []
    (folder / "config.json").write_text(
        json.dumps(config | {"max_history": CAP, "reading": reading, "head_weights": head_weights})
    )
    draw = torch.Generator().manual_seed(0)
    weights = load_file(folder / "model.safetensors")
    save_file(
        {n: w + 0.4 * torch.randn(w.shape, generator=draw) for n, w in weights.items()}, folder / "model.safetensors"
    )
    return folder


def random_course(seed, scopes):
    """Of known problems whose statements may be missing, a new one with a statement, and a new one without."""
    draw, rows = random.Random(seed), []
    statements = {name: draw.choice([problem.statement, None]) for name, problem in KNOWN.items()}
    statements |= {"released": "Reverse a list.", "bare": None}
    names = {name: [test.name for test in problem.tests] for name, problem in KNOWN.items()}
    by_position = draw.random() < 0.5
    for student in ("ann01", "bob02", "cat03"):
        for _ in range(draw.choice([2, 14])):
            problem = draw.choice(list(statements))
            outcomes = {test: draw.randrange(2) for test in names.get(problem, ["a", "b"])}
            row = {
                "submission": f"{student}/{len(rows)}",
                "student": student,
                "problem": problem,
                "statement": statements[problem],
                "time": draw.randrange(10),
                "code": draw.choice([None, f"x = {draw.random()}  # {student}@campus.example"]),
                "tests": list(outcomes.values()) if by_position and problem in KNOWN else outcomes,
            }
            rows.append(row | {"order_scope": SCOPES[scopes](row, draw)})
    return rows


def chances(answer):
    tests = answer["tests"] if "tests" in answer else answer["test_probabilities"]
    return pytest.approx({**tests, "full marks": answer["pass_probability"]}, abs=1e-6)


@pytest.mark.parametrize(("seed", "scopes"), list(enumerate(SCOPES)))
def test_every_way_of_asking_gives_the_same_probabilities(model, with_forecaster, seed, scopes, tmp_path, monkeypatch):
    rows, data = random_course(f"{seed}/{scopes}", scopes), str(tmp_path / "course.jsonl")
    pd.DataFrame(rows).to_json(data, orient="records", lines=True)
    problems = sorted({row["problem"] for row in rows})

    def run(command, output, *flags):
        main([command, str(model), "--data", data, "--output", str(tmp_path / output), *flags])

    def lines(name):
        return list(map(json.loads, (tmp_path / name).read_text().splitlines()))

    run("predict", "recorded.jsonl", "--code", "false")
    run("predict", "coming.jsonl", "--code", "false", "--problem", *problems[1:])
    run("evaluate", "metrics.json", "--max_programs", "0")
    shown = []
    monkeypatch.setattr(contents, "problem_pages", lambda _, forecasts: shown.append(forecasts) or [])
    run("report", "report.html", "--max_programs", "0", "--problem", *problems[1:])
    recorded = {line["submission"]: line for line in lines("recorded.jsonl")}
    evaluated = {line["submission"]: line for line in lines("metrics.rows.jsonl") if line["system"] == "model"}
    cells = shown[0].first_tries | shown[0].upcoming

    def reported(student, problem):
        return cells[student, problem].tests | {"full marks": cells[student, problem].chance}

    tracer, classmates = hf_okt.pipeline(model), pd.DataFrame(rows)
    own = {student: [row for row in rows if row["student"] == student] for student in classmates["student"]}
    requests = [
        {
            "problem": row["problem"],
            "history": [
                earlier
                for earlier in own[row["student"]]
                if earlier["time"] < row["time"] and earlier["order_scope"] == row["order_scope"]
            ],
        }
        for row in rows
    ]
    asked = list(zip(rows, requests, strict=True))
    if with_forecaster:  # A recorded submission has the stored peers alone, so only the model can name its problem.
        asked = [(row, request) for row, request in asked if row["problem"] in KNOWN]
    answers = tracer([request for _, request in asked], classmates=None if with_forecaster else classmates, code=False)
    for (row, _), answer in zip(asked, answers, strict=True):
        predicted, scored = recorded[row["submission"]], evaluated[row["submission"]]
        expected = chances(predicted)
        assert answer["tests"] | {"full marks": answer["pass_probability"]} == expected
        assert (
            dict(zip(expected.expected, [*scored["test_predictions"], scored["pass_prediction"]], strict=True))
            == expected
        )
        rivals = [each for each in own[row["student"]] if each["problem"] == row["problem"] and each is not row]
        if not with_forecaster and row["problem"] == problems[0] and all(each["time"] > row["time"] for each in rivals):
            assert reported(row["student"], row["problem"]) == expected

    coming = lines("coming.jsonl")
    requests = [{"history": own[line["student"]], "problem": line["problem"]} for line in coming]
    for line, answer in zip(coming, tracer(requests, classmates=classmates, code=False), strict=True):
        assert reported(line["student"], line["problem"]) == chances(line)
        assert reported(line["student"], line["problem"]) == chances(answer)
    assert len({line["pass_probability"] for line in recorded.values()}) > 3


@pytest.mark.parametrize("steps", [200, 201, 235])
def test_past_the_default_cap_all_still_agree_with_no_classmates(trained, steps, tmp_path):
    draw, problems = random.Random(steps), list(KNOWN)
    rows = [
        {"student": "ann01", "problem": problems[n % 2], "code": f"x = {n}", "score": draw.randrange(2), "time": n}
        for n in range(steps + 1)
    ]
    asked = rows[-1]["problem"]
    pd.DataFrame(rows).to_csv(tmp_path / "log.csv")
    answer = hf_okt.pipeline(trained)(history=rows[:-1], problem=asked, code=False)
    for flags in [], ["--problem", asked, "--as_of", str(steps - 1)]:
        files = ["--data", str(tmp_path / "log.csv"), "--output", str(tmp_path / "p.jsonl")]
        main(["predict", str(trained), *files, "--code", "false", *flags])
        last = json.loads((tmp_path / "p.jsonl").read_text().splitlines()[-1])
        assert last["test_probabilities"] | {"full marks": last["pass_probability"]} == chances(answer)
