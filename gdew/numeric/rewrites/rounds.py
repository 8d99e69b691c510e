"""Rewrites for a NumPy loop of rounds, whose time goes into starting each operation."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from gdew.numeric.form.algebra import factors, is_integer
from gdew.numeric.form.program import (
    Instruction,
    Program,
    inlined,
    needed,
    transformed,
    variable_for,
)
from gdew.numeric.form.recurrence import Recurrence
from gdew.numeric.form.terms import (
    COMPARISONS,
    ONE,
    ZERO,
    Term,
    Variable,
    add,
    array,
    call,
    entry,
    exp,
    make,
    mul,
    read,
)

_NUMBERS: dict[object, str] = dict(enumerate(("zero", "one", "two", "three", "four")))
_SPREADING = ("add", "mul", "div", "max", "min", *COMPARISONS)


def with_constants(program: Program, fixed: Collection[Variable]) -> tuple[Program, Program]:
    """Name each scalar that meets an array and is the same in every round: those, and the rest."""
    constants: dict[Term, Instruction] = {}

    def is_fixed(term: Term) -> bool:
        return not term.free and all(each in fixed for each in term.variables)

    def named(term: Term) -> Term:
        if term not in constants:
            name = f"{term.data.name}_0d" if term.op == "read" else _NUMBERS.get(term.value, "c")
            variable = replace(variable_for(name, value := array([], term)), kind="data")
            constants[term] = Instruction(variable, value)
        return read(constants[term].target)

    def visit(term: Term) -> Term:
        if term.op == "read" or is_integer(term):
            return term
        if term.op == "neg" and term.free and (signed := with_sign(term.body)):
            return visit(signed)
        if term.op not in _SPREADING or not _reads_data(term):
            return term.map_parts(visit)
        first = next(place for place, part in enumerate(term.args) if part.free)
        parts = list(term.args)
        if first > 1:
            parts[:first] = [make(term.op, *parts[:first])]
        later = summand if term.op == "add" else operand
        return make(term.op, operand(parts[0]), *map(later, parts[1:]))

    def operand(term: Term) -> Term:
        return named(term) if is_fixed(term) else visit(term)

    def summand(term: Term) -> Term:
        return -operand(term.body) if term.op == "neg" else operand(term)

    def with_sign(term: Term) -> Term | None:
        """−term, if its first factor is fixed and so can take the sign once and for all."""
        if is_fixed(term):
            return -term
        first = with_sign(term.body) if term.op in ("mul", "div") else None
        return first and make(term.op, first, *term.args[1:])

    program = transformed(program, visit)
    return list(constants.values()), program


def _reads_data(term: Term) -> bool:
    """Whether `term` is an array that is made from the data, and so has their dtype."""
    if term.op == "read":
        return bool(term.free and term.data.kind == "data")
    if term.is_entry("given"):
        return bool(term.free)
    return bool(term.free) and any(map(_reads_data, term.args))


def with_single_entries(recurrence: Recurrence, positions: Mapping[Variable, Term]) -> Recurrence:
    """An array that an indicator changes in one place is a copy, with that entry set.

    Each of `positions` is a whole number from 1 to its size.
    """

    def chooser(term: Term) -> Term | None:
        """A, if `term` is the indicator of A = i."""
        if term.op != "where" or term.args[1:] != (ONE, ZERO) or term.body.op != "==":
            return None
        for chosen, other in (term.body.args, term.body.args[::-1]):
            if len(term.free) == 1 and other is term.free[0] + ONE:
                if chosen.op == "read" and positions.get(chosen.data) is term.free[0].size:
                    return chosen
        return None

    def visit(term: Term) -> Term:
        for indicator in term.walk() if len(term.free) == 1 else ():
            if indicator.free == term.free and (chosen := chooser(indicator)):
                rest = _given(term, indicator, ZERO)
                dropped = term.variables - rest.variables - {chosen.data}
                if rest.op == "read" and rest.free and all(map(_is_finite, dropped)):
                    (index,), place = term.free, make("int", chosen) - ONE
                    value = _given(term, indicator, ONE).substitute({index: place})
                    given = [array([index], rest), array([], place), array([], value)]
                    return entry(call("replaced", given, [index.size]), index)
        return term.map_parts(visit)

    outputs = recurrence.outputs
    program = inlined(recurrence.program, outputs, lambda t: any(map(chooser, factors(t).above)))
    changed = transformed(program, visit)
    return (
        recurrence if changed == program else replace(recurrence, program=needed(changed, outputs))
    )


def _given(term: Term, indicator: Term, value: Term) -> Term:
    """`term` where the indicator has this value, less what a 0 makes idle."""
    if term is indicator:
        return value
    if indicator.free[0] not in term.free:
        return term
    term = term.map_parts(lambda part: _given(part, indicator, value))
    match term.op:
        case "add":
            return add(*term.args)
        case "mul":
            return mul(*term.args)
        case "neg":
            return -term.body
        case "div":
            return term.body / term.args[1]
        case "exp":
            return exp(term.body)
    return term


def _is_finite(variable: Variable) -> bool:
    """Otherwise it may be NaN, which must show in every entry."""
    return variable.kind != "data" or math.isfinite(variable.upper - variable.lower)
