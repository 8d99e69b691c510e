"""What is known of a kernel once its family is recognised, and the moments that follow."""

from dataclasses import dataclass

from gdew.derive.algebra import Algebra
from gdew.derive.algebra.reduction import total
from gdew.derive.differentiation import Differentiator
from gdew.derive.integral.integrand import degree
from gdew.notation.expression import Expr, Symbol
from gdew.notation.traversal import substitute


@dataclass(frozen=True, kw_only=True)
class Law:
    family: str
    """Gaussian, Gamma, Beta or Dirichlet."""
    formula: str
    """The general fact that gives the mass, in words."""
    mass: Expr
    """The integral of the kernel."""
    density: Expr
    mean: Expr
    covariance: Expr
    all_moments: bool = False
    """Whether the mean and the covariance settle the higher moments too, as for a Gaussian."""

    def expectation(self, algebra: Algebra, variable: Symbol, polynomial: Expr) -> Expr | None:
        """The mean of a polynomial, by its Taylor series about the mean of the variable."""
        term, at = algebra.lower.typical(polynomial)
        highest = degree(algebra, term, variable) or 0
        if highest > 2 and not self.all_moments:
            return None
        series = term
        for order in range(1, highest // 2 + 1):
            spread, pair = algebra.lower.typical(self.covariance)
            for own in (pair[:1], pair[1:]):
                term = Differentiator(algebra, variable, own)(term)
            term = total(spread * term, pair, algebra.lower.sizes(self.covariance)) / (2 * order)
            series += term
        lifted = algebra.lift(series, at, polynomial.shape)
        return algebra.tidy(substitute(lifted, {variable: self.mean}))
