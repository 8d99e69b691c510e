"""What is known of a kernel once its family is recognised."""

from dataclasses import dataclass

from gdew.notation.expression import Expr


@dataclass(frozen=True, kw_only=True)
class Law:
    family: str
    """For the reader: "a Gaussian", "a Beta"."""
    mass: Expr
    """The integral of the kernel."""
    density: Expr
    mean: Expr
    covariance: Expr
    is_gaussian: bool = False
