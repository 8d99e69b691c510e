"""The values that a letter usually takes where the document does not say."""

from collections.abc import Iterator
from dataclasses import replace

from gdew.notation.domains import declarations_of
from gdew.notation.expression import (
    ZERO,
    ArrayFunction,
    Expr,
    Integral,
    Named,
    Relation,
    Symbol,
)
from gdew.notation.scope import Bound, Domain, Scope
from gdew.notation.traversal import free_symbols, walk

_USUALLY_POSITIVE = {*"LMRGD", "eta", "alpha", "beta", "gamma", "lambda", "sigma", "tau", "kappa"}
_USUALLY_POSITIVE |= {"rho", "epsilon"}


def with_usual_domains(statement: Relation, scope: Scope) -> Scope:
    """An undeclared η is positive, a covariance definite, and a defined value in its range."""
    parts = [statement, *scope.facts, *(definition.value for definition in scope.definitions)]
    domains = dict(scope.domains)
    covariances = {symbol for part in parts for symbol in _covariances(part)}
    for symbol in scope.symbols.values():
        if symbol.role != "value":
            continue
        is_square = len(symbol.shape) == 2 and symbol.shape[0] == symbol.shape[1]
        if is_square and (symbol in covariances or symbol.name.letter == "Sigma"):
            domains[symbol] = replace(
                scope.domain(symbol),
                symmetric=True,
                definite=scope.domain(symbol).definite or "strict",
            )
        elif (
            symbol in scope.guessed and not symbol.shape and symbol.name.letter in _USUALLY_POSITIVE
        ):
            if scope.domain(symbol) == Domain():
                domains[symbol] = Domain(lower=Bound(ZERO, closed=False))
    ranges = [
        relation
        for symbol, value in scope.values.items()
        if not symbol.shape and scope.domain(symbol) != Domain() and free_symbols(value)
        for relation in declarations_of(
            Named(symbol, value), replace(scope.domain(symbol), integer=False)
        )
    ]
    return replace(scope, domains=domains).with_facts(ranges)


def _covariances(expr: Expr) -> Iterator[Symbol]:
    """The matrices in the covariance of a normal density."""
    for node in walk(expr):
        is_density = (
            isinstance(node, Named)
            and node.standard
            and _label(node) in ("normal", "E", "Cov", "Var")
        )
        for part in walk(node) if is_density or isinstance(node, Integral) else ():
            if isinstance(part, ArrayFunction) and part.function == "det":
                matrices = [s for s in free_symbols(part) if len(s.shape) == 2]
                yield from matrices if len(matrices) == 1 else ()


def _label(node: Named) -> str:
    symbols = free_symbols(node.label)
    return symbols[0].name.letter if symbols else ""
