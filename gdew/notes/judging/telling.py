"""The edits whose success would show a line to be mistyped.

An edit tells nothing if a fact that texts often leave unsaid would make it unnecessary: that a term
vanishes, that a factor is 1, that two letters are equal or that a matrix is symmetric.
"""

from collections import Counter
from collections.abc import Iterable

from gdew.notation import expression as e
from gdew.notation.build import factors_of, is_zero, split_offset
from gdew.notation.edits import Edit
from gdew.notation.names import GREEK, Name
from gdew.notation.reader.atoms import has_atoms
from gdew.notation.slips import unsigned
from gdew.notation.traversal import children, free_symbols, names_in, unnamed, walk
from gdew.notes.context.chance import outside_means
from gdew.notes.context.links import sign_of
from gdew.notes.context.reading import ClaimReading
from gdew.notes.context.tasks import Task
from gdew.notes.documents.letters import all_factors, head_of, is_index, named
from gdew.notes.judging.repairs import Candidate
from gdew.notes.judging.testing import has_coincidences
from gdew.notes.prose import hedges

_RESCALING = ("factor", "insert", "constant", "sign", "drop")


def may_hide_a_slip(task: Task, reading: ClaimReading) -> bool:
    if _has_stray_chance(reading) or _lacks_its_law(task, reading) or has_coincidences(reading):
        return False
    is_restricted = task.caveats.is_restricted and reading.statement.sign not in "=∝"
    if lacks_its_step(reading) or is_restricted:
        return False
    return not (_is_an_example(reading.statement) or _may_be_to_solve(task, reading))


def loose_letters(reading: ClaimReading, others: Iterable[ClaimReading]) -> set[e.Symbol]:
    """Those on one side of a bound that nothing ties down, and those with an unread definition.

    What the text meant them to be may be all that the bound lacks.
    """
    scope, (_, left, right) = reading.scope, reading.statement.fields
    said: list[e.Expr] = [each.statement for each in scope.hypotheses]
    said += [part for definition in scope.definitions for part in definition]
    ends = ((s, end) for s, d in scope.domains.items() for end in (d.lower, d.upper) if end)
    said += [part for s, end in ends if free_symbols(end.value) for part in (s, end.value)]
    tied = {symbol for each in said for symbol in free_symbols(each)} | scope.sizes
    one_sided = {*free_symbols(left)} ^ {*free_symbols(right)}
    definitions = (p for each in others for p in each.unread if p.kind == "definition")
    unread = {letter for premise in definitions for letter in premise.subjects}
    return {
        symbol
        for symbol in free_symbols(reading.statement)
        if symbol.name in unread or (symbol in one_sided - tied and not is_index(symbol.name))
    }


def tunable(reading: ClaimReading) -> list[e.Symbol]:
    """The η of a/η + bη ≤ 2√(ab), which holds at the best η, if nothing says what η is."""
    if reading.statement.sign in "=∝":
        return []
    loose = (s for s in loose_letters(reading, ()) if s.role == "value" and not s.shape)
    return sorted((s for s in loose if s.name.letter in GREEK), key=lambda symbol: symbol.name)


def has_unread_case(task: Task, readings: Iterable[ClaimReading]) -> bool:
    """Whether its sentence states it only for some indices, and gdew could not read which."""
    facts = (premise for each in readings for premise in each.unread if premise.kind == "fact")
    own = (fact.link for fact in facts if fact.moment.sentence == task.moment.sentence)
    subjects = (letter for link in own if link for letter in named(link.left))
    return any(is_index(letter) and letter in task.link.letters for letter in subjects)


def has_unread_side(reading: ClaimReading) -> bool:
    """Whether a function whose definition was not read stands on one side alone."""
    left, right = (_shown(side) for side in reading.statement.fields[1:])
    heads = (p.head for p in reading.unread if p.kind == "definition" and p.head)
    return any(head.is_function and head.letter in left ^ right for head in heads)


def is_telling(candidate: Candidate, task: Task, reading: ClaimReading) -> bool:
    return (
        _is_typo(candidate, task, reading)
        and not (task.caveats.is_inexact and _may_be_neglected(candidate.edit, reading))
        and _was_typed(candidate.edit, task, reading)
        and _keeps_its_letters(candidate, reading)
        and _idle_binders(candidate.edited) <= _idle_binders(reading.statement)
        and not _repeats_a_neighbour(candidate.edited, task, reading)
        and not _touches_the_unread(candidate, reading)
        and not _may_redefine(candidate, task, reading)
        and not _may_be_rescaled(candidate.edit, task, reading)
        and _repeats(candidate.edited) <= _repeats(reading.statement)
    )


def _is_typo(candidate: Candidate, task: Task, reading: ClaimReading) -> bool:
    edit, statement = candidate.edit, reading.statement
    before, after = unsigned(edit.before), unsigned(edit.after)
    match edit.kind:
        case "relation":
            is_bound = any(not _shown(side) for side in statement.fields[1:])
            is_bound &= len(_shown(statement)) < 2 or any(map(_is_a_size, statement.fields[1:]))
            is_bound |= task.role != "claim" and all(
                map(head_of, (task.link.left, task.link.right))
            )
            is_solved = any(line.moment == task.moment for line in reading.lines)
            # Nobody requires what can never be true.
            is_asserted = (
                task.role == "claim" or not reading.lines or (is_solved and not task.before)
            )
            return is_asserted and not (is_bound or task.caveats.is_indirect)
        case "symbol" | "index" | "insert" if _is_implicit(candidate.edited) > _is_implicit(
            statement
        ):
            return False  # Nobody gives the value of x in terms of x.
        case "insert":
            cancels = isinstance(after, e.Div) and after.denominator in factors_of(before)
            # A word in a formula is more often a remark than a factor that the other side lacks.
            is_word = any(_is_word(name) for name in _shown(after) - _shown(before))
            is_size = isinstance(after, e.Apply) and after.function == "abs"
            return not (cancels or is_word or is_size)
        case "drop":
            return isinstance(before, e.Mul | e.Div) and before.shape == after.shape
        case "complement":
            return after in reading.nodes()  # β for 1 − β is a slip only where both are about.
        case "sign" if any(before in walk(n) for n in walk(statement) if isinstance(n, e.Branch)):
            return False  # It makes an event certain or impossible, which mends any bound.
        case "transpose":
            return False
        case "order":
            return not any(len(node.axes) > 1 for node in walk(before))
    # The words may have said which norm is meant.
    return not (isinstance(before, e.Norm) and isinstance(after, e.Norm))


def _may_be_neglected(edit: Edit, reading: ClaimReading) -> bool:
    """No approximation flips a sign within a side, or exchanges two terms."""
    is_whole = unsigned(edit.before) in map(unsigned, reading.statement.fields[1:])
    return is_whole or edit.kind not in ("sign", "exchange")


def _was_typed(edit: Edit, task: Task, reading: ClaimReading) -> bool:
    """The reader makes up the end of a sum that names none, so no slip can lie there."""
    size = edit.before
    if edit.kind == "index" and lacks_limits(task):
        return False
    is_size = isinstance(size, e.Symbol) and size in reading.scope.sizes
    return not is_size or names_in(size) <= task.link.letters


def lacks_limits(task: Task) -> bool:
    return any(each.is_word("sum", "prod") and not each.sup for each in all_factors(task.link.text))


def _is_word(name: Name) -> bool:
    return len(name.letter) > 3 and name.letter not in GREEK


def _is_implicit(statement: e.Relation) -> bool:
    return statement.sign == "=" and statement.left in walk(statement.right)


def _is_a_size(side: e.Expr) -> bool:
    """An argument that ends in ‖g‖² ≤ 0 has shown that g vanishes."""
    last = factors_of(unsigned(side))[-1]
    return isinstance(last, e.Norm) or (isinstance(last, e.Power) and last.exponent == e.TWO)


def _shown(expr: e.Expr) -> set[Name]:
    """The names that one sees in print."""
    if isinstance(expr, e.Named):
        return _shown(expr.label)
    if isinstance(expr, e.Symbol):
        return {expr.name}
    return set().union(*map(_shown, children(expr)))


def _keeps_its_letters(candidate: Candidate, reading: ClaimReading) -> bool:
    """A letter that goes may mean something that gdew missed, unless it is a class's constant."""
    constants = (constant for each in reading.scope.properties for constant in each.constants)
    known = names_in(*constants) if candidate.edit.kind == "symbol" else set()
    return _shown(reading.statement) - _shown(candidate.edited) <= known


def _idle_binders(expr: e.Expr) -> int:
    """Nobody takes a minimum over a variable that the objective lacks."""
    optima = (node for node in walk(expr) if isinstance(node, e.Optimum))
    return sum(node.variable not in free_symbols(node.body) for node in optima)


def is_a_case_of_a_fact(reading: ClaimReading) -> bool:
    """Whether it says of one point what an assumption, perhaps meant for all, says of another."""
    facts = (fact for fact in reading.scope.facts if any(isinstance(n, e.Call) for n in walk(fact)))
    return any(_matches(fact, reading.statement, {}) for fact in facts)


def _matches(pattern: object, part: object, chosen: dict[e.Symbol, object]) -> bool:
    if isinstance(pattern, e.Symbol) and pattern.role == "value" and not pattern.arity:
        return chosen.setdefault(pattern, part) == part
    if isinstance(pattern, e.Expr) and isinstance(part, type(pattern)):
        pattern, part = pattern.fields, part.fields
    if type(pattern) is tuple and type(part) is tuple and len(pattern) == len(part):
        return all(_matches(a, b, chosen) for a, b in zip(pattern, part, strict=True))
    return pattern == part


def _has_stray_chance(reading: ClaimReading) -> bool:
    """Whether gdew guessed a letter to be random that the claim also has outside its means."""
    scope = reading.scope
    guessed = {symbol for symbol in scope.random if symbol in scope.unread and not symbol.arity}
    return not guessed.isdisjoint(outside_means(reading.statement))


def _lacks_its_law(task: Task, reading: ClaimReading) -> bool:
    """Whether the text says how one of its letters is distributed, and gdew could not read that."""
    laws = (premise for premise in reading.unread if premise.link and sign_of(premise.link) == "∼")
    own = {letter for letter in task.link.letters if not is_index(letter)}
    return bool(reading.scope.random) and any(own & law.subjects for law in laws)


def lacks_its_step(reading: ClaimReading) -> bool:
    """A bound on an xₜ₊₁ of which nothing is known rests on a step that gdew missed."""
    said = (each.statement for each in reading.scope.hypotheses)
    uses = Counter(node for part in (reading.statement, *said) for node in walk(part))
    return reading.statement.sign not in "=∝" and any(
        split_offset(node.indices[0])[1] > 0 and not reading.scope.definitions_of(node.family)
        for node in walk(reading.statement)
        if isinstance(node, e.Member) and uses[node] == 1 and free_symbols(node.indices[0])
    )


def _repeats_a_neighbour(edited: e.Relation, task: Task, reading: ClaimReading) -> bool:
    """Nobody copies out the line before; but a proof does end with what its theorem states."""
    sides = {edited.left, edited.right}
    ahead = {reading.stated(line) for line in reading.lines if line.moment > task.moment}
    is_same = ({fact.left, fact.right} == sides for fact in {*reading.scope.facts} - ahead)
    return edited.left == edited.right or any(is_same)


def _touches_the_unread(candidate: Candidate, reading: ClaimReading) -> bool:
    """Whether an equation that gdew could not read may make the edit unnecessary."""
    edit, edited = candidate
    if edit.kind == "symbol" and has_atoms(edited) and reading.lines:
        return True
    if has_atoms(edit.before) and isinstance(edit.after, e.Power | e.MatrixPower):
        if edit.after.fields[0] == edit.before and not isinstance(edit.before, e.Norm):
            return True  # It may be a projection.
    equations = (p for p in reading.unread if p.link and sign_of(p.link) == "=")
    unread = {
        letter.letter
        for premise in equations
        if premise.kind != "line"
        for letter in premise.subjects
        if not is_index(letter)
    }
    changed = {*walk(edited)} ^ {*walk(reading.statement)} if unread else set()
    members = (node for node in changed if isinstance(node, e.Member))
    return any(name.letter in unread for name in names_in(edit.before, edit.after, *members))


def _is_an_example(statement: e.Relation) -> bool:
    """Whether its letters all stand for numbers, among which an edit easily fits."""
    has_names = any(isinstance(node, e.Named) and not node.standard for node in walk(statement))
    return has_names and not free_symbols(statement)


def _may_be_to_solve(task: Task, reading: ClaimReading) -> bool:
    """Whether it sets an expression to a number, as det(A − λI) = 0 does."""
    sign, left, right = reading.statement.fields
    is_one_sided = bool(free_symbols(left)) != bool(free_symbols(right))
    is_stationary = isinstance(left, e.Derivative) and is_zero(right)
    is_unfounded = is_stationary or not (task.is_concluded or reading.lines)
    return sign == "=" and is_one_sided and is_unfounded


def _repeats(expr: e.Expr) -> int:
    """An edit that makes two terms cancel shows only that they vanish, unless both were written."""
    sums = (node.terms for node in walk(expr) if isinstance(node, e.Add))
    return sum(len(terms) - len(set(map(unsigned, terms))) for terms in sums)


def _may_redefine(candidate: Candidate, task: Task, reading: ClaimReading) -> bool:
    """Whether the edit only leads back to a definition, of which this may be a new version."""
    (edit, edited), original = candidate, reading.statement
    if original.sign not in "=∝":
        return False
    left, right = edited.left, unnamed(edited.right)
    given = {fact.left for fact in reading.without(reading.lines).scope.facts if fact.sign == "="}
    if original.left in given and not task.is_concluded:
        return True
    is_explicit = isinstance(original.left, e.Named) and not any(
        isinstance(node, e.Optimum | e.Derivative | e.Integral) for node in walk(original.left)
    )
    if head_of(task.link.left) and not task.before:
        is_new_function = task.role == "redefinition" and _is_call(original.left)
        is_replaced = edit.before == original.right or (is_new_function and edit.kind == "insert")
        if left != original.left or (is_explicit and is_replaced):
            return True
    definitions = reading.scope.definitions_of(left.family) if isinstance(left, e.Member) else []
    values = [each.at(left.indices) for each in definitions if isinstance(left, e.Member)]
    return any(value is not None and unnamed(value) == right for value in (left, *values))


def _is_call(side: e.Expr) -> bool:
    return isinstance(side, e.Named) and isinstance(side.label, e.Call)


def _may_be_rescaled(edit: Edit, task: Task, reading: ClaimReading) -> bool:
    """Whether the edit may only undo words such as "we halve the loss"."""
    undone = hedges.NEGATING if edit.kind == "sign" else hedges.SCALING
    altered = [p for p, words in task.caveats.altered if p in reading.used and undone.search(words)]
    functions = {p.head.letter for p in altered if p.head and p.head.is_function}
    if edit.kind not in _RESCALING or not functions:
        return False
    left, right = (_shown(side) & functions for side in reading.statement.fields[1:])
    return left != right
