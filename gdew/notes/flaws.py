"""Readings on which a test would show nothing."""

from gdew.notation.expression import (
    Derivative,
    Named,
    Symbol,
)
from gdew.notation.scope import Scope
from gdew.notation.traversal import free_symbols, walk
from gdew.notes.reading import Reading


def _ignored_argument(call: Named, scope: Scope) -> Symbol | None:
    """The x of f(x) = Σ fᵢ(x⁽ⁱ⁾), where the parts x⁽ⁱ⁾ were read as unrelated to x."""
    functions = free_symbols(call.label)[:1]
    for definition in (each for each in scope.functions if each.function in functions):
        used = free_symbols(definition.value)
        for parameter in definition.parameters:
            if parameter not in used and any(s.name == parameter.name for s in used):
                return parameter
    return None


def flaw(reading: Reading) -> str:
    """Why testing this reading would show nothing, if so."""
    if reading.has_odd_product:
        return "gdew cannot tell whether a letter before brackets is a function or a factor."
    scope = reading.scope
    defined = {*scope.values, *(definition.function for definition in scope.functions)}
    for symbol in (s for part in reading.parts for s in free_symbols(part) if s in defined):
        return f"gdew cannot write out {symbol.name.text} from its definition."
    for node in walk(reading.statement):
        if isinstance(node, Named) and (ignored := _ignored_argument(node, scope)):
            return f"gdew cannot tell how the members of {ignored.name.text} make up the whole."
        if isinstance(node, Derivative):
            used = free_symbols(node.body)
            if node.variable not in used and not any(map(scope.definitions_of, used)):
                names = [symbol.name.text for symbol in used if symbol not in scope.sizes]
                if names:
                    return f"nothing says how {names[0]} depends on {node.variable.name.text}."
    return ""
