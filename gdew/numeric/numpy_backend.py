"""The NumPy back end: the lines that compute, inside functions that both back ends share."""

from collections.abc import Sequence
from dataclasses import replace

from gdew.numeric.form.program import (
    Instruction,
    Program,
    inputs_of,
    is_cheap,
    parts_of,
    transformed,
)
from gdew.numeric.form.recurrence import Recurrence
from gdew.numeric.form.terms import Term, Variable, read
from gdew.numeric.plan import RulePlan, name_successors
from gdew.numeric.rewrites.answers import fleeting_answers
from gdew.numeric.rewrites.batches import Gradient
from gdew.numeric.rewrites.blocks import Blocked, blocked
from gdew.numeric.rewrites.contraction import ordered
from gdew.numeric.rewrites.nans import printable
from gdew.numeric.rewrites.rounds import with_constants, with_single_entries
from gdew.numeric.writing.code import Dtype
from gdew.numeric.writing.headers import answering, passed
from gdew.numeric.writing.rounds import RoundWriter
from gdew.numeric.writing.source import Body, Names, bracketed, indented, words_in
from gdew.numeric.writing.vectorised import NumpyWriter

RETRY = "# Squares are faster than the roots that step keeps, but may be out of range."

_PLAIN = ("number", "read", "neg", "add", "mul", "div")
_HELD = "# NumPy starts sooner on an array with no axes than on a float."
_UNTAKEN = '@np.errstate(all="ignore")  # A branch that is not taken may be undefined.'
_RETRIED = '@np.errstate(all="ignore")  # An overflow is put right below.'


class NumpyBackend:
    runtimes: tuple[str, ...] = ("checks", "arrays")
    """The files of `gdew/numeric/runtime` that its helpers come from."""

    def returning(self, name: str, program: Program, names: Names) -> Body:
        """Compute `program`, and return what it assigns last."""
        writer = NumpyWriter(names)
        *steps, last = printable(program)
        typed = last.value.bound or any(each.shape and each.kind == "data" for each in names.given)
        for each in steps:
            writer.assign(each)
        writer.margin = len("return ")
        code = writer.output(last.value, copy=True) if typed else writer.array(last.value)
        return Body([*writer.lines, f"return {code.text}"], _quiet(program))

    def stepping(self, plan: RulePlan, names: Names) -> Body:
        """Return the `State` after one round, from the fields of the one before."""
        writer = NumpyWriter(names)
        _one_round(writer, plan.robust, printable(plan.robust.program))
        fields = [names[each] for each in (*plan.robust.outputs, plan.robust.round)]
        lines = [*writer.lines, *bracketed("return State(", fields)]
        return Body(lines, _quiet(plan.robust.program))

    def running(self, plan: RulePlan, names: Names, streams: Sequence[Variable]) -> Body:
        """Fill `iterates`, from `state` on."""
        recurrence = plan.plain
        first = []
        # Blocks of rounds gain more than the plain form does.
        if plan.unscaled and (blocked(plan.unscaled) or not blocked(recurrence)):
            first = _unscaled(plan, plan.unscaled, names.copy(), streams)
        loop = _loop(plan, recurrence, RoundWriter(names, 1, plan.answers), streams)
        loop = answering(plan.answers, names, [*plan.squared(), *loop], copies=False)
        # The loop counts the rounds by itself.
        loop.insert(0, plan.unpacking(words_in(loop) - {names[recurrence.round]}))
        loop = [*first, *loop]
        if recurrence is plan.robust:
            return Body(loop, _quiet(recurrence.program))
        return Body([*loop, *_retried(plan, names, streams)], [_RETRIED])

    def fitting(self, plan: RulePlan, gradient: Gradient, names: Names, *, checked: bool) -> Body:
        """Advance `state` through the batches, by calls of `step` if each must be `checked`."""
        writer = NumpyWriter(names, 2)
        flattened, restored = plan.reshaping(gradient.parameter)
        names.given[gradient.batch] = "batch"
        names.given[gradient.parameter] = point = names.claim(gradient.parameter.name)
        writer.lines.append(f"{point} = state.{plan.fields()[0]}{restored}")
        program = printable(gradient.program)
        for each in program:
            writer.assign(each)
        names.given[gradient.parameter] = "start"
        result = names[program[-1].target] + flattened
        handed = passed(plan.hyperparameters, names)
        lines = [*writer.lines, *bracketed("state = step(", ["state", result, *handed], depth=2)]
        head = ["for _ in range(int(steps)):"]
        if gradient.samples:
            size = writer.integer(gradient.batch.shape[0]).text
            samples = writer.integer(gradient.samples).text
            head = [f"for batch in _batches({samples}, batch_size, int(steps), seed):"]
            if size in words_in(lines):
                head.insert(0, f"{size} = batch_size or {samples}")
        return Body([*head, *indented(lines)], _quiet(program))


def _quiet(program: Program) -> list[str]:
    """The decorator for a branch not taken that could divide by 0 or leave a function's domain."""
    parts = list(parts_of(program))
    operations = {part.op for part in parts}
    risky = {"div", "log", "log1p", "sqrt", "pow", "exp", "arcsin", "arccos"}
    clips = any(side.op == "div" for part in parts if part.op == "min" for side in part.args)
    return [_UNTAKEN] if clips or ("where" in operations and operations & risky) else []


def _loop(
    plan: RulePlan, recurrence: Recurrence, ahead: RoundWriter, streams: Sequence[Variable]
) -> list[str]:
    if block := blocked(recurrence):
        return _by_blocks(recurrence, block, ahead.names, streams, ahead.depth)
    return _by_rounds(with_single_entries(recurrence, plan.positions), ahead, streams)


def _unscaled(
    plan: RulePlan, recurrence: Recurrence, names: Names, streams: Sequence[Variable]
) -> list[str]:
    """A first attempt, from the start. The processor's flags tell for free whether it was right."""
    writer, name = NumpyWriter(names, 2), names.claim("as_written")
    loop = _loop(plan, recurrence, RoundWriter(names, 2, plan.answers, is_flagged=True), streams)
    for state in recurrence.states:
        if names[state.old] in words_in(loop):
            writer.assign(Instruction(state.old, state.first), leaves=True)
    return [
        "",
        f"def {name}() -> None:",
        *indented([*writer.lines, *loop]),
        "",
        "# That is faster, and as accurate if nothing leaves the range of floats.",
        f"if _stays_in_range({name}):",
        "    return iterates",
    ]


def _retried(plan: RulePlan, names: Names, streams: Sequence[Variable]) -> list[str]:
    round_ = names[plan.robust.round]
    members = [f"{names[each]}={names[each]}[{round_}]" for each in streams[1:]]
    first = [f"stream[{round_}]"] if streams else []
    given = ["state", *first, *members, *passed(plan.hyperparameters, names)]
    return [
        RETRY,
        f"if not {plan.in_range(', '.join(plan.fields(plan.plain)[:-1]))}:",
        f"    for {round_} in range({'len(stream)' if streams else 'steps'}):",
        *indented(bracketed("state = step(", given, depth=3), 2),
        f"        iterates[{round_}] = state.{plan.fields()[0]}",
    ]


def _one_round(writer: NumpyWriter, recurrence: Recurrence, program: Program) -> None:
    name_successors(program, recurrence.states, writer.names)
    for each in program:
        if each.target in recurrence.outputs:
            writer.assign(each, leaves=True, copy=_may_be(each.value.body, recurrence.streams))
        else:
            writer.assign(each)


def _may_be(term: Term, variables: Sequence[Variable]) -> bool:
    """Whether the array of `term` could be one of these, and not a new one."""
    if term.op == "where":
        return any(_may_be(branch, variables) for branch in term.args[1:])
    return term.op == "read" and term.data in variables


def _rebinding(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """Assignments that happen all at once, as many to a line as are sure to fit."""
    pairs = [pair for pair in pairs if pair[0] != pair[1]]
    line = f"{', '.join(old for old, _ in pairs)} = {', '.join(new for _, new in pairs)}"
    if len(line) <= 76:
        return [line] if pairs else []
    return [f"{old} = {new}" for old, new in reversed(pairs)]


def _by_rounds(
    recurrence: Recurrence, ahead: RoundWriter, streams: Sequence[Variable]
) -> list[str]:
    """The lines `ahead`, which find what is the same in every round, and then the loop."""
    names = ahead.names
    changing = {recurrence.round, *recurrence.streams}
    changing.update(state.old for state in recurrence.states if state.new is not state.old)
    given = inputs_of(recurrence.program) - changing

    def is_fixed(term: Term) -> bool:
        is_dear = term.free or any(part.op not in _PLAIN for part in term.walk())
        return bool(is_dear) and term.variables <= given

    program = printable(
        recurrence.program, lambda t, up: is_fixed(t) and not (is_cheap(t) or is_fixed(up))
    )
    fixed = [
        each
        for each in program
        if each.target not in recurrence.outputs and is_fixed(each.value.body)
    ]
    for each in fixed:
        ahead.assign(each)
    rest = [each for each in program if each not in fixed]
    known = {each for each in given if each.kind != "function"} | {each.target for each in fixed}
    constants, rest = with_constants(rest, known)
    ahead.lines += [_HELD] if constants else []
    for each in constants:
        ahead.hold(each)
    round_, writer = names[recurrence.round], ahead.nested(names)
    writer.kinds, writer.fleeting = ahead.kinds, fleeting_answers(recurrence, rest)
    _one_round(writer, recurrence, rest)
    members = zip(recurrence.streams[1:], streams[1:], strict=True)
    used = words_in(writer.lines)
    lines = [f"{names[m]} = {names[s]}[{round_} - 1]" for m, s in members if names[m] in used]
    lines += writer.lines
    lines += _rebinding([(names[state.old], names[state.new]) for state in recurrence.states])
    lines.append(f"iterates[{round_} - 1] = {names[recurrence.states[0].old]}")
    head = f"for {round_} in range(1, steps + 1):"
    if streams:
        head = f"for {round_}, {names[recurrence.streams[0]]} in enumerate(stream, 1):"
    return [*ahead.lines, head, *indented(lines)]


def _by_blocks(
    recurrence: Recurrence, block: Blocked, names: Names, streams: Sequence[Variable], depth: int
) -> list[str]:
    rows, program = block.rows, printable(transformed(block.program, ordered))
    for variable in (recurrence.round, *recurrence.streams):
        names.given[rows[variable]] = names[variable]
    states = [replace(s, new=rows[s.new]) for s in recurrence.states if s.new in rows]
    name_successors(program, states, names)
    writer = NumpyWriter(names, depth + 1)
    writer.kinds[rows[recurrence.round]], writer.round = Dtype.WIDE, read(block.length)
    stored = [f"iterates[rows] = {names[states[0].new]}"]
    for each in program:
        if each.target is states[0].new and each.value.body.is_entry("running"):
            writer.assign(each, into="iterates[rows]")
            stored = []
        else:
            writer.assign(each)
    carried = [state for state in states if state.old in inputs_of(program)]
    lines = [*writer.lines, *stored]
    lines += _rebinding([(names[state.old], f"{names[state.new]}[-1]") for state in carried])
    given = {
        names[m]: f"{names[s]}[rows]" for m, s in zip(recurrence.streams, streams, strict=True)
    }
    given[names[recurrence.round]] = "np.arange(rows.start, rows.stop) + 1.0"
    given[names[block.length]] = "rows.stop - rows.start"
    used = words_in(lines)
    head = [f"{name} = {value}" for name, value in given.items() if name in used]
    return ["for rows in _blocks(stream):", *indented([*head, *lines])]
