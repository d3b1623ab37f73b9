"""Open-ended knowledge tracing, as the commands see it."""

from collections.abc import Mapping, Sequence
from typing import Any

from hf_okt.core.data.splits import Assignment
from hf_okt.core.task import Task, lazy
from hf_okt.courses.reading import read_course
from hf_okt.okt.builder import CourseBuilder
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.data.splitting import kept_rows, student_folds
from hf_okt.okt.inspection import InspectionArguments


class OKTTask(Task):
    name = "okt"

    data_flags = DataArguments
    inspect_flags = InspectionArguments
    export_flags = lazy(".export:ExportArguments")
    loading_flags = lazy(".inference.loading:LoadingArguments")
    evaluate_flags = lazy([".evaluation.command:EvaluationArguments", "hf_okt.judge.arguments:JudgeArguments"])
    predict_flags = lazy([".prediction:PredictionArguments", ".generation.generator:GenerationArguments"])
    report_flags = lazy([".report.command:ReportArguments"])
    cross_validate_flags = lazy([".evaluation.results:Effort", "hf_okt.judge.arguments:JudgeArguments"])

    inspect = lazy(".inspection:inspect")
    export = lazy(".export:export")
    train = lazy(".training:train")
    config = lazy(".folder:load_config")
    pipeline = pipeline_class = lazy(".pipeline:Pipeline")
    load = lazy(".inference.loading:CourseUnderModel")
    evaluate = lazy(".evaluation.command:evaluate")
    show = lazy(".evaluation.command:show")
    predict = lazy(".prediction:predict")
    report = lazy(".report.command:write_report")
    figures = lazy(".scoring:figures")
    main_rows = lazy(".scoring:main_rows")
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
