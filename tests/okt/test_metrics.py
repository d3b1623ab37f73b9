import evaluate
import pytest

from hf_okt.okt.metrics import code_similarity, diversity, outcomes

REAL = "def f(xs):\n    total = 0\n    for x in xs:\n        total += x\n    return total\n"
NEAR = "def f(xs):\n    total = 1\n    for x in xs:\n        total += x\n    print(total)\n"


def test_outcomes_loads_as_a_local_module_and_gives_known_values():
    scores = evaluate.load(outcomes.__file__).compute(predictions=[0.9, 0.6, 0.4, 0.2], references=[1, 0, 1, 0])
    brier, gap = (0.01 + 0.36 + 0.36 + 0.04) / 4, (0.1 + 0.6 + 0.6 + 0.2) / 4
    assert scores == pytest.approx({"auc": 0.75, "f1": 0.5, "accuracy": 0.5, "brier": brier, "calibration_error": gap})


def test_outcomes_of_one_class_have_no_auc():
    scores = outcomes.Outcomes().compute(predictions=[0.1, 0.2], references=[0, 0])
    assert (scores["auc"], scores["f1"], scores["accuracy"]) == (None, None, 1)


def test_diversity_counts_distinct_n_grams():
    module = evaluate.load(diversity.__file__)
    assert module.compute(predictions=["a=1", "a = 2"]) == {"distinct_1": 4 / 6, "distinct_2": 3 / 4, "distinct_3": 1}
    assert module.compute(predictions=[""])["distinct_1"] is None


def test_codebleu_agrees_with_the_library():
    library = pytest.importorskip("codebleu")
    scores = evaluate.load(code_similarity.__file__).compute(
        predictions=[NEAR, REAL], references=[REAL, REAL], language="python"
    )
    assert scores["programs"] == pytest.approx([library.calc_codebleu([REAL], [NEAR], "python")["codebleu"], 1])
    assert scores["corpus"] == pytest.approx(library.calc_codebleu([REAL, REAL], [NEAR, REAL], "python")["codebleu"])


def test_an_empty_or_unrelated_prediction_earns_no_data_flow_point():
    library = pytest.importorskip("codebleu")
    assert library.calc_codebleu([REAL], ["pass"], "python")["codebleu"] >= 0.25
    scores = code_similarity.CodeSimilarity().compute(
        predictions=["", "pass", " "], references=[REAL, REAL, ""], language="python"
    )
    assert scores["programs"] == pytest.approx([0, 0, 1], abs=0.01)


@pytest.mark.parametrize(
    ("language", "cause"), [("c", None), ("java", None), ("dart", "dart"), ("go", "extra"), (None, "--language")]
)
def test_a_language_without_codebleu_is_explained(language, cause):
    pytest.importorskip("codebleu")
    obstacle = code_similarity.obstacle(language)
    assert cause in obstacle if cause else obstacle is None


def test_a_prediction_stuck_in_nested_loops_is_scored_by_its_first_ten():
    pytest.importorskip("codebleu")
    deep, cut = ("".join(" " * depth + "for x in xs:\n" for depth in range(loops)) for loops in (60, 10))
    scores = code_similarity.CodeSimilarity().compute(predictions=[deep, cut], references=[REAL] * 2, language="python")
    assert scores["programs"][0] == scores["programs"][1] > 0
