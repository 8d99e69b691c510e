"""What a back end supplies: the lines that compute, inside functions that both back ends share."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from gdew.numeric.program import Program
from gdew.numeric.source import Names


class Body(NamedTuple):
    lines: list[str]
    decorators: Sequence[str] = ()
    kernels: Sequence[str] = ()
    """Further functions that the lines call."""


class Backend(Protocol):
    runtimes: tuple[str, ...]

    def returning(self, name: str, program: Program, names: Names) -> Body:
        """Compute `program`, and return what it assigns last."""
