"""Better forms in which to carry a state from round to round: its logarithm, root or factor.

Each pass looks only at how a state is updated and used, and declines if that does not fit.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from gdew.numeric.form.algebra import (
    Product,
    factors,
    linear_in,
    nonnegative,
    separate,
    summands,
)
from gdew.numeric.form.program import Assignment, inlined, transformed
from gdew.numeric.form.terms import (
    ONE,
    TWO,
    ZERO,
    Term,
    Variable,
    add,
    array,
    bind,
    call,
    div,
    entry,
    exp,
    fresh,
    is_entry,
    make,
    map_parts,
    mul,
    neg,
    power,
    read,
    replace_reads,
    rewrite,
    sub,
    total,
    walk,
    whole,
)
from gdew.numeric.lowering.recurrence import Recurrence, State, appended
from gdew.numeric.rewrites.contraction import ordered
from gdew.numeric.rewrites.exponentials import (
    centred_index,
    is_exponential,
    log_of,
    quotient_by_total,
)
from gdew.numeric.rewrites.stability import hides_structure, unsigned


def restated(
    recurrence: Recurrence,
    state: State,
    carried: State,
    update: Assignment,
    decode: Callable[[Variable], Term],
    note: str,
    *,
    also_old: bool = True,
) -> Recurrence:
    """Carry `carried` in place of `state`, whose array `decode` gives back."""
    arrays = {state.new: decode(carried.new)}
    if also_old:
        arrays[state.old] = decode(carried.old)
    program = []
    for each in recurrence.program:
        if each.target is state.new:
            program.append(update._replace(value=replace_reads(update.value, arrays)))
            program.append(Assignment(state.new, arrays[state.new]))
        else:
            program.append(each._replace(value=replace_reads(each.value, arrays)))
    states = list(recurrence.states)
    states.insert(states.index(state) + 1, carried)
    notes = {**recurrence.notes, carried.old: note}
    return replace(recurrence, states=tuple(states), program=program, notes=notes).pruned()


def written_out(recurrence: Recurrence, value: Term) -> Term:
    """`value` in terms of the states and the arguments alone."""
    for each in reversed(recurrence.program):
        if each.target not in recurrence.outputs:
            value = replace_reads(value, {each.target: each.value})
    return value


def each_coordinate(value: Term, change: Callable[[Term], Term]) -> Term:
    if is_entry(value.body, "append"):
        return appended(*(each_coordinate(part, change) for part in value.body.body.args))
    return array(value.bound, change(value.body))


def _updated_rows(value: Term) -> Term:
    return value.body.body.body if is_entry(value.body, "append") else value


def _coordinates(variable: Variable, change: Callable[[Term], Term]) -> Term:
    return each_coordinate(whole(variable), change)


def with_logarithms(recurrence: Recurrence) -> Recurrence:
    """Weights that exponentials multiply are carried as logarithms, which never underflow."""
    program = inlined(recurrence.program, recurrence.outputs, hides_structure)
    recurrence = replace(recurrence, program=transformed(program, unsigned)).pruned()
    for state in recurrence.states:
        for value in _spellings(recurrence, state):
            weights = quotient_by_total(value)
            if _is_multiplicative(state, _updated_rows(value).body, bool(weights)):
                carry = _normalised_logarithm if weights else _logarithm
                recurrence = carry(recurrence, state, weights or value)
                break
    return recurrence


def _spellings(recurrence: Recurrence, state: State) -> Iterator[Term]:
    """A state's update as written, then with any product that exp(log w + z) or diag hides."""
    if value := recurrence.value_of(state.new):
        yield value
        yield ordered(rewrite(written_out(recurrence, value), _unlogged))


def _unlogged(term: Term) -> Term:
    """exp(c log w + z) as wᶜ eᶻ."""
    if term.op != "exp":
        return term
    powers, rest = [], []
    for part in summands(term.body):
        negative, above, below = factors(part)
        if log := next((factor for factor in above if factor.op == "log"), None):
            above.remove(log)
            powers.append(power(log.body, Product(negative, above, below).term))
        else:
            rest.append(part)
    return mul(*powers, exp(add(*rest))) if powers else term


def _is_power_of(factor: Term, variable: Variable) -> bool:
    """Whether `factor` is a coordinate of `variable`, to a power that is the same for all."""
    if factor.op in ("pow", "sqrt"):
        fixed = all(not e.free and variable not in e.variables for e in factor.args[1:])
        return fixed and _is_power_of(factor.body, variable)
    return factor.op == "read" and factor.data is variable


def _is_multiplicative(state: State, body: Term, normalised: bool) -> bool:
    _, above, below = factors(body)
    if not any(_is_power_of(factor, state.old) for factor in above):
        return False
    assumed = replace_reads(body, {state.old: _coordinates(state.old, exp)})
    start = state.old.lower >= 0 or nonnegative(state.first.body)
    # Any factor, round after round, takes a normalised weight below the smallest float.
    vanishing = normalised or any(map(is_exponential, above + below))
    return start and vanishing and nonnegative(assumed)


def _logarithm(recurrence: Recurrence, state: State, value: Term) -> Recurrence:
    old, new = (Variable(f"log_{each.name}", each.shape) for each in (state.old, state.new))
    value = replace_reads(value, {state.old: _coordinates(old, exp)})
    carried = State(old, new, each_coordinate(state.first, log_of))
    update = Assignment(new, each_coordinate(value, log_of))
    note = f"log {state.old.name}"
    return restated(recurrence, state, carried, update, lambda v: _coordinates(v, exp), note)


def _normalised_logarithm(recurrence: Recurrence, state: State, weights: Term) -> Recurrence:
    def softmax(logs: Variable) -> Term:
        index = fresh(logs.shape[0])
        mass = total(index, exp(read(logs, index)))
        return _coordinates(logs, lambda log: div(exp(log), mass))

    old, new = (_centred(f"log_{each.name}", each) for each in (state.old, state.new))
    index = fresh(old.shape[0])
    # Only in a factor does the scale of the old weights cancel.
    product, scaled = factors(weights.at(index)), {state.old: _coordinates(old, exp)}
    above = [replace_reads(f, scaled) if _is_power_of(f, state.old) else f for f in product.above]
    level = log_of(product._replace(above=above).term)
    parts = [part for part in summands(level) if index in part.free]
    kept = [part for part in parts if separate(part, index)[1] is read(old, index)]
    update = _recentring(new, index, add(*kept), add(*(p for p in parts if p not in kept)))
    carried = State(old, new, _less_maximum(each_coordinate(state.first, log_of)))
    note = f"log {state.old.name}, less its maximum"
    # Weights that may start with any sum are not the softmax of their logarithms in round 1.
    simplex = state.old.form == "simplex"
    return restated(recurrence, state, carried, update, softmax, note, also_old=simplex)


def _centred(name: str, like: Variable) -> Variable:
    return Variable(name, like.shape, upper=0, form="centred")


def _less_maximum(vector: Term) -> Term:
    if not vector.body.free:
        return array(vector.bound, ZERO)
    return array(vector.bound, sub(vector.body, bind("largest", vector.bound, vector.body)))


def _recentring(target: Variable, index: Term, old: Term, change: Term) -> Assignment:
    result = call("recentred", [array([index], old), array([index], change)], target.shape)
    return Assignment(target, array([index], entry(result, index)))


def with_centred_sums(recurrence: Recurrence) -> Recurrence:
    """A sum of losses that only a softmax reads is carried less the leader's, to stay small."""
    for state in recurrence.states[1:]:
        value = recurrence.value_of(state.new)
        if not value or len(state.old.shape) != 1 or state.old.shape != state.new.shape:
            continue
        index = fresh(state.old.shape[0])
        line = linear_in(value.at(index), read(state.old, index))
        if line and line[0] is ONE and (sign := _softmax_sign(recurrence, state)):
            recurrence = _centred_sum(recurrence, state, index, line[1], sign)
    return recurrence


def _softmax_sign(recurrence: Recurrence, state: State) -> Term | None:
    """The sign with which a state enters z − max z, if it is read nowhere else."""
    signs: set[Term | None] = {None} if state.old in recurrence.outputs else set()

    def visit(term: Term) -> Term:
        if (index := centred_index(term)) and state.new in term.variables:
            line = linear_in(term.body, read(state.new, index))
            fits = line and not line[0].free and state.old not in term.variables
            signs.add(_sign_of(line[0]) if line and fits else None)
            return term
        if term.op == "read" and term.data in (state.old, state.new):
            signs.add(None)
        return map_parts(term, visit)

    for each in recurrence.program:
        if each.target is not state.new:
            visit(each.value)
    return signs.pop() if len(signs) == 1 else None


def _sign_of(term: Term) -> Term | None:
    return next((sign for sign in (ONE, neg(ONE)) if nonnegative(mul(sign, term))), None)


def _centred_sum(
    recurrence: Recurrence, state: State, index: Term, change: Term, sign: Term
) -> Recurrence:
    name = state.old.name if sign is ONE else f"minus_{state.old.name}"
    old, new = (_centred(name, each) for each in (state.old, state.new))
    carried = State(old, new, _less_maximum(each_coordinate(state.first, lambda x: mul(sign, x))))
    update = _recentring(new, index, read(old, index), mul(sign, change))
    meaning = recurrence.notes.get(state.old, state.old.name)
    note = f"{'' if sign is ONE else '−'}{meaning}, less its maximum"

    def decode(variable: Variable) -> Term:
        return _coordinates(variable, lambda gap: mul(sign, gap))

    return restated(recurrence, state, carried, update, decode, note)


def with_roots(recurrence: Recurrence) -> Recurrence | None:
    """Sums of squares whose root is wanted are carried as roots, which overflow much later."""
    rooted = recurrence
    for target in [each.target for each in recurrence.program]:
        value = rooted.value_of(target)
        state = next((state for state in rooted.states[1:] if state.new is target), None)
        if value and state:
            rooted = _root_state(rooted, state, value) or rooted
        elif value and target is not recurrence.states[0].new:
            rooted = _root_step(rooted, target, value) or rooted
    program = transformed(rooted.program, lambda value: rewrite(value, _taken_root))
    if program == rooted.program or rooted.states == recurrence.states:
        return None
    return replace(rooted, program=program).pruned()


def with_hypots(value: Term) -> Term:
    """√(a² + b²) without the squares, for a rule that takes the root in the same equation."""

    def change(term: Term) -> Term:
        summed = term.op == "sqrt" and term.body.op == "add" and _holds_square(term.body)
        return (summed and _root_of(term.body)) or term

    return rewrite(value, change)


def overflows_show(recurrence: Recurrence) -> bool:
    """Whether every square goes straight into a state, where an overflow then stays to be seen."""
    others = [each for each in recurrence.program if each.target not in recurrence.outputs[1:]]
    squares = (part for each in others for part in walk(each.value) if _is_square(part))
    return not any(map(_holds_square, squares))


def _root_variable(like: Variable) -> Variable:
    return Variable(f"root_{like.name}", like.shape, lower=0, form="root")


def _squared(root: Variable) -> Term:
    return _coordinates(root, lambda value: power(value, TWO))


def _root_state(recurrence: Recurrence, state: State, value: Term) -> Recurrence | None:
    old, new = _root_variable(state.old), _root_variable(state.new)
    root = _root_of(replace_reads(value.body, {state.old: _squared(old)}))
    if not root or not _holds_square(value.body) or not nonnegative(state.first.body):
        return None
    first = each_coordinate(state.first, lambda x: x if x is ZERO else make("sqrt", x))
    update = Assignment(new, array(value.bound, root))
    note = f"√{state.old.name}"
    return restated(recurrence, state, State(old, new, first), update, _squared, note)


def _root_step(recurrence: Recurrence, target: Variable, value: Term) -> Recurrence | None:
    if not _holds_square(value.body) or not (root := _root_of(value.body)):
        return None
    variable = _root_variable(target)
    arrays: Mapping[Variable, Term] = {target: _squared(variable)}
    program = [
        Assignment(variable, array(value.bound, root))
        if each.target is target
        else each._replace(value=replace_reads(each.value, arrays))
        for each in recurrence.program
    ]
    return replace(recurrence, program=program)


def _is_square(term: Term) -> bool:
    twice = term.op == "mul" and term.args == (term.body,) * 2
    return twice or (term.op == "pow" and term.args[1] is TWO)


def _holds_square(term: Term) -> bool:
    """Whether `term` grows like the square of some data."""
    if _is_square(term):
        return any(each.kind == "data" for each in term.variables)
    parts = term.args[:1] if term.op == "div" else term.args
    return term.op in ("add", "mul", "div", "max", "sum") and any(map(_holds_square, parts))


def _root_of(term: Term, *, signed: bool = False) -> Term | None:
    """√term, without forming any square. Inside a hypot, it may have either sign."""
    if not _holds_square(term):
        return make("sqrt", term) if nonnegative(term) else None
    if _is_square(term):
        return term.body if signed or nonnegative(term.body) else make("abs", term.body)
    inner = term.op in ("add", "sum") or (signed and term.op != "max")
    roots = [root for part in term.args if (root := _root_of(part, signed=inner))]
    if len(roots) < len(term.args):
        return None
    if term.op == "sum":
        return bind("norm", term.bound, roots[0])
    if term.op != "add":
        return make(term.op, *roots)
    while len(roots) > 1:
        roots[:2] = [make("hypot", *roots[:2])]
    return roots[0]


def _taken_root(term: Term) -> Term:
    if term.op == "sqrt" and any(each.form == "root" for each in term.variables):
        negative, *sides = factors(term.body)
        roots = [[root for factor in side if (root := _root_of(factor))] for side in sides]
        if not negative and list(map(len, roots)) == list(map(len, sides)):
            return Product(False, *roots).term
    return term
