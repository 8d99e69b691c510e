"""The Numba back end: the same functions, round kernels of fused loops."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from gdew.numeric.form.program import Program, inputs_of, parts_of, sizes_shown, with_arrays
from gdew.numeric.form.recurrence import Recurrence
from gdew.numeric.form.terms import Variable, array, call, fresh, read
from gdew.numeric.numpy_backend import RETRY, NumpyBackend
from gdew.numeric.plan import RulePlan, name_successors
from gdew.numeric.rewrites.batches import Gradient, expansion, full_gradient
from gdew.numeric.rewrites.nans import printable
from gdew.numeric.rewrites.nests import Store, as_statements, copy, fused
from gdew.numeric.rewrites.stability import optimised
from gdew.numeric.writing.headers import annotation, solved_sizes, with_solved
from gdew.numeric.writing.scalar import Callee, LoopWriter
from gdew.numeric.writing.source import (
    Body,
    Names,
    as_tuple,
    bracketed,
    function,
    indented,
    words_in,
)
from gdew.numeric.writing.vectorised import NumpyWriter

_RESCALE = "# Exponentials are faster as they are written, but may be out of range."
_COMPILED = '@numba.njit(cache=True, error_model="numpy")'
_UNCACHED = '@numba.njit(error_model="numpy")  # It is compiled anew for each callable.'


class NumbaBackend(NumpyBackend):
    runtimes: tuple[str, ...] = ("checks", "arrays", "compiled")

    def returning(self, name: str, program: Program, names: Names) -> Body:
        result, (kernel, given) = program[-1].target, formula_kernel(name, program, names)
        values = [names[each] for each in given]
        if result.shape or not any(each.shape for each in given):
            return Body(bracketed(f"return _{name}_loops(", values), kernels=[kernel])
        lines = [*bracketed(f"value = _{name}_loops(", values), "return dtype.type(value)"]
        return Body(lines, kernels=[kernel])

    def stepping(self, plan: RulePlan, names: Names) -> Body:
        if plan.answers:
            return super().stepping(plan, names)
        iterate = plan.fields()[0]
        members = [
            f"np.atleast_1d({names[each]})" if not each.shape else f"{names[each]}[None]"
            for each in plan.streams
        ]
        values = [
            f"np.empty((1, *np.shape({iterate})), dtype)",
            *members,
            *_named(plan.hyperparameters, names),
        ]
        lines = bracketed("fields = _rounds(", [*values, "*_copied(state, dtype)"])
        kernel = _streaming("_rounds", plan, plan.robust)
        return Body([*lines, "return State(*fields)"], kernels=[kernel])

    def running(self, plan: RulePlan, names: Names, streams: Sequence[Variable]) -> Body:
        values = _named([*streams, *plan.hyperparameters], names)
        robust = ["iterates", *values, "*state"]
        if plan.answers:
            compiled = [*bracketed("_rounds(", robust, depth=2), "return iterates"]
            kernel, body = (
                _streaming("_rounds", plan, plan.robust),
                super().running(plan, names, streams),
            )
            return Body(_if_compiled(plan, names, compiled, body), body.decorators, [kernel])
        if plan.fastest is plan.robust:
            return Body(bracketed("_rounds(", robust))
        lines = [
            f"{', '.join(plan.fields())} = _copied(state, dtype)",
            *plan.squared(),
            *bracketed("fields = _plain_rounds(", ["iterates", *values, *plan.fields(plan.plain)]),
            RETRY if plan.fastest is plan.plain else _RESCALE,
            f"if not {plan.in_range('*fields')}:",
            *indented(bracketed("_rounds(", robust, depth=2)),
        ]
        return Body(lines, kernels=[_streaming("_plain_rounds", plan, plan.fastest)])

    def fitting(self, plan: RulePlan, gradient: Gradient, names: Names, *, checked: bool) -> Body:
        if checked:
            return super().fitting(plan, gradient, names, checked=checked)
        if plan.answers:
            compiled = _fitting(plan, gradient, names, depth=2)
            lines = [*compiled.lines, plan.returning_fit(gradient.parameter)]
            body = super().fitting(plan, gradient, names, checked=checked)
            return Body(_if_compiled(plan, names, lines, body), body.decorators, compiled.kernels)
        shortcuts = [
            shortcut(plan, gradient, names)
            for shortcut in (_by_hessian, _by_blas)
            if gradient.samples
        ]
        bodies = [*filter(None, shortcuts), _fitting(plan, gradient, names)]
        kernels = [kernel for body in bodies for kernel in body.kernels]
        return Body([line for body in bodies for line in body.lines], kernels=kernels)


def _fitting(plan: RulePlan, gradient: Gradient, names: Names, depth: int = 1) -> Body:
    if not gradient.samples:
        return _advancing("_steps", plan, gradient, names, "int(steps)", depth)
    samples = NumpyWriter(names).integer(gradient.samples).text
    body = _advancing("_steps", plan, gradient, names, "batches", depth + 1)
    head = f"for batches in _passes({samples}, batch_size, int(steps), seed):"
    return body._replace(lines=[head, *indented(body.lines)])


def _by_hessian(plan: RulePlan, gradient: Gradient, names: Names) -> Body | None:
    """Full batches of a quadratic loss, from its Hessian and a true gradient now and then."""
    if not gradient.samples or not (expanded := expansion(gradient)):
        return None
    writer, inner = NumpyWriter(names, 2), NumpyWriter(names, 3)
    samples, size = (writer.integer(n).text for n in (gradient.samples, *expanded.slope.shape))
    for each in printable([expanded.hessian]):
        writer.assign(each)
    inner.lines.append(f"{names[expanded.centre]} = state.{plan.fields()[0]}.copy()")
    *named, last = with_arrays(gradient.whole, {gradient.parameter: expanded.centre.whole})
    for each in printable(
        optimised([*named, last._replace(target=expanded.slope)], [expanded.slope])
    ):
        inner.assign(each)
    count = names.claim("count")
    body = _advancing("_quadratic_steps", plan, expanded.gradient, names, count, 3)
    lines = [
        *writer.lines,
        f"for {count} in _doubling(int(steps)):",
        *indented([*inner.lines, *body.lines]),
        plan.returning_fit(gradient.parameter),
    ]
    head = f"if batch_size is None and _hessian_pays({samples}, {size}, steps):"
    return body._replace(lines=[head, *indented(lines)])


def _by_blas(plan: RulePlan, gradient: Gradient, names: Names) -> Body | None:
    """Full batches of short rows, on which a fused loop spends its time starting and stopping."""
    if not (full := full_gradient(gradient)):
        return None
    calls = (part for part in parts_of(full.program) if part.op == "call")
    matrices = (each.body.body.data for each in calls if each.data[0] in ("matvec", "vecmat"))
    tested = _named((each for each in dict.fromkeys(matrices) if each in names.given), names)
    body = _advancing("_full_steps", plan, full, names, "int(steps)", 2)
    head = f"if batch_size is None and _suit_blas({', '.join(tested)}):"
    lines = [head, *indented([*body.lines, plan.returning_fit(gradient.parameter)])]
    return body._replace(lines=lines)


def _advancing(
    name: str, plan: RulePlan, gradient: Gradient, names: Names, steps: str, depth: int
) -> Body:
    """Advance `state` by a kernel. `steps` is their number or, with samples, their batches."""
    used = inputs_of(gradient.program) - {gradient.parameter}
    sizes = sizes_shown([gradient.parameter]) - used
    data = [each for each in names.given if each in used | sizes]
    kernel, given = _steps(name, plan, gradient, data)
    lines = bracketed(f"fields = {name}(", [steps, *_named(given, names), "*state"], depth=depth)
    return Body([*lines, "state = State(*fields)"], kernels=[kernel])


def formula_kernel(name: str, program: Program, names: Names) -> tuple[str, list[Variable]]:
    """The kernel behind the function `name`, and what it takes."""
    result, own = program[-1].target, names.copy()
    writer = LoopWriter(own, 1)
    writer.write(fused(as_statements(program)), [], [result])
    *lines, last = [*writer.allocations, *writer.lines]
    head = f"{own[result]} = "
    lines += (
        [last.replace(head, "return ")]
        if last.startswith(head)
        else [last, f"return {own[result]}"]
    )
    given = [each for each in names.given if each in inputs_of(program)]
    return _kernel(f"_{name}_loops", given, own, lines, "Any")


def _if_compiled(plan: RulePlan, names: Names, lines: list[str], otherwise: Body) -> list[str]:
    """`lines`, which return, if the callables are compiled, since only such can a kernel call."""
    test = bracketed("if _are_compiled(", _named(plan.answers, names), "):")
    return [*test, *indented(lines), *otherwise.lines]


def _callees(plan: RulePlan) -> dict[Variable, Callee]:
    """The caller's own functions get copies, and their answers are checked."""

    def lines(function: Variable, head: str, given: list[str], writer: LoopWriter) -> list[str]:
        (shape, indices), name = plan.answers[function], writer.names[function]
        call = next(p for p in parts_of(plan.robust.program) if p.args[:1] == (read(function),))
        arguments = [
            f"int({text})" if place < indices else f"{text}.copy()" if part.bound else text
            for place, (text, part) in enumerate(zip(given, call.args[1:], strict=True))
        ]
        answer, sizes = writer.names.claim("answer"), [writer.value(size).text for size in shape]
        checked = [answer, as_tuple(sizes), "dtype", f'"{name} returned the wrong shape"']
        tail = f").reshape({', '.join(sizes)})" if sizes else ")[0]"
        return [
            *bracketed(f"{answer} = {name}(", arguments, depth=writer.depth),
            *bracketed(f"{head} = _answer_jit(", checked, tail, writer.depth),
        ]

    return {function: partial(lines, function) for function in plan.answers}


def answered_steps(
    plan: RulePlan, callees: Mapping[Variable, Callee], given: list[Variable]
) -> str:
    """The kernel that takes the samples drawn, or the number of steps, and then what is `given`."""
    own, now = plan.names.copy(), Variable("row", kind="integer")
    count = Variable("steps", kind="integer")
    first = Variable("stream", (read(count),), "integer") if plan.streams else count
    own.given.update({count: "steps", first: first.name})
    rows = {stream: first.row(read(now)) for stream in plan.streams}
    writer = LoopWriter(own, 2, plan.robust.round, callees)
    _one_round(writer, plan.robust, with_arrays(plan.robust.program, rows))
    loop = _counted(own[now], own[count], writer.lines)
    return _rounds("_steps", plan.robust, [first, *given], own, [*writer.allocations, *loop])


def _streaming(name: str, plan: RulePlan, recurrence: Recurrence) -> str:
    """The kernel that takes one round for each row of the streams."""
    own = plan.names.copy()
    count, now = Variable("T", kind="integer"), Variable("row", kind="integer")
    iterates, *streams = (
        replace(each, shape=(read(count), *each.shape))
        for each in (recurrence.states[0].old, *plan.streams)
    )
    own.given.update(zip([iterates, *streams], ["iterates", "stream"], strict=False))
    own.given.update(zip(streams[1:], map(own.name, plan.streams[1:]), strict=True))
    rows = {one: every.row(read(now)) for one, every in zip(plan.streams, streams, strict=True)}
    program = with_arrays(recurrence.program, rows)
    writer = LoopWriter(own, 2, recurrence.round, _callees(plan))
    stored = copy(iterates, recurrence.states[0].new, read(now))
    _one_round(writer, recurrence, program, after=[stored])
    rounds = own[streams[0] if streams else iterates]
    loop = _counted(own[now], f"len({rounds})", writer.lines)
    given = [iterates, *streams, *plan.hyperparameters]
    return _rounds(name, recurrence, given, own, [*writer.allocations, *loop])


def _steps(
    name: str, plan: RulePlan, gradient: Gradient, data: list[Variable]
) -> tuple[str, list[Variable]]:
    """The kernel that takes one step for each of its batches, and what else it is given."""
    own, now = plan.names.copy(), Variable("row", kind="integer")
    count = Variable("steps", kind="integer")
    batches = replace(gradient.batch, shape=(read(count), *gradient.batch.shape))
    own.given.update({batches: "batches", count: "steps"})
    iterate, stream = plan.robust.states[0].old, plan.streams[0]
    result = gradient.program[-1].target
    arrays = {gradient.batch: batches.row(read(now))}
    if alike := result.shape == stream.shape:
        arrays |= {gradient.parameter: iterate.whole, stream: result.whole}
    program, round_ = (
        with_arrays(each, arrays) for each in (gradient.program, plan.robust.program)
    )
    writer = LoopWriter(own, 2, plan.robust.round, _callees(plan))
    before = [*_prefetches(gradient, batches, now), *as_statements(program)]
    if alike:
        _one_round(writer, plan.robust, round_, before=before)
    else:
        writer.write(fused(before), [], [result])
        writer.allocations += [
            f"{own[gradient.parameter]} = {own[iterate]}.reshape({own[result]}.shape)",
            f"{own[stream]} = {own[result]}.reshape({own[iterate]}.shape)",
        ]
        _one_round(writer, plan.robust, round_)
    first, rounds = (batches, "len(batches)") if gradient.samples else (count, "steps")
    loop = _counted(own[now], rounds, writer.lines)
    given = [each for each in data if each not in sizes_shown([iterate, *data])]
    given += plan.hyperparameters
    kernel = _rounds(name, plan.robust, [first, *given], own, [*writer.allocations, *loop])
    return kernel, given


def _prefetches(gradient: Gradient, batches: Variable, now: Variable) -> list[Store]:
    """A shuffled sample is far from the last in memory, so each is asked for a little ahead."""
    parts = parts_of(gradient.program)
    rows = (p.data for p in parts if p.op == "read" and p.args and p.body.data is gradient.batch)
    index, statements = fresh(gradient.batch.shape[0]), []
    for each in dict.fromkeys(rows):
        place = [each.whole, batches.whole, array([], read(now)), array([], index)]
        nothing = Variable("_", (index.size,))
        statements.append(Store(nothing, (index,), call("prefetch", place), (index,)))
    return statements


def _counted(counter: str, count: str, lines: list[str]) -> list[str]:
    counter = counter if counter in words_in(lines) else "_"
    return [f"for {counter} in range({count}):", *indented(lines)]


def _named(variables: Iterable[Variable], names: Names) -> list[str]:
    return [names[each] for each in variables]


def _one_round(
    writer: LoopWriter,
    recurrence: Recurrence,
    program: Program,
    before: Sequence[Store] = (),
    after: Sequence[Store] = (),
) -> None:
    """Write a round, which changes the arrays of the state in place unless they grow."""
    names = writer.names
    name_successors(program, recurrence.states, names, reuse=False)
    statements = as_statements(program)
    called = {each.target for each in statements if each.value.op == "call" and not each.at}
    called.discard(recurrence.states[0].new)
    # A longer lag takes its value before the shorter one changes.
    changed = [state for state in reversed(recurrence.states) if state.new is not state.old]
    rebound = [s for s in changed if s.new in called or s.old.shape != s.new.shape]
    copies = [copy(state.old, state.new) for state in changed if state not in rebound]
    writer.lines.append(f"{names[recurrence.round]} += 1")
    kept = [each.target for each in (*copies, *after)]
    writer.write(
        fused([*before, *statements, *copies, *after]), kept, [state.new for state in rebound]
    )
    writer.lines += [f"{names[state.old]} = {names[state.new]}" for state in rebound]


def _rounds(
    name: str, recurrence: Recurrence, given: list[Variable], names: Names, lines: list[str]
) -> str:
    fields = [*(state.old for state in recurrence.states), recurrence.round]
    lines = [*lines, f"return {', '.join(_named(fields, names))}"]
    return _kernel(name, [*given, *fields], names, lines, "tuple[Any, ...]", every=True)[0]


def _kernel(
    name: str,
    given: list[Variable],
    names: Names,
    lines: list[str],
    returns: str,
    *,
    every: bool = False,
) -> tuple[str, list[Variable]]:
    """A compiled function, and what it takes: all that is `given`, or all but the sizes shown."""
    shown: dict[Variable, str] = {}
    for each in given:
        for axis, size in enumerate(each.shape):
            if size.op == "read" and not (every and size.data in given):
                shown.setdefault(size.data, f"{names[each]}.shape[{axis}]")
    given = [each for each in given if each not in shown]
    lines = with_solved(solved_sizes(given, [*given, *shown]), names, lines)
    used = words_in(lines)
    head = [
        f"{names[size]} = {text}" for size, text in shown.items() if names.given.get(size) in used
    ]
    if "dtype" in used:
        arrays = [names[each] for each in given if each.shape and each.kind == "data"]
        head.append(f"dtype = {arrays[0]}.dtype" if arrays else "dtype = np.float64")
    parameters = [f"{names[each]}: {annotation(each)}" for each in given]
    decorator = _UNCACHED if any(each.kind == "function" for each in given) else _COMPILED
    return function(name, parameters, returns, [], Body([*head, *lines], [decorator])), given
