"""How derivations are laid out on a page, whatever the format: what each line shows and explains."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gdew.derive.derivation import Derivation, Derived, Prose, Step
from gdew.notation.domains import setting
from gdew.notation.expression import Expr, Relation
from gdew.notation.printer import abbreviations
from gdew.notation.scope import Definition


class Line(NamedTuple):
    number: int
    statement: Relation
    continues: bool
    """Whether the left side is that of the line above, and need not be repeated."""
    reason: Prose
    conditions: tuple[Relation, ...]
    where: tuple[Relation, ...]
    """The abbreviations that appear here for the first time."""


class Section(NamedTuple):
    title: str
    problem: Expr
    where: tuple[Relation, ...]
    lines: tuple[Line, ...]
    result: Expr
    result_where: tuple[Relation, ...]
    assumptions: tuple[Relation, ...]


def explained(exprs: Iterable[Expr], seen: set[Expr] | None = None) -> tuple[Relation, ...]:
    """The equations for the abbreviations in `exprs` that are not yet in `seen`, which grows."""
    seen = set() if seen is None else seen
    new = [named for named in abbreviations(exprs) if named.label not in seen]
    seen.update(named.label for named in new)
    return tuple(Relation("=", named.label, named.value) for named in new)


def lines(steps: Iterable[Step], seen: set[Expr] | None = None) -> Iterator[Line]:
    seen = set() if seen is None else seen
    above: Relation | None = None
    for number, step in enumerate(steps, 1):
        statement = step.statement
        shown = [
            statement,
            *(part for part in step.reason if isinstance(part, Expr)),
            *step.conditions,
        ]
        continues = (
            above is not None and above.sign == "=" and statement.left in (above.left, above.right)
        )
        yield Line(
            number, statement, continues, step.reason, step.conditions, explained(shown, seen)
        )
        above = statement


def section(derivation: Derivation) -> Section:
    subject, problem, result = derivation.subject, derivation.problem, derivation.result
    seen: set[Expr] = set()
    where = explained([problem], seen)
    return Section(
        title=derivation.title,
        problem=Relation("=", subject, problem) if subject else problem,
        where=where,
        lines=tuple(lines(derivation.steps, seen)),
        result=Relation("=", subject or problem, result) if subject or derivation.steps else result,
        result_where=explained([result]),
        assumptions=derivation.assumptions,
    )


def sections(derived: Derived) -> list[Section]:
    """Every derivation that has steps, and every result that was asked for."""
    derivations = [*derived.derivations, *([derived.loss.gradient] if derived.loss else [])]
    return [section(each) for each in derivations if each.steps or each.name]


def equations(definitions: Iterable[Definition]) -> list[Relation]:
    return [Relation("=", target, value) for target, value in definitions]


def given(derived: Derived) -> list[Relation]:
    """The declarations of the symbols that the problems use, and a formula's recurrences."""
    rule = derived.rule
    exprs: list[Expr] = [problem.formula for problem in rule.problems]
    if rule.update:
        exprs = [*equations(rule.update.equations), *exprs]
    scope = rule.scope if rule.update or len(rule.problems) != 1 else rule.problems[0].scope
    definitions = [] if rule.update else equations(scope.definitions)
    stated = exprs[: len(rule.update.equations)] if rule.update else exprs
    return [*setting([*stated, *definitions], scope), *definitions]
