"""The `harness` column: how a problem's tests call a program, and how its answers are compared.

It comes with the data, so it names no command and its limits have ceilings.
"""

import dataclasses
import json
import math
from dataclasses import dataclass
from typing import Any

import regex

from hf_okt.core.errors import UserError, listing
from hf_okt.judge.process import Limits

COMPARISONS = ("lines", "exact", "tokens", "pattern", "value")
CEILINGS = Limits(cpu_seconds=60, wall_seconds=300, memory_mb=4096, output_kb=65536, disk_mb=256, processes=128)


@dataclass(frozen=True)
class Harness:
    language: str | None = None
    function: str | None = None
    prelude: str = ""
    compare: str = "lines"
    pattern: str | None = None
    tolerance: float = 1e-6
    limits: Limits = dataclasses.field(default_factory=Limits)


def parse_harness(text: str | None) -> Harness:
    """Check a harness. The error's message is a clause about the problem that has it."""
    try:
        settings = json.loads(text) if text and text.strip() else {}
    except (ValueError, RecursionError):
        settings = None
    if not isinstance(settings, dict):
        raise UserError('its harness is not a JSON object; write one such as {"function": "total"}')
    settings = {name: value for name, value in settings.items() if value is not None}
    ceilings = dataclasses.asdict(CEILINGS)
    known = [field.name for field in dataclasses.fields(Harness) if field.name != "limits"] + list(ceilings)
    if unknown := [name for name in settings if name not in known]:
        raise UserError(f"its harness has the unknown key {listing(unknown)}; use {', '.join(known)}")

    limits = {name: settings.pop(name) for name in ceilings if name in settings}
    for name, value in limits.items():
        _require(type(value) is int and 1 <= value <= ceilings[name], name, f"a whole number, 1 to {ceilings[name]}")
    limits.setdefault("wall_seconds", max(Limits.wall_seconds, 5 * limits.get("cpu_seconds", 0)))
    settings.setdefault(
        "compare", "pattern" if "pattern" in settings else "value" if "function" in settings else "lines"
    )
    harness = Harness(**settings, limits=Limits(**limits))

    _require(isinstance(harness.language, str | None), "language", "the name of a language")
    _require(harness.function is None or _is_name(harness.function), "function", "the name of a function")
    _require(isinstance(harness.prelude, str), "prelude", "the text of the code that comes before a program")
    _require(harness.compare in COMPARISONS, "compare", f"one of {', '.join(COMPARISONS)}")
    _require(type(harness.tolerance) in (int, float) and 0 <= harness.tolerance <= 1, "tolerance", "from 0 to 1")
    if harness.compare == "pattern" or harness.pattern is not None:
        _require(_is_pattern(harness.pattern), "pattern", "a short regular expression")
        _require(harness.compare == "pattern", "compare", "pattern, or left out, where there is a pattern")
    return harness


def _require(holds: bool, key: str, what: str) -> None:
    if not holds:
        raise UserError(f"`{key}` in its harness must be {what}")


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and value.isidentifier()


def _is_pattern(value: Any) -> bool:
    if not isinstance(value, str) or not 0 < len(value) <= 1000:
        return False
    # Compiling unrolls counted repeats, and nested ones multiply.
    if math.prod(max(int(count), 1) for count in regex.findall(r"\{\s*([0-9]+)", value)) > 100_000:
        return False
    try:
        regex.compile(value)
    except (regex.error, RecursionError):
        return False
    return True
