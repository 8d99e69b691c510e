"""What a back end supplies: the lines that compute, inside functions that both back ends share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from gdew.numeric.form.program import Program
from gdew.numeric.form.terms import Variable
from gdew.numeric.plan import Plan
from gdew.numeric.writing.source import Names

if TYPE_CHECKING:
    from gdew.numeric.batches import Gradient


class Body(NamedTuple):
    lines: list[str]
    decorators: Sequence[str] = ()
    kernels: Sequence[str] = ()
    """Further functions that the lines call."""


class Backend(Protocol):
    runtimes: tuple[str, ...]
    """The files of `gdew/numeric/runtime` that its helpers come from; a later one overrides."""

    def returning(self, name: str, program: Program, names: Names) -> Body:
        """Compute `program`, and return what it assigns last."""

    def stepping(self, plan: Plan, names: Names) -> Body:
        """Return the `State` after one round, from the fields of the one before."""

    def running(self, plan: Plan, names: Names, streams: Sequence[Variable]) -> Body:
        """Fill `iterates`, from `state` on."""

    def fitting(self, plan: Plan, gradient: Gradient, names: Names, *, checked: bool) -> Body:
        """Advance `state` through the batches, by calls of `step` if each must be `checked`."""
