"""Assumptions in symbols that say what class a function is in, such as ‖∇f(x)‖ ≤ G."""

import re

from gdew.errors import NotationError
from gdew.notation.reader.tokens import tokenize
from gdew.notes.descriptions import Trait, TraitName

_F, _X, _Y = r"(?P<f>\S+)", r"(?P<x>\S+)", r"(?P<y>\S+)"
_BAR = r"(?:[‖|](?: _ 2)?)"
_CONSTANT = r"(?P<constant>\S+)(?: ·)?"
_DISTANCE = rf"{_BAR} (?:(?P=x) - (?P=y)|(?P=y) - (?P=x)) {_BAR}"
_CHANGE = rf"(?P=f) \( {_Y} \) {_BAR} ≤ {_CONSTANT} {_DISTANCE}"
_SLOPE = (
    r"(?:nabla (?P=f) \( (?P=x) \) \^ (?:top|T) \( (?P=y) - (?P=x) \)"
    r"|⟨ nabla (?P=f) \( (?P=x) \) , (?P=y) - (?P=x) ⟩)"
)
_TANGENT = rf"{_F} \( {_Y} \) SIGN (?P=f) \( {_X} \) \+ {_SLOPE}"
_BOWL = rf" \+ frac {_CONSTANT} 2 {_DISTANCE} \^ 2"
_HESSIAN = rf"nabla \^ 2 {_F}(?: \( [a-z]+ \))?"
_FORMS: dict[str, TraitName] = {
    rf"{_BAR} nabla {_F} \( {_X} \) - nabla {_CHANGE}": "smooth",
    rf"{_BAR} {_F} \( {_X} \) - {_CHANGE}": "lipschitz",
    rf"{_BAR} nabla {_F} \( [a-z]+ \) {_BAR} ≤ {_CONSTANT}": "lipschitz",
    _TANGENT.replace("SIGN", "≥"): "convex",
    _TANGENT.replace("SIGN", "≥") + _BOWL: "strongly_convex",
    _TANGENT.replace("SIGN", "≤") + _BOWL: "smooth",
    rf"{_HESSIAN} ⪰ 0": "convex",
    rf"{_F} ' '(?: \( [a-z]+ \))? [>≥] 0": "convex",
    rf"{_HESSIAN} ⪰ {_CONSTANT} I": "strongly_convex",
    rf"{_CONSTANT} I ⪯ {_HESSIAN}": "strongly_convex",
    rf"{_HESSIAN} ⪯ {_CONSTANT} I": "smooth",
}


def stated_class(formula: str) -> tuple[str, Trait] | None:
    """The function and its class, if `formula` is one of the usual defining inequalities."""
    try:
        tokens = [token for token in tokenize(formula) if "BRACE" not in token.kind]
    except NotationError:
        return None
    latex = {token.text: token.name.latex for token in tokens if token.kind == "LETTER"}
    words = " ".join(token.text + "~" * bool(token.name.accent) for token in tokens)
    for form, name in _FORMS.items():
        if (match := re.fullmatch(form, words)) and match["f"] in latex:
            constant = match.groupdict().get("constant", "")
            return latex[match["f"]], Trait(name, latex.get(constant, constant))
    return None
