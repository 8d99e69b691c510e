"""The LaTeX reader. `read` takes one formula with its declarations, `infer` any sequence."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from gdew.errors import NotationError
from gdew.notation.expression import Expr, Relation
from gdew.notation.reader import declarations
from gdew.notation.reader.arithmetic import SPREAD
from gdew.notation.reader.inference import Search
from gdew.notation.reader.parser import parse
from gdew.notation.reader.syntax import Chain, Items, factors_in
from gdew.notation.reader.terms import TermReader
from gdew.notation.scope import Scope

Result = TypeVar("Result")


class Reader(TermReader):
    """Reads formulas one after another, each in the scope that the earlier ones built."""

    def _parsed(self, formula: str) -> Items:
        self.give_up_if_outdone()
        items = parse(formula)
        self.formula = formula
        self.letters |= {factor.name for factor in factors_in(items)}
        return items

    def declare(self, *formulas: str) -> None:
        statements = [
            (formula, statement)
            for formula in formulas
            for statement in declarations.statements(self, self._parsed(formula))
        ]
        for formula, statement in sorted(statements, key=lambda s: declarations.precedence(s[1])):
            self.formula = formula
            declarations.declare(self, statement)

    def assume(self, formula: str) -> None:
        """Take a relation as a fact, even if it looks like a definition."""
        chain = self.chain(formula)
        for relation in self.relations(chain):
            declarations.assume(self, relation, chain)

    def chain(self, formula: str) -> Chain:
        """The layout of one relation, whose sides are still to be read."""
        items = self._parsed(formula)
        if items.separators or len(items.chains[0].signs) != 1:
            raise self.error("gdew expected two sides and one relation sign here.", items)
        return items.chains[0]

    def expression(self, formula: str) -> Expr:
        """A formula with a value, or a single relation."""
        items = self._parsed(formula)
        value = self.statement(formula) if items.chains[0].signs else self.value(items)
        self.strain += SPREAD * value.is_row
        return value

    def statement(self, formula: str) -> Relation:
        return self.relations(self.chain(formula))[0]


class Reading(NamedTuple):
    expr: Expr
    scope: Scope


def readings(
    action: Callable[[Reader], Result], scope: Scope | None = None
) -> Iterator[tuple[Result, Scope, float]]:
    """Run `action` under the most natural guesses, then under each variation that also reads.

    Each result comes with its scope, and with how much less natural it is than the first.
    """
    try:
        yield from Search(Reader, action, scope or Scope()).readings()
    except RecursionError:
        raise NotationError("this formula is nested too deeply; name some of its parts.") from None


def infer(action: Callable[[Reader], Result], scope: Scope | None = None) -> tuple[Result, Scope]:
    """Run `action` with the undeclared shapes that suit everything it reads."""
    result, final, _ = next(readings(action, scope))
    return result, final


def declare(formulas: Iterable[str], scope: Scope | None = None) -> Scope:
    formulas = tuple(formulas)
    return infer(lambda reader: reader.declare(*formulas), scope)[1]


def read(formula: str, let: Iterable[str] = (), scope: Scope | None = None) -> Reading:
    let = tuple(let)

    def action(reader: Reader) -> Expr:
        reader.declare(*let)
        return reader.expression(formula)

    return Reading(*infer(action, scope))
