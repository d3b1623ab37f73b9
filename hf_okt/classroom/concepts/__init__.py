"""Concepts: what each problem practises, how the class and each student stand on them, and whether that predicts."""

from hf_okt.classroom.concepts.check import ConceptCheck, check_concepts
from hf_okt.classroom.concepts.finding import problem_concepts
from hf_okt.classroom.concepts.standing import Standing, class_standing, student_standings

__all__ = ["ConceptCheck", "Standing", "check_concepts", "class_standing", "problem_concepts", "student_standings"]
