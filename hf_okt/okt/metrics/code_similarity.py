"""CodeBLEU (Ren et al., 2020), program by program, from the `codebleu` library."""

import importlib
import logging
import re
from typing import Any

import evaluate

from hf_okt.core.evaluation.metric_modules import metric_info

_PARTS = ("ngram_match_score", "weighted_ngram_match_score", "syntax_match_score", "dataflow_match_score")
_LOOP = r"\b(?:for|while)\b"
_MOST_LOOPS = 10
_MOST_BRACES = 16
_NAMES = {"c++": "cpp", "c#": "c_sharp", "python3": "python"}


def obstacle(language: str | None) -> str | None:
    """Why CodeBLEU cannot be computed for a language, if it cannot."""
    if language is None:
        return "the problems name no language. Set --language"
    try:
        _library_scores(["a = 1"], ["a = 1"], language)
    except ImportError as error:
        return f"{str(error).splitlines()[0].rstrip('.')}. The `codebleu` extra covers C, Java and Python"
    except AssertionError:
        return f"the library does not know {language}"
    return None


class CodeSimilarity(evaluate.Metric):
    """Gives `programs`, each one's CodeBLEU; `codebleu`, their mean; and `corpus`, the library's figure for all."""

    def _info(self) -> evaluate.MetricInfo:
        return metric_info(self, predictions="string", references="string")

    def _compute(self, predictions: list[str], references: list[str], language: str) -> dict[str, Any]:
        predictions, references = (list(map(_shallow, programs)) for programs in (predictions, references))
        programs = [_codebleu(*pair, language) for pair in zip(predictions, references, strict=True)]
        corpus = _library_scores(predictions, references, language)["codebleu"] if any(programs) else 0.0
        return {"codebleu": sum(programs) / len(programs), "programs": programs, "corpus": corpus}


def _shallow(program: str) -> str:
    """Cut a program that nests absurdly deep, as a model stuck in a repetition does.

    The library's time doubles with each nested loop.
    """
    lines = program.splitlines(keepends=True)
    loops: list[int] = []
    braces = 0
    for number, line in enumerate(lines):
        if line.strip() not in ("", "{"):
            indent = len(line) - len(line.lstrip())
            loops = [outer for outer in loops if outer < indent] + [indent] * len(re.findall(_LOOP, line))
        braces += line.count("{") - line.count("}")
        if len(loops) > _MOST_LOOPS or braces > _MOST_BRACES:
            return "".join(lines[:number])
    return program


def _codebleu(prediction: str, reference: str, language: str) -> float:
    if not prediction.strip() or not reference.strip():
        return float(prediction.strip() == reference.strip())
    scores = _library_scores([prediction], [reference], language)
    # The library takes a data-flow score of 0 to mean that the reference has no data flow, and counts it as 1. For a
    # single program that would pay a quarter point for matching nothing, so ask whether the reference really has none.
    if not scores[_PARTS[-1]] and _library_scores([reference], [reference], language)[_PARTS[-1]]:
        return sum(scores[part] for part in _PARTS) / len(_PARTS)
    return scores["codebleu"]


def _library_scores(predictions: list[str], references: list[str], language: str) -> dict[str, float]:
    library = importlib.import_module("codebleu")
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)  # It warns on the root logger of each program without data flow.
    try:
        return library.calc_codebleu(references, predictions, _NAMES.get(language, language))
    finally:
        logging.disable(disabled)
