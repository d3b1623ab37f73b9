"""Say in a bounded text why a program failed."""

import re
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass

import regex

from hf_okt.judge.languages import RETURN_MARK, Language
from hf_okt.judge.process import Execution, Limits
from hf_okt.judge.verdicts import Evidence, Verdict

MOST_CHARACTERS = 300
PRINTED_NOTHING = Evidence("wrong output", "printed nothing")
_PATTERN_SECONDS = 2
_CRASHES = {
    "SIGSEGV": "segmentation fault",
    "SIGFPE": "arithmetic fault",
    "SIGABRT": "abort",
    "SIGBUS": "bus error",
    "SIGILL": "illegal instruction",
}
_LAST_WORD = regex.compile(r"(?<=[^\w@.+'-])[\w@.+'-]{1,100}\Z")
_ESCAPE = re.compile(r"\\\\|\\U([0-9a-f]{8})|\\x([0-9a-f]{2})")


@dataclass(frozen=True)
class Witness:
    """Reads what the compiler and the runtime said of one program."""

    language: Language
    own_lines: range
    """Where the student's code stands in the source file."""

    def of_refusal(self, said: str) -> Evidence:
        """The first diagnostic, without the source that it quotes."""
        found = next(iter(_matches(self.language.diagnostic, said)), None)
        if found is None:
            return Evidence("compile", shortened(said.strip().partition("\n")[0]))
        return Evidence("compile", _sentence(found), self._line(found))

    def of_crash(self, execution: Execution) -> Evidence:
        errors = execution.stderr.decode(errors="replace")
        if found := _matches(self.language.exception, errors):
            last = found[-1] | {"type": re.split(r"[.$]", found[-1].get("type") or "exception")[-1]}
            return Evidence(shortened(last["type"] or "exception", 60), _sentence(last), self._line(last))
        if execution.status == 0:
            return Evidence("runtime", "exited without returning a value")
        error = execution.signal_name if execution.signal_name in _CRASHES else "runtime"
        message = _CRASHES.get(error, f"exit status {execution.status}")
        # The sandbox's shell reports a signal in a line of its own.
        said = [line for line in errors.splitlines() if line.strip() and not _is_from_shell(line, execution)]
        return Evidence(error, shortened(f"{message}: {said[-1]}") if said else message)

    def _line(self, found: dict[str, str]) -> int | None:
        line = found.get("line") or ""
        is_own = line.isdecimal() and len(line) < 10 and int(line) in self.own_lines
        return self.own_lines.index(int(line)) + 1 if is_own else None


def of_limit(verdict: Verdict, execution: Execution, limits: Limits) -> Evidence:
    if verdict is Verdict.MEMORY_LIMIT:
        return Evidence("memory", f"needed over {limits.memory_mb} MB of memory")
    if verdict is Verdict.OUTPUT_LIMIT:
        what = f"printed over {limits.output_kb} KB" if execution.stopped_for else f"wrote over {limits.disk_mb} MB"
        return Evidence("output_limit", what)
    if execution.stopped_by_clock:
        return Evidence("timeout", f"had not ended after {limits.wall_seconds} s")
    return Evidence("timeout", f"used over {limits.cpu_seconds} s of CPU time")


def of_wrong_value(answer: str) -> Evidence:
    return Evidence("wrong output", f"returned {shortened(_written_out(answer))}")


def of_wrong_output(answer: str, expected: str) -> Evidence:
    """Long output is shown from its first wrong line."""
    if not answer.strip():
        return PRINTED_NOTHING
    lines = answer.split("\n")
    pairs = enumerate(zip(lines, expected.split("\n"), strict=False))
    first = next((number for number, (ours, theirs) in pairs if ours.rstrip() != theirs.rstrip()), 0)
    if len(answer) <= MOST_CHARACTERS or first == 0 or not any(lines[first:]):
        return Evidence("wrong output", f"printed {shortened(answer)}")
    rest = "\n".join(lines[first:])
    return Evidence("wrong output", f"printed, from line {first + 1} on, {shortened(rest)}")


def shortened(text: str, most: int = MOST_CHARACTERS) -> str:
    """Text that any file can hold. It is not cut inside a word or an address, whose rest redaction would miss."""
    text = text[: most + len(RETURN_MARK)].replace(RETURN_MARK, "")
    if len(text) > most:
        cut_word = _LAST_WORD.search(text, 0, most + 1)
        text = f"{text[: cut_word.start() if cut_word else most].rstrip()} ..."
    return regex.sub(r"[^\P{C}\n\t]", "\ufffd", text)


def _matches(pattern: str | None, text: str) -> list[dict[str, str]]:
    if pattern:
        with suppress(TimeoutError):
            found = regex.finditer(pattern, text, regex.MULTILINE, timeout=_PATTERN_SECONDS)
            return [{"message": "" if match.re.groupindex else match[0], **match.groupdict("")} for match in found]
    return []


def _sentence(found: dict[str, str]) -> str:
    return shortened(_written_out(": ".join(filter(None, map(found.get, ("type", "message", "detail"))))))


def _is_from_shell(line: str, execution: Execution) -> bool:
    return execution.signal_name in _CRASHES and (signal.strsignal(execution.status - 128) or "") in line


def _written_out(text: str) -> str:
    """The drivers and gcc escape some characters, and redaction would not find a name that has one."""

    def character(escape: re.Match[str]) -> str:
        digits = escape[1] or escape[2]
        return chr(min(int(digits, 16), sys.maxunicode)) if digits else escape[0]

    return _ESCAPE.sub(character, text)
