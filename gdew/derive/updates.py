"""Deriving an update rule: each equation in closed form, then in incremental form."""

from dataclasses import replace

from gdew.derive.board import Board
from gdew.derive.derivation import CannotDerive, Derivation
from gdew.derive.formulas import derivation_on, worked_out
from gdew.derive.naming import folded
from gdew.derive.proof import proves
from gdew.derive.recurrence.incremental import incremental
from gdew.notation import expression as e
from gdew.notation.scope import Definition, Scope
from gdew.notation.text import to_text
from gdew.notation.traversal import rewrite, substitute, walk
from gdew.rules.rule import Rule, Update


def derive_update(update: Update, scope: Scope) -> tuple[list[Derivation], Update, Scope]:
    """The derivations, the update in closed and incremental form, and the scope that defines it."""
    derivations: list[Derivation] = []
    equations: list[Definition] = []
    initial = [
        Definition(t, worked_out(Board(scope, v), in_update=True)) for t, v in update.initial
    ]
    closed_scope = scope
    for target, stated in update.equations:
        totals = [d for d in closed_scope.definitions if not scope.definitions_of(d.target.family)]
        board = Board(replace(closed_scope, definitions=(*scope.definitions, *totals)), stated)
        value = _with_known_members(board, target, worked_out(board, in_update=True), equations)
        _end_with(board, target, value)
        own, starts = incremental(board, Definition(target, value))
        derivation = derivation_on(board, value)
        derivations.append(
            replace(derivation, title=f"The update of {to_text(target)}", subject=target)
        )
        equations += own
        initial += starts
        closed_scope = replace(
            closed_scope.with_facts(board.assumptions), definitions=(*initial, *equations)
        )
        for start in starts:
            closed_scope = closed_scope.with_symbol(start.target.family)
    closed = replace(update, initial=tuple(initial), equations=tuple(equations))
    return derivations, closed, closed_scope


def _end_with(board: Board, target: e.Member, value: e.Expr) -> None:
    """Make the last step the one that gives `target`."""
    if board.steps and board.steps[-1].statement.right == value:
        last = board.steps.pop()
        board.write(target, value, *last.reason, conditions=last.conditions)
    elif board.steps:
        board.write(target, value, "This is the update.")


def _with_known_members(
    board: Board, target: e.Member, value: e.Expr, earlier: list[Definition]
) -> e.Expr:
    """`value` in terms of what this round has already computed."""
    if not board.steps:
        return value
    opened = rewrite(value, lambda node: node.value if node in board.kept else node)
    known = {
        board.algebra.tidy(d.value): d.target
        for d in earlier
        if not isinstance(d.value, e.Symbol | e.Member | e.Number)
    }
    shorter = folded(opened, known)
    if shorter == opened:
        return value
    used = [member for member in known.values() if member in walk(shorter)]
    board.write(
        target, shorter, "Recognise ", *[part for m in used for part in (m, " and ")][:-1], "."
    )
    return shorter


def equivalence(rule: Rule, update: Update, twin: Rule) -> Derivation | None:
    """The proof that `rule` returns the iterates of `twin`, if gdew finds one."""
    theirs = twin.update
    if theirs is None or len(theirs.streams) != len(update.streams):
        raise CannotDerive(
            f"{rule.name} and {twin.name} take different inputs, so they cannot be the same."
        )
    ours = {symbol.name: symbol for symbol in rule.scope.symbols.values() if not symbol.arity}
    taken = {name for name, _ in rule.scope.symbols}
    renamed: dict[e.Expr, e.Expr] = {
        s: ours[s.name] for s in twin.scope.symbols.values() if not s.arity and s.name in ours
    }
    renamed |= dict(zip(theirs.streams, update.streams, strict=True))
    renamed |= {theirs.iterate.family: update.iterate.family, theirs.round: update.round}
    hidden = [
        d for d in (*theirs.initial, *theirs.equations) if d.target.family != theirs.iterate.family
    ]
    if theirs.iterate.shape != update.iterate.shape or theirs.iterate.indices != (
        substitute(update.iterate.indices[0], {update.round: theirs.round}),
    ):
        return None
    scope = rule.scope
    for family in dict.fromkeys(d.target.family for d in hidden):
        renamed[family] = replace(
            family, name=family.name._replace(above="'") if family.name in taken else family.name
        )
        scope = scope.with_symbol(renamed[family], twin.scope.domain(family))
    scope = replace(
        scope,
        definitions=(
            *scope.definitions,
            *(Definition(substitute(t, renamed), substitute(v, renamed)) for t, v in hidden),
        ),
    )
    stated = substitute(
        next(d.value for d in theirs.equations if d.target == theirs.iterate), renamed
    )
    if not proves(e.Relation("=", update.iterate, stated), scope):
        return None
    board = Board(scope, stated)
    value = worked_out(board, in_update=True)
    board.steps.clear()
    board.write(stated, value, f"This is the update of {twin.name}, as derived there.")
    board.write(
        update.iterate,
        stated,
        "The two updates have the same normal form, so from the same start they agree in every round, by induction.",
    )
    return replace(
        derivation_on(board, stated), title=f"Equivalence with {twin.name}: {twin.title}", problem=update.iterate
    )
