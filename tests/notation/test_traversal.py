import pickle

from gdew.notation.expression import Symbol
from gdew.notation.latex import Style, to_latex
from gdew.notation.names import Name
from gdew.notation.reader import read
from gdew.notation.signature import signature
from gdew.notation.text import to_text
from gdew.notation.traversal import substitute

i, k = Symbol(Name("i")), Symbol(Name("k"))


def test_substitution_renames_rather_than_captures():
    expr, _ = read(
        r"\sum_{i=1}^d A_{ik} x_i", [r"A \in \mathbb{R}^{d \times d}", r"x \in \mathbb{R}^d"]
    )
    assert to_text(substitute(expr, {k: i})) == "Σⱼ₌₁ᵈ A_(j,i) xⱼ"
    assert substitute(expr, {i: k}) == expr


def test_a_label_that_would_mislead_is_dropped():
    expr, _ = read("r + f(k)", ["r = 2k", "f(z) = z^2"])
    assert to_text(substitute(expr, {k: i})) == "2i + f(i)"


def test_expressions_survive_pickling():
    expr, _ = read(r"\nabla_w \|Xw - y\|^2")
    assert pickle.loads(pickle.dumps(expr)) == expr


def test_the_signature_finds_inputs_starts_and_extents():
    expr, scope = read("x_{T+1}", [r"x_t, g_t \in \mathbb{R}^d", r"x_{t+1} = x_t - \eta g_{t-1}"])
    found = signature([expr], scope)
    assert sorted(symbol.name.identifier for symbol in found.inputs) == ["eta", "g"]
    assert list(map(to_text, found.starts)) == ["x₁"]
    assert [(first, to_text(found.last_index[g])) for g, first in found.first_index.items()] == [
        (0, "T − 1")
    ]


def test_styles_change_the_notation_and_still_read_back():
    expr, scope = read(
        r"x_t - \eta A^\top g_t", [r"x_t, g_t \in \mathbb{R}^d", r"A \in \mathbb{R}^{d \times d}"]
    )
    styled = to_latex(expr, Style(bold=True, transpose="T", raised_index=True))
    assert styled == r"\boldsymbol{x}^{(t)} - \eta \boldsymbol{A}^T \boldsymbol{g}^{(t)}"
    assert read(styled, scope=scope).expr == expr
    assert r"\alpha" in to_latex(expr, Style(renamed={Name("eta"): Name("alpha")}))
