"""Compare predicted programs with the real ones: by their text, and by running them."""

from collections import defaultdict

from hf_okt.core.errors import listing
from hf_okt.judge import Judge, sandbox_problem
from hf_okt.judge.arguments import JudgeArguments
from hf_okt.okt.evaluation.results import Results


def add_codebleu(results: Results) -> dict[str, dict[str, float]]:
    """Score each program. Return the library's own figure for each language and system, over all programs at once."""
    from hf_okt.okt.metrics import code_similarity  # `evaluate` imports torch.

    groups = defaultdict(list)
    for system, query, result in results.programs():
        groups[query.problem.language, system].append((result, query.code))
    obstacles = {language: code_similarity.obstacle(language) for language, _ in groups}
    results.notes += [f"CodeBLEU is left out: {obstacle}." for obstacle in obstacles.values() if obstacle]
    corpus: dict[str, dict[str, float]] = defaultdict(dict)
    for (language, system), pairs in groups.items():
        if language and not obstacles[language]:
            scores = code_similarity.CodeSimilarity(keep_in_memory=True).compute(
                predictions=[result["code"] for result, _ in pairs],
                references=[real for _, real in pairs],
                language=language,
            )
            corpus[language][system] = scores["corpus"]
            for (result, _), score in zip(pairs, scores["programs"], strict=True):
                result["codebleu"] = score
    return corpus


def available_judge(arguments: JudgeArguments, notes: list[str]) -> Judge | None:
    if not arguments.no_sandbox and (problem := sandbox_problem()):
        notes.append(f"Compile rate and outcome agreement are left out. {problem}")
        return None
    return Judge(no_sandbox=arguments.no_sandbox, languages=arguments.languages, workers=arguments.judge_workers)


def add_verdicts(results: Results, judge: Judge) -> None:
    """Whether each program compiles, and on how many tests it does as the student's did."""
    problems = results.setting.course.problems
    pairs = [(query.actual, result) for _, query, result in results.programs() if query.actual]
    obstacles = {name: judge.obstacle(problems[name]) for name in {real.problem for real, _ in pairs}}
    for obstacle in sorted(set(filter(None, obstacles.values()))):
        affected = sorted(name for name in obstacles if obstacles[name] == obstacle)
        results.notes.append(f"The programs for {listing(affected)} were not run: {obstacle}.")
    if not (runnable := [(real, result) for real, result in pairs if not obstacles[real.problem]]):
        return

    unrecorded = list({real.submission: real for real, _ in runnable if not real.tests}.values())
    programs = [(problems[real.problem], result["code"]) for real, result in runnable]
    judgements = judge.run(programs + [(problems[real.problem], real.code or "") for real in unrecorded])
    judged = {real.submission: j.outcomes for real, j in zip(unrecorded, judgements[len(programs) :], strict=True)}
    for (real, result), judgement in zip(runnable, judgements, strict=False):
        outcomes = zip(real.tests or judged[real.submission], judgement.outcomes, strict=True)
        agreements = [recorded == outcome for recorded, outcome in outcomes if None not in (recorded, outcome)]
        result |= {"compiled": judgement.compiled, "tests_agreed": sum(agreements), "tests_compared": len(agreements)}
