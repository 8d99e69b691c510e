"""Sets that are only said to be convex: membership, projection, diameter and optima."""

import pytest

SET = r"Let $K \subseteq \mathbb{R}^d$ be a closed convex set, $x \in K$ and $y \in \mathbb{R}^d$. "
DESCENT = r"""Let $K \subseteq \mathbb{R}^d$ be a convex set with diameter $D$.
Let $f_t$ be convex and $G$-Lipschitz, let $x_1, u \in K$, $\eta > 0$,
$g_t \in \partial f_t(x_t)$ and $x_{t+1} = \Pi_K(x_t - \eta g_t)$. Then
"""
EXPANDED = r"\|x_t - u\|^2 - 2\eta g_t^\top(x_t - u) + \eta^2 \|g_t\|^2"


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (r"\|\Pi_K(y) - x\| \le \|y - x\|", "holds"),
        (r"\|\Pi_K(y) - x\| \le \frac12 \|y - x\|", "wrong"),
        (r"(y - \operatorname{Proj}_K(y))^\top (x - \operatorname{Proj}_K(y)) \le 0", "holds"),
        (r"(y - P_K(y))^\top (x - P_K(y)) \ge 0", "wrong"),
        (r"\|\Pi_K(y) - x\| \le \operatorname{diam}(K)", "holds"),
        (r"\|\Pi_K(y) - x\| \le \frac12 \max_{a, b \in K} \|a - b\|", "wrong"),
        (r"\|\Pi_K(y)\| \le \|y\|", "wrong"),
    ],
)
def test_a_projection(verdicts, claim, verdict):
    assert verdicts(f"{SET}Then $${claim}.$$") == [(1, verdict)]


def test_a_set_may_hold_the_origin(verdicts):
    text = SET + r"Suppose $0 \in K$. Then $$\|\Pi_K(y)\| \le \|y\|.$$"
    assert verdicts(text) == [(1, "holds")]


def test_a_set_that_is_not_called_convex_is_not_taken_to_be(verdicts):
    text = SET.replace("a closed convex", "a") + r"Then $$\|\Pi_K(y) - x\| \le \|y - x\|.$$"
    assert verdicts(text) == [(1, "skipped")]


@pytest.mark.parametrize(
    ("objective", "verdict"),
    [
        (r"\|z - y\|_2", "holds"),
        (r"\frac12 \|y - z\|^2", "holds"),
        (r"\|z + y\|^2", "wrong"),
    ],
)
def test_a_projection_that_the_document_defines(verdicts, objective, verdict):
    text = SET + rf"Let $p = \arg\min_{{z \in K}} {objective}$. Then $$\|p - x\| \le \|y - x\|.$$"
    assert verdicts(text) == [(1, verdict)]


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (rf"\|x_{{t+1}} - u\|^2 \le {EXPANDED}", "holds"),
        (rf"\|x_{{t+1}} - u\|^2 = {EXPANDED}", "wrong"),
        (r"\sum_{t=1}^T (f_t(x_t) - f_t(u)) \le \frac{D^2}{2\eta} + \frac{\eta G^2 T}{2}", "holds"),
        (r"\sum_{t=1}^T (f_t(x_t) - f_t(u)) \le \frac{D^2}{8\eta} + \frac{\eta G^2 T}{2}", "wrong"),
    ],
)
def test_projected_online_gradient_descent(verdicts, claim, verdict):
    assert verdicts(f"{DESCENT}$${claim}.$$") == [(4, verdict)]


def test_the_optimum_of_a_convex_function_lies_in_its_domain(verdicts):
    text = r"""Let $f : \Omega \to \mathbb{R}$ be $\mu$-strongly convex and $x \in \Omega$.
Then $$\nabla f(x^*)^\top (x - x^*) \ge 0.$$ Then $$\|\nabla f(x^*)\| = 0.$$"""
    first, second = verdicts(text)
    assert first == (2, "holds")
    assert second != (2, "holds")
