"""Find our columns among a table's, by their usual names or by `--columns`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hf_okt.core.errors import UserError, listing

_VALUE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]{0,40}")
"""A number or a date."""


class MissingColumns(UserError):
    """The table is empty or lacks a required column, so it may be a table of another kind."""


def plain_name(name: object) -> str:
    """`Subject ID`, `subject_id` and `SubjectID` are one name."""
    return re.sub(r"[\s_.\-\ufeff\u200b]+", "", str(name)).casefold()


def parse_mapping(mapping: str | None) -> dict[str, str]:
    """Read `--columns ours=theirs,...`. Nothing after `=` says to do without that column."""
    renamed = {}
    for pair in filter(str.strip, (mapping or "").split(",")):
        ours, equals, theirs = pair.partition("=")
        if not equals or ours.strip().lower() in renamed:
            raise UserError(f"--columns {mapping}: give each of our columns once, as in student=user,code=upload.")
        renamed[ours.strip().lower()] = theirs.strip()
    return renamed


@dataclass(frozen=True)
class Wanted:
    """The columns to look for: ours, each with its other usual names, the likeliest first."""

    usual: Mapping[str, Sequence[str]]
    required: Sequence[str]
    renamed: Mapping[str, str]
    repeated: Sequence[str] = ()
    """Those of ours that a table may have several times. The second `skill` is then found as `skill 2`."""

    def match(self, header: Sequence[object]) -> dict[str, list[int]]:
        """For each of our columns that is there, the positions that bear its best name."""
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(header):
            if name is not None and plain_name(name):
                positions.setdefault(plain_name(name), []).append(position)
        renamed = {ours: theirs for ours, theirs in self.renamed.items() if ours in self.usual}
        taken = {plain_name(theirs) for theirs in renamed.values()}
        found = {}
        for ours, others in self.usual.items():
            theirs = renamed.get(ours)
            if theirs and plain_name(theirs) in positions:
                alike = positions[plain_name(theirs)]
                found[ours] = [position for position in alike if header[position] == theirs] or alike
            elif theirs != "":
                names = [name for name in map(plain_name, (ours, *others)) if name in positions and name not in taken]
                if names:
                    found[ours] = positions[names[0]]
        return found

    def passed_over(self, header: Sequence[object]) -> dict[str, list[object]]:
        """For each of our columns that was found by a usual name, the unused columns that bear another."""
        found = self.match(header)
        used = {position for positions in found.values() for position in positions}
        unused = {plain_name(name): name for position, name in enumerate(header) if position not in used}
        others = {
            ours: [unused[name] for name in map(plain_name, self.usual[ours]) if name in unused]
            for ours in found
            if ours not in self.renamed
        }
        return {ours: names for ours, names in others.items() if names}

    def fit(self, header: Sequence[object]) -> tuple[int, int]:
        """How well a row would serve as the header: larger is better."""
        found = self.match(header)
        return sum(ours in found for ours in self.required), len(found)

    def locate(self, header: Sequence[object], source: str) -> dict[str, int]:
        """The position of each of our columns that is there, refusing a table without a required one."""
        found = self.match(header)
        if missing := [ours for ours in self.required if ours not in found]:
            example = ",".join(f"{ours}=NAME" for ours in missing)
            if not found and (values := [name for name in header if _VALUE.fullmatch(str(name).strip())]):
                raise MissingColumns(
                    f"{source}: its header seems to be missing, since the first row holds values such as "
                    f"{listing(values, 2)}. Add a row above it that names the columns, among them {listing(missing)}."
                )
            raise MissingColumns(
                f"{source} has no column {listing(self.renamed.get(ours) or ours for ours in missing)}. Its columns "
                f"are {listing((str(name)[:40] for name in header if name is not None), 20)}. "
                f"Say which to use with --columns {example}."
            )
        for ours in filter(found.__contains__, self.repeated):
            found |= {f"{ours} {number}": [position] for number, position in enumerate(found[ours][1:], 2)}
            found[ours] = found[ours][:1]
        for ours, positions in found.items():
            if len(positions) > 1:
                raise UserError(
                    f"{source}: the columns {listing(header[position] for position in positions)} could each be "
                    f"{ours!r}. Remove one, or choose with --columns {ours}=NAME."
                )
        return {ours: position for ours, [position] in found.items()}
