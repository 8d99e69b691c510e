"""What a verification found, as data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["step", "result", "update", "claim", "code", "edit"]
Outcome = Literal["proved", "tested", "failed", "undecided", "caught", "equivalent"]
"""The last two are what should become of a small edit of a rule."""
Diagnosis = Literal[
    "different formula",
    "right but unstable",
    "input changed",
    "remembers earlier calls",
    "raised",
    "hung",
    "exited",
    "wrong shape",
]


@dataclass(frozen=True, kw_only=True)
class Failure:
    """Why some code failed, on the smallest input found."""

    diagnosis: Diagnosis
    arguments: dict[str, Any]
    """By name, as numbers and nested lists."""
    place: str = ""
    """The first output that is wrong, such as "output[1, 0]"."""
    expected: float | None = None
    got: float | None = None
    tolerance: float | None = None
    matches: str = ""
    """What the code computes instead, such as "`adagrad` with ε outside the root"."""
    reproduce: str = ""
    """Python that repeats the call."""


@dataclass(frozen=True, kw_only=True)
class Check:
    """One thing that was checked."""

    subject: str
    """The rule or formula."""
    kind: Kind
    title: str
    outcome: Outcome
    message: str = ""
    comparisons: int = 0
    """How many outputs of some code were compared with the reference."""
    undecided: int = 0
    """How many of them the error bound could not decide."""
    failure: Failure | None = None


Job = Callable[[], list[Check]]
"""Work that can run by itself, in any process."""


@dataclass(frozen=True)
class Verdict:
    """Every check of one call of `verify`."""

    checks: tuple[Check, ...]
    seed: int = 0

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(check.subject for check in self.checks))

    @property
    def failures(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.outcome == "failed")

    @property
    def undecided_share(self) -> float:
        """The share of the code's outputs that the error bound could not decide."""
        total = sum(check.comparisons for check in self.checks)
        return sum(check.undecided for check in self.checks) / total if total else 0.0

    @property
    def unsettled(self) -> tuple[str, ...]:
        """The subjects of which too little was decided to call them verified."""
        return tuple(s for s in self.subjects if not _mostly_decided(self.about(s)))

    @property
    def status(self) -> Literal[0, 1, 2]:
        """0 if all holds, 1 if something is wrong, 2 if too little could be decided."""
        if self.failures:
            return 1
        return 2 if self.unsettled else 0

    def about(self, subject: str) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.subject == subject)

    def __bool__(self) -> bool:
        return self.status == 0

    def __str__(self) -> str:
        from gdew.verify.formats import as_text

        return as_text(self)

    def _repr_markdown_(self) -> str:
        from gdew.verify.formats import as_markdown

        return as_markdown(self)


def _mostly_decided(checks: tuple[Check, ...]) -> bool:
    return 2 * sum(check.outcome == "undecided" for check in checks) < len(checks)
