"""The arguments of a generated function: their names, how they are converted, and their sizes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gdew.notation import expression as ex
from gdew.notation.build import constant_value, shifted, split_offset
from gdew.notation.scope import Bound, Domain, Scope
from gdew.notation.signature import signature
from gdew.notation.traversal import free_symbols
from gdew.numeric.algebra import simplified
from gdew.numeric.lowering import Lowering, Positions, no_code
from gdew.numeric.source import Names, bracketed, words_in
from gdew.numeric.terms import Term, Variable, neg, number, read
from gdew.numeric.vectorised import NumpyWriter

Subject = ex.Symbol | ex.Member

_DERIVATIVES = {(): "", (0,): "gradient", (0, 0): "hessian"}


def symbol_of(subject: Subject) -> ex.Symbol:
    return subject.family if isinstance(subject, ex.Member) else subject


def size_variable(size: ex.Symbol) -> Variable:
    return Variable(size.name.identifier, kind="integer", lower=1)


def declared(name: str, shape: Sequence[Term], domain: Domain, *, state: bool = False) -> Variable:
    """A variable that holds what `domain` says. Weights may be 0, though declared in the simplex."""

    def end(bound: Bound | None, otherwise: float) -> float:
        value = constant_value(bound.value) if bound else None
        return otherwise if value is None else float(value)

    lower, upper = end(domain.lower, -math.inf), end(domain.upper, math.inf)
    above_zero = lower == 0 and domain.lower is not None and not domain.lower.closed
    kind: Literal["data", "parameter", "integer"] = "integer" if domain.integer else "parameter"
    form: Literal["", "symmetric", "definite"] = "symmetric" if domain.symmetric else ""
    return Variable(
        name,
        tuple(shape),
        "data" if shape or state else kind,
        lower,
        upper,
        positive=lower > 0 or (above_zero and not domain.simplex),
        form="definite" if domain.definite == "strict" else form,
    )


@dataclass
class Arguments:
    """What a function takes, by the symbol that each stands for."""

    names: Names
    given: dict[ex.Expr, Variable] = field(default_factory=dict)
    sizes: dict[ex.Expr, Variable] = field(default_factory=dict)

    def add(self, subject: ex.Expr, variable: Variable) -> None:
        """Keep the symbol's own name if at all possible: callers pass it by keyword."""
        name = variable.name
        while name in self.names.taken:
            name += "_"
        self.names.taken.add(name)
        self.names.given[variable] = name
        self.given[subject] = variable


def parameters(variables: Iterable[Variable], names: Names) -> list[str]:
    return [f"{names[each]}: {annotation(each)}" for each in variables]


def passed(variables: Iterable[Variable], names: Names) -> list[str]:
    """Keyword arguments, as one generated function hands them to another."""
    return [f"{names[each]}={names[each]}" for each in variables]


def conversions(variables: Iterable[Variable], names: Names) -> list[str]:
    """The lines that give each argument the type that the rest counts on."""
    by_kind: dict[str, list[str]] = {"data": [], "parameter": [], "integer": [], "function": []}
    for each in variables:
        by_kind[each.kind].append(names[each])
    arrays, reals = by_kind["data"], by_kind["parameter"]
    lines = unpacked(arrays, "_floats", arrays) if arrays else []
    for pair in (reals[first : first + 2] for first in range(0, len(reals), 2)):
        lines.append(f"{', '.join(pair)} = {', '.join(f'float({name})' for name in pair)}")
    return lines + [f'{name} = _whole("{name}", {name})' for name in by_kind["integer"]]


def with_sizes(variables: Sequence[Variable], names: Names, body: Sequence[str]) -> list[str]:
    """`body`, after lines that check each argument's shape and name the sizes that it shows."""
    settled, writer, plans = set(variables), NumpyWriter(names), []
    for variable in [each for each in variables if each.shape]:
        wanted, targets, after = [], list[str](), []
        for size in variable.shape:
            unknown = next(iter(size.variables - settled), None)
            text = writer.integer(size).text
            wanted.append(f'"{text}"' if unknown else text)
            target = names[unknown] if unknown else "_"
            targets.append("_" if target in targets else target)
            if unknown and text != target:
                excess = simplified(read(unknown), read(unknown), neg(size))
                after.append(f"{target} = {writer.integer(excess).text}")
        settled.update(each for size in variable.shape for each in size.variables)
        plans.append((names[variable], wanted, targets, after))
    used, lines = words_in(body), list(body)
    if "dtype" in used:
        arrays = [names[each] for each in variables if each.kind == "data"]
        lines.insert(0, f"dtype = {arrays[0]}.dtype" if arrays else "dtype = np.dtype(float)")
    for name, wanted, targets, after in reversed(plans):
        targets = [target if target in used else "_" for target in targets]
        check = unpacked(targets, "_shape", [f'"{name}"', name, *wanted])
        lines = [*check, *(line for line in after if line.split()[0] in used), *lines]
        used |= words_in(wanted)
    return lines


def annotation(variable: Variable) -> str:
    if variable.kind == "function":
        return "Callable[..., Any]"
    return "Array" if variable.shape else "int" if variable.kind == "integer" else "float"


def unpacked(targets: Sequence[str], function: str, arguments: Sequence[str]) -> list[str]:
    head = f"({targets[0]},) = " if len(targets) == 1 else f"{', '.join(targets)} = "
    return bracketed(f"{head * (set(targets) != {'_'})}{function}(", arguments)


class FormulaLowering(Lowering):
    """For formulas whose symbols are all arguments, and whose families are arrays."""

    def __init__(self, exprs: Sequence[ex.Expr], scope: Scope, arguments: Arguments) -> None:
        super().__init__(scope, {})
        self.signature = found = signature(exprs, scope)
        self.arguments = arguments
        plain = {symbol.name.identifier for symbol in found.inputs if not symbol.arity}
        for size in found.sizes:
            arguments.sizes.setdefault(size, size_variable(size))
        self.variables.update(arguments.sizes)
        subjects: list[Subject] = [*found.inputs, *found.starts]
        subjects = [each for each in subjects if symbol_of(each).role != "function"]
        # A shape may name a scalar that is no size, so the scalars come first.
        for subject in sorted(subjects, key=lambda s: bool(s.shape or symbol_of(s).arity)):
            self.variables[subject] = self._variable(subject, plain)
        for subject in subjects:
            arguments.add(subject, self.variables[subject])
        shown = {v for each in arguments.given.values() for s in each.shape for v in s.variables}
        for size, variable in arguments.sizes.items():
            if variable in shown:
                continue
            if any(size in _symbols_with_sizes(e) for e in (*exprs, *self._definitions())):
                arguments.add(size, variable)
            else:
                del self.variables[size]

    def _definitions(self) -> list[ex.Expr]:
        return [definition.value for definition in self.scope.definitions]

    def _variable(self, subject: Subject, plain: set[str]) -> Variable:
        symbol = symbol_of(subject)
        name, shape = symbol.name.identifier, [self.size(size) for size in symbol.axes]
        if isinstance(subject, ex.Member):
            indices = (
                str(constant_value(index)).replace("-", "minus") for index in subject.indices
            )
            name = "_".join([name.rstrip("_"), *indices])
        elif symbol.arity:
            name += "_family" * (name in plain)
            rows = [self._rows(symbol, name)]
            shape = rows + [_own_size(f"{name}_columns") for _ in range(1, symbol.arity)] + shape
        if symbol.role == "set":
            return Variable(name, (*shape, _own_size(f"{name}_size")), "integer", lower=0)
        return declared(name, shape, self.scope.domain(symbol))

    def _rows(self, family: ex.Symbol, name: str) -> Term:
        """A family's length: a size, where it is read up to that size, and otherwise its own."""
        last = self.signature.last_index.get(family)
        if last is not None:
            size, offset = split_offset(last)
            if size in self.arguments.sizes and offset >= 0:
                return self.size(shifted(last, 1 - self.signature.first_index[family]))
        return _own_size(f"{name}_rows")

    def member(self, member: ex.Member, at: Positions) -> Term:
        family = member.family
        if family not in self.variables:
            return self.defined_member(member, at)
        firsts = [self.signature.first_index[family]] + [1] * (family.arity - 1)
        pairs = zip(member.indices, firsts, strict=True)
        rows = [self.integer(self.at(index), number(-first)) for index, first in pairs]
        return self.read(self.variables[family], (*rows, *at))

    def first_index(self, family: ex.Symbol | None) -> int:
        return self.signature.first_index.get(family, 1) if family else 1

    def function(self, function: ex.Symbol, derivative: tuple[int, ...]) -> Variable:
        several = len(self.scope.parameters.get(function, ())) > 1
        suffix = _DERIVATIVES.get(derivative) if not (several and derivative) else None
        if suffix is None:
            suffix = "d" + "".join(str(place + 1) for place in derivative)
        name = "_".join(filter(None, (function.name.identifier, suffix)))
        key = ex.Call(function, tuple(ex.Number(number(n).data) for n in derivative))
        if key not in self.arguments.given:
            if function not in self.signature.inputs:
                raise no_code(function, "it has no definition; give one, as in f(x) = …")
            self.arguments.add(key, Variable(name, kind="function"))
        return self.arguments.given[key]


def _own_size(name: str) -> Term:
    return read(Variable(name, kind="integer", lower=0))


def _symbols_with_sizes(expr: ex.Expr) -> set[ex.Symbol]:
    return {*free_symbols(expr), *(s for size in expr.shape for s in free_symbols(size))}
