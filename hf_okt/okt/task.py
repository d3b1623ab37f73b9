"""Open-ended knowledge tracing, as the commands see it."""

from collections.abc import Mapping, Sequence
from typing import Any

from hf_okt.core.data.splits import Assignment
from hf_okt.core.task import Task, lazy
from hf_okt.courses.reading import read_course
from hf_okt.okt.builder import CourseBuilder
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.data.inspection import InspectionArguments
from hf_okt.okt.data.splitting import kept_rows, student_folds


class OKTTask(Task):
    name = "okt"

    data_flags = DataArguments
    inspect_flags = InspectionArguments
    export_flags = lazy(".data.export:ExportArguments")
    loading_flags = lazy(".inference.course_under_model:LoadingArguments")
    evaluate_flags = lazy([".evaluation.summary:EvaluationArguments", "hf_okt.judge.arguments:JudgeArguments"])
    predict_flags = lazy([".inference.prediction:PredictionArguments", ".generation.generator:GenerationArguments"])
    report_flags = lazy([".report.contents:ReportArguments"])
    cross_validate_flags = lazy([".evaluation.results:Effort", "hf_okt.judge.arguments:JudgeArguments"])

    inspect = lazy(".data.inspection:inspect")
    export = lazy(".data.export:export")
    train = lazy(".training:train")
    config = lazy(".folder:load_config")
    pipeline = pipeline_class = lazy(".pipeline:Pipeline")
    load = lazy(".inference.course_under_model:CourseUnderModel")
    evaluate = lazy(".evaluation.summary:evaluate")
    show = lazy(".evaluation.summary:show")
    predict = lazy(".inference.prediction:predict")
    report = lazy(".report.contents:write_report")
    figures = lazy(".evaluation.figures:figures")
    main_rows = lazy(".evaluation.figures:main_rows")
    headline = lazy(".cross_validation:SHOWN")
    fold_evaluation = lazy(".cross_validation:fold_evaluation")

    def builder(
        self, data: Any, trained: Assignment | None = None, table: Any = None, cache_dir: str | None = None
    ) -> CourseBuilder:
        return CourseBuilder(read_course(data, table), data, trained, cache_dir)

    def folds(self, data: Any) -> dict[str, int]:
        return student_folds(kept_rows(read_course(data), data)[0], data)

    def parse_training(
        self, program: str, argv: Sequence[str], recipe: Mapping[str, Any], more: Sequence[type] = ()
    ) -> tuple[Any, ...]:
        from hf_okt.okt.defaults import parse

        return parse(argv, recipe, program, more)
