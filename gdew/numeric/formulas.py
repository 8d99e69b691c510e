"""One function for each closed formula."""

from collections.abc import Iterable, Iterator, Sequence

from gdew.derive.derivation import Derivation
from gdew.notation import expression as ex
from gdew.notation.domains import setting
from gdew.notation.text import to_text
from gdew.notation.traversal import walk
from gdew.numeric import requirements, terms
from gdew.numeric.arguments import Arguments, FormulaLowering, conversions, parameters, with_sizes
from gdew.numeric.backend import Backend
from gdew.numeric.cost import leading_cost
from gdew.numeric.program import Assignment, variable_for
from gdew.numeric.source import Names, function
from gdew.numeric.stability import optimised


class Formula:
    """A derivation's result, ready to print."""

    def __init__(
        self, derivation: Derivation, *, also: Sequence[ex.Expr] = (), taken: Iterable[str] = ()
    ) -> None:
        """The symbols of `also` are arguments too, and no argument has a name that is `taken`."""
        self.derivation = derivation
        exprs = [*also, derivation.result]
        self.lowering = lowering = FormulaLowering(exprs, derivation.scope, Names(taken))
        value = lowering.array(derivation.result)
        result = variable_for("result", value)
        self.stated = [*lowering.program, Assignment(result, value)]
        self.program = optimised(self.stated, [result])

    @property
    def arguments(self) -> Arguments:
        return self.lowering.arguments

    def checks(self, names: Names) -> list[str]:
        lowering, derivation = self.lowering, self.derivation
        stated = dict.fromkeys([*derivation.scope.facts, *derivation.assumptions])
        wanted = [
            *requirements.domains(lowering, self.arguments),
            *requirements.reaches(lowering, self.arguments),
            *requirements.facts(lowering, stated),
        ]
        unchecked = [each for each in wanted if not self._is_checked_anyway(each.holds)]
        return requirements.checks(unchecked, names)

    def _is_checked_anyway(self, holds: terms.Term) -> bool:
        """Whether a test is of the rank of a matrix whose QR factorisation will show it."""
        if holds.op != "==" or not terms.is_entry(holds.body, "rank"):
            return False
        matrix = holds.body.body.body
        calls = (part for each in self.program for part in terms.walk(each.value))
        return holds.args[1] is matrix.shape[1] and any(
            part.op == "call" and part.data[0] == "least_squares" and part.args[::2] == (matrix,)
            for part in calls
        )

    def about(self) -> list[str | list[str]]:
        derivation = self.derivation
        problem, result = to_text(derivation.problem), to_text(derivation.result)
        formula = [result] if problem == result else [problem, f"= {result}"]
        stated = setting([derivation.result], derivation.scope)
        return [
            f"{(derivation.title or 'Evaluate the formula').rstrip('.')}.",
            [*formula, *abbreviations(derivation.result)],
            f"For {'; '.join(map(to_text, stated))}." if stated else "",
            " ".join([*self._layouts(), f"The cost is {leading_cost(self.program)}."]),
        ]

    def _layouts(self) -> Iterator[str]:
        for subject, variable in self.arguments.given.items():
            name = self.arguments.names[variable]
            if isinstance(subject, ex.Symbol) and subject.arity:
                first = ex.Member(subject, (ex.Number(terms.number(1).data),) * subject.arity)
                index = self.lowering.first_index(subject)
                yield f"{name}[{1 - index}{', 0' * (subject.arity - 1)}] is {to_text(first)}."
            if ex.is_set(subject):
                yield f"{name} holds positions, from 0."


def abbreviations(*exprs: ex.Expr) -> list[str]:
    """A "where" line for each name that the formulas introduce."""
    named = {
        node.label: node.value
        for expr in exprs
        for node in walk(expr)
        if isinstance(node, ex.Named) and not node.standard
    }
    return [f"where {to_text(label)} = {to_text(value)}" for label, value in named.items()]


def formula_source(derivation: Derivation, backend: Backend) -> list[str]:
    formula = Formula(derivation)
    arguments = formula.arguments
    checks = formula.checks(arguments.names)
    body = backend.returning(derivation.name, formula.program, arguments.names)
    lines = [*checks, *body.lines]
    returns = "Array" if derivation.result.shape else "float"
    given, names = list(arguments.given.values()), arguments.names
    keywords = ["*", *parameters(given, names)]
    lines = [*conversions(given, names), *with_sizes(given, names, lines)]
    public = function(derivation.name, keywords, returns, formula.about(), lines, body.decorators)
    return [public, *body.kernels]
