"""Deriving results step by step."""

from collections.abc import Iterable
from pathlib import Path

from gdew.derive.derivation import Derivation, Derived
from gdew.rules.loading import load
from gdew.rules.rule import Rule


def derive(
    what: Rule | Path | str,
    *,
    let: Iterable[str] = (),
    loss: str | None = None,
    preamble: Path | str | None = None,
    spot_check: bool = True,
) -> Derived:
    """Work out a catalogue rule, a rule file or a LaTeX formula."""
    rule = what if isinstance(what, Rule) else load(what, let=let, preamble=preamble)
    derivations = tuple(
        Derivation(
            title=p.title, problem=p.formula, steps=(), result=p.formula, scope=p.scope, name=p.name
        )
        for p in rule.problems
    )
    return Derived(rule=rule, derivations=derivations, update=rule.update, scope=rule.scope)
