"""Compare predicted programs with the real ones: by their text, and by running them."""

from collections import defaultdict

from hf_okt.core.errors import listing
from hf_okt.judge import Judge, sandbox_problem
from hf_okt.judge.arguments import JudgeArguments
from hf_okt.okt.metrics import code_similarity
from hf_okt.okt.results import Results


def add_codebleu(results: Results) -> None:
    by_language = defaultdict(list)
    for name, result in results.programs():
        submission = results.histories.submissions[name]
        by_language[results.histories.problems[submission.problem].language].append((result, submission.code))
    for language, pairs in by_language.items():
        if obstacle := code_similarity.obstacle(language):
            results.notes.append(f"CodeBLEU is left out: {obstacle}.")
            continue
        scores = code_similarity.CodeSimilarity(keep_in_memory=True).compute(
            predictions=[result["code"] for result, _ in pairs],
            references=[real for _, real in pairs],
            language=language,
        )
        for (result, _), score in zip(pairs, scores["programs"], strict=True):
            result["codebleu"] = score


def add_verdicts(results: Results, arguments: JudgeArguments) -> None:
    """Whether each program compiles, and on how many tests it does as the student's did."""
    if not results.programs():
        return
    if not arguments.no_sandbox and (problem := sandbox_problem()):
        results.notes.append(f"Compile rate and outcome agreement are left out. {problem}")
        return
    judge = Judge(no_sandbox=arguments.no_sandbox, languages=arguments.languages, workers=arguments.judge_workers)
    problems, submissions = results.setting.course.problems, results.histories.submissions
    obstacles = {
        name: judge.obstacle(problems[name]) for name in {submissions[n].problem for n, _ in results.programs()}
    }
    for obstacle in sorted(set(filter(None, obstacles.values()))):
        affected = sorted(name for name in obstacles if obstacles[name] == obstacle)
        results.notes.append(f"The programs for {listing(affected)} were not run: {obstacle}.")

    runnable = [(submissions[n], result) for n, result in results.programs() if not obstacles[submissions[n].problem]]
    unrecorded = list({real.submission: real for real, _ in runnable if not real.tests}.values())
    programs = [(problems[real.problem], result["code"]) for real, result in runnable]
    judgements = judge.run(programs + [(problems[real.problem], real.code or "") for real in unrecorded])
    judged = {real.submission: j.outcomes for real, j in zip(unrecorded, judgements[len(programs) :], strict=True)}
    for (real, result), judgement in zip(runnable, judgements, strict=False):
        pairs = zip(real.tests or judged[real.submission], judgement.outcomes, strict=True)
        agreements = [recorded == outcome for recorded, outcome in pairs if recorded is not None]
        result |= {"compiled": judgement.compiled, "tests_agreed": sum(agreements), "tests_compared": len(agreements)}
