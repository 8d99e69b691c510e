"""Solving a formula from the inside out, each kind of problem by its own method."""

from dataclasses import replace

from gdew.derive.board import Board, index_domain
from gdew.derive.gradient import solve_derivative
from gdew.derive.integral import Integrator
from gdew.derive.integral.gaussian import bowl_of
from gdew.derive.limit import solve_limit
from gdew.derive.optimum import solve_optimum
from gdew.derive.recurrence import unroll
from gdew.notation import expression as e
from gdew.notation.traversal import (
    free_symbols,
    map_children,
    rewrite,
    substitute,
    visible_size,
    walk,
)

_PROBLEMS = (e.Derivative, e.Optimum, e.Integral, e.Limit)


class Solver:
    """In an update rule, members are state, and an integral over an interval may stay as it is."""

    def __init__(self, board: Board, *, in_update: bool = False) -> None:
        self.board = board
        self.in_update = in_update
        self.integrator = Integrator(board)
        self._solved: dict[e.Expr, e.Expr] = {}

    def __call__(self, problem: e.Expr) -> e.Expr:
        board = self.board
        if not self.is_open(problem):
            return problem
        value = self._closed(problem)
        if self.integrator.masses:
            return self.integrator.finish(problem, value)
        if value not in self._solved.values():
            board.write(problem, value, "Put this back into the formula.")
            simpler = board.algebra.simplify(value)
            if simpler != value and visible_size(simpler) <= visible_size(value) + 3 * isinstance(
                value, e.Entry
            ):
                board.write(problem, simpler, "Simplify.")
                return simpler
        return value

    def is_open(self, expr: e.Expr) -> bool:
        return any(map(self._is_problem, walk(expr)))

    def _is_problem(self, node: e.Expr) -> bool:
        if isinstance(node, e.Member):
            return not self.in_update and not self.board.scope.is_given(node)
        if isinstance(node, e.Integral) and self.in_update and not node.variable.shape:
            return e.INFINITY in walk(node.region) or not _is_gaussian(self.board, node)
        if isinstance(node, e.Derivative) and isinstance(call := node.body, e.Call):
            others = [part for part in (call.function, *call.arguments) if part != node.variable]
            return node.variable not in call.arguments or any(
                node.variable in free_symbols(p) for p in others
            )
        return isinstance(node, _PROBLEMS)

    def _closed(self, expr: e.Expr) -> e.Expr:
        if not self.is_open(expr):
            return expr
        if expr not in self._solved:
            if not self._is_problem(expr):
                return self._inside(expr)
            self._solved[expr] = self._solve(expr)
        return self._solved[expr]

    def _solve(self, problem: e.Expr) -> e.Expr:
        board = self.board
        match problem:
            case e.Derivative(body=body, at=at):
                point = at if problem.variable.arity else self._closed(at)
                return solve_derivative(board, replace(problem, at=point), self._closed(body))
            case e.Optimum(body=body, constraints=constraints):
                closed = tuple(map_children(each, self._closed) for each in constraints)
                return solve_optimum(
                    board, replace(problem, constraints=closed), self._closed(body)
                )
            case e.Integral(body=body):
                return self.integrator(problem, self._closed(body))
            case e.Limit(body=body):
                return solve_limit(board, problem, self._closed(body))
            case e.Member():
                return unroll(board, problem, self._closed)
        raise TypeError(problem)

    def _inside(self, expr: e.Expr) -> e.Expr:
        board = self.board
        if isinstance(expr, e.Named):
            return self._closed(expr.value)
        if isinstance(expr, e.Cases):
            return e.Cases(tuple(map(self._branch, expr.branches)))
        if not isinstance(expr, e.Reduce | e.Array):
            return map_children(expr, self._closed)
        span = e.Span(e.ONE, expr.size) if isinstance(expr, e.Array) else expr.over
        if isinstance(span, e.Subsets):
            board.refuse("gdew does not derive inside a sum over subsets.")
        domain = (
            index_domain(span)
            if isinstance(span, e.Span)
            else board.scope.domain(free_symbols(span)[0])
        )
        index = (
            board.symbol([expr.variable.name, *"ijsrk"], domain=domain)
            if expr.variable in board.scope.symbols.values()
            or expr.variable in free_symbols(board.problem)
            else expr.variable
        )
        board.scope = board.scope.with_symbol(index, domain)
        body = self._closed(substitute(expr.body, {expr.variable: index}))
        if self.integrator.masses:
            body = rewrite(
                body,
                lambda node: (
                    node.value if node in board.kept and index in free_symbols(node) else node
                ),
            )
        return replace(expr, variable=index, body=body)

    def _branch(self, branch: e.Branch) -> e.Branch:
        """Solve one case, knowing that its conditions hold."""
        if self.is_open(branch.value):
            self.board.scope = self.board.scope.with_facts(branch.conditions)
        return e.Branch(branch.conditions, self._closed(branch.value))


def _is_gaussian(board: Board, integral: e.Integral) -> bool:
    body = integral.body
    return (
        isinstance(body, e.Apply)
        and body.function == "exp"
        and bool(bowl_of(board, integral.variable, body.arguments[0]))
    )
