"""Each way of writing a thing reads as the plainest way of writing it."""

import pytest

from gdew.notation.reader import read, readings
from gdew.notation.text import to_text
from gdew.notation.traversal import unnamed

LET = (
    r"x, y, u, g_t, w_t \in \mathbb{R}^d",
    r"A, B \in \mathbb{R}^{d \times d}",
    r"X \in \mathbb{R}^{n \times d}",
    r"a, b, c, \rho, \lambda \in \mathbb{R}",
    r"T, k \in \mathbb{N}",
    r"f : \mathbb{R}^d \to \mathbb{R}",
)

SAME = [
    (r"x^T y", r"x^\top y"),
    (r"x^\mathrm{T} y", r"x^\top y"),
    (r"\boldsymbol x^\intercal \mathbf{y}", r"x^\top y"),
    (r"\langle x, y \rangle", r"x^\top y"),
    (r"\left< x, y \right>", r"x^\top y"),
    (r"x \cdot y", r"x^\top y"),
    (r"\langle x, y \rangle_A", r"x^\top (A y)"),
    (r"xᵀy", r"x^\top y"),
    (r"A' x", r"A^\top x"),
    (r"A^{-T}", r"(A^{-1})^\top"),
    (r"||x||^2", r"\|x\|^2"),
    (r"\left|\left| x \right|\right|_2", r"\|x\|"),
    (r"‖x‖²", r"\|x\|^2"),
    (r"\lVert \lvert \lvert x \rvert \rvert \rVert_1", r"\| |(|x|)| \|_1"),
    (r"\frac12 a", r"\frac{1}{2} a"),
    (r"{a \over b}", r"\frac{a}{b}"),
    (r"a/2b", r"\frac{a}{2b}"),
    (r"w^{(t+1)}", r"w_{t+1}"),
    (r"w^{[t]}", r"w_t"),
    (r"x_\star", r"x^*"),
    (r"\mathbf{X x - X y}", r"Xx - Xy"),
    (r"\lVert x \lVert^2 + \lVert y \rVert", r"\|x\|^2 + \|y\|"),
    (r"\ln a", r"\log(a)"),
    (r"\log 2 \pi a", r"\log(2 \pi a)"),
    (r"e^{a}", r"\exp\left\{ a \right\}"),
    (r"\sin^2 a", r"(\sin(a))^2"),
    (r"|A|", r"\det(A)"),
    (r"\frac{a}{b} |A||B| |A|", r"\frac{a}{b} \det(A) \det(B) \det(A)"),
    (r"\text{tr}(A)", r"\operatorname{Tr} A"),
    (r"[a]_+", r"\max(a, 0)"),
    (r"\nabla f^\top(x) y", r"\nabla f(x)^\top y"),
    (r"\underbrace{a + b}_{=c} + \textcolor{red}{c}", r"a + b + c"),
    (r"\sum_{i=1}^d x_i - y_i", r"\sum_{i=1}^d (x_i - y_i)"),
    (r"\sum_{i=1}^d x_i - a", r"(\sum_{i=1}^d x_i) - a"),
    (r"\prod_i x_i \prod_j y_j", r"(\prod_i x_i) (\prod_j y_j)"),
    (r"\prod_i x_i \cdot (a + b)", r"(\prod_i x_i) (a + b)"),
    (r"\prod_i x_i e^{-\sum_j y_j}", r"(\prod_i x_i) e^{-\sum_j y_j}"),
    (r"\prod_i x_i \exp(-\sum_j y_j)", r"(\prod_i x_i) e^{-\sum_j y_j}"),
    (r"\prod_i a^{y_i} e^{-a}", r"\prod_i (a^{y_i} e^{-a})"),
    (r"\sum x_i y_i", r"\sum_{i=1}^d x_i y_i"),
    (r"\sum_i - x_i", r"\sum_{i=1}^d (-x_i)"),
    (r"\sum_{1 \le t \le T} g_t", r"\sum\limits_{t=1}^T g_t"),
    (r"g_1 + g_2 + \dots + g_T", r"\sum_{i=1}^T g_i"),
    (r"1 + \rho + \rho^2 + \cdots + \rho^k", r"1 + \sum_{i=1}^k \rho^i"),
    (r"1 + \rho + \rho^2 + \ldots", r"1 + \sum_{i=1}^\infty \rho^i"),
    (r"(x_1^2, \dots, x_d^2)", r"[x_i^2]_{i=1}^d"),
    (r"\left. a^2 \right|_{a=b}", r"b^2"),
    (r"a^2 \Big|_{a=3}", r"3^2"),
    (r"\min_x \|x\|^2 \text{ s.t. } Ax = y", r"\min_{x : Ax = y} \|x\|^2"),
    (r"\underset{x}{\arg\min}\, f(x)", r"\operatorname*{argmin}_x f(x)"),
    (r"\mathop{\rm argmin}_x f(x)", r"\arg\min_{x \in \mathbb{R}^d} f(x)"),
    (
        r"\begin{cases} a & \text{if $a > 0$}, \\ b & \text{otherwise}. \end{cases}",
        r"\left\{ \begin{array}{ll} a & a > 0 \\ b & \text{else} \end{array} \right.",
    ),
]


@pytest.mark.parametrize(("written", "plain"), SAME)
def test_another_spelling_reads_the_same(written, plain):
    assert unnamed(read(written, LET).expr) == unnamed(read(plain, LET).expr)


@pytest.mark.parametrize(
    ("formula", "let", "text", "axes"),
    [
        (r"\|Xw - y\|^2", [], "‖Xw − y‖²", 0),
        (r"\nabla_w \log(1 + e^{-y w^\top x})", [], "∇_w [log(1 + exp(−ywᵀx))]", 1),
        (r"\sum_{t=1}^T x^T \ell_t", [], "Σₜ₌₁^T xᵀℓₜ", 0),
        (r"a^T", [r"a > 0", r"T \in \mathbb{N}"], "a^T", 0),
        (r"w_t^k", [r"w_t \in \Delta_d"], "w_(t,k)", 0),
        (r"A_{2,3} + A_{:,1}", [r"A \in \mathbb{R}^{d \times d}"], "A_(2,3) + A_(:,1)", 1),
        (r"\nabla_\theta \sum_{i=1}^m (\theta^T x^{(i)})^2", [], "∇_θ [Σᵢ₌₁ᵐ (θᵀxᵢ)²]", 1),
        (r"\sum_{t=1}^T (\theta^T x_t - y_t)", [], "Σₜ₌₁^T (θᵀxₜ − yₜ)", 0),
        (r"\sum_{t=1}^T \gamma^T r_t", [], "Σₜ₌₁^T γ^T rₜ", 0),
        (r"\nabla_x \sum_{i=1}^{n-1} x_{i+1} x_i", [], "∇ₓ[Σᵢ₌₁ⁿ⁻¹ xᵢ₊₁xᵢ]", 1),
        (r"p(j)", [r"p \in \Delta_d"], "pⱼ", 0),
        (r"\sqrt{G + \epsilon}", [r"G \in \mathbb{R}^d"], "√(G + ε)", 1),
        (r"\nabla f(a, b)", [r"f(a, b) = a^2 b"], "[∇_z [f(z₁, z₂)]]_(z = [a; b])", 1),
        (r"\text{loss}(w)", [r"\text{loss}(w) = w^2"], "loss(w)", 0),
        (r"\mathbf{d}", [r"\mathbf{d} \in \mathbb{R}^d"], "d", 1),
        (
            r"\operatorname{sign}(u) \odot \max(|u| - \lambda, 0)",
            [r"u \in \mathbb{R}^d"],
            "sign(u) ⊙ max(|u| − λ, 0)",
            1,
        ),
    ],
)
def test_shapes_settle_the_meaning(formula, let, text, axes):
    expr = read(formula, let).expr
    assert (to_text(expr), len(expr.shape)) == (text, axes)


def test_the_order_of_declarations_does_not_matter():
    let = [r"f(w) = \|Xw\|^2", r"X \in \mathbb{R}^{n \times d}", r"w \in \mathbb{R}^d"]
    assert read(r"\nabla f(w)", let).expr == read(r"\nabla f(w)", let[::-1]).expr


def test_the_other_readings_follow_the_likeliest():
    found = list(readings(lambda reader: reader.expression("1/2 n")))
    assert [to_text(expr) for expr, _, _ in found[:2]] == ["½n", "1/(2n)"]
    assert found[0][2] == 0 < found[1][2]


def test_only_undeclared_shapes_count_as_guessed():
    _, scope = read(r"A x", [r"x \in \mathbb{R}^d"])
    assert {symbol.name.letter for symbol in scope.guessed if symbol.shape} == {"A"}


def test_a_sign_set_can_be_written_with_plus_or_minus():
    expr, scope = read("y", [r"y \in \{\pm 1\}"])
    assert scope.domain(expr).values == (-1, 1)


def test_an_undeclared_divisor_counts_the_rows():
    _, scope = read(r"\frac{1}{2m} \|Xw - y\|^2")
    (matrix,) = (symbol for symbol in scope.symbols.values() if len(symbol.shape) == 2)
    assert [to_text(size) for size in matrix.shape] == ["m", "d"]


def test_bars_beside_a_vector_act_on_each_coordinate():
    assert "|u|" in to_text(read(r"\max(\lvert u \rvert - \lambda, 0_d)", LET).expr)


def test_a_letter_after_a_matrix_is_a_vector():
    assert len(read(r"\nabla_x f(Ax)").expr.shape) == 1


def test_an_index_along_a_declared_vector_is_a_coordinate():
    _, scope = read(r"u - \frac{\sum_{j=1}^d u_j - 1}{d}", [r"u \in \mathbb{R}^d"])
    assert not any(symbol.arity for symbol in scope.symbols.values())


def test_a_capital_with_a_stepped_index_is_a_family():
    let = [r"q, r_t \in \mathbb{R}", "Q_1 = q", r"Q_{t+1} = Q_t + \alpha_t [r_t - Q_t]"]
    expr, scope = read("Q_t", let)
    assert (expr.shape, len(scope.definitions_of(expr.family))) == ((), 2)


def test_a_fact_about_a_defined_symbol_reaches_its_value():
    named, scope = read("h", [r"u, x \in \mathbb{R}^d", r"h = u^\top x", "h^3 > 1"])
    (fact,) = scope.facts
    assert fact.left.base == named


def test_a_declared_vectors_subscript_stays_a_coordinate():
    reading = read(r"\max(x, 0) + \min_i x_i", [r"x \in \mathbb{R}^n"])
    assert not any(symbol.arity for symbol in reading.scope.symbols.values())
