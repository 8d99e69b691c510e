"""Rules that call their function, against SciPy, scikit-learn and loops written out."""

from functools import partial
from inspect import signature

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, optimize
from sklearn.linear_model import Lasso, LogisticRegression

from gdew import numeric
from gdew.derive import CannotDerive, derive

pytestmark = pytest.mark.filterwarnings("error")

DATA = [r"X \in \mathbb{R}^{n \times d}", r"y \in \mathbb{R}^n", r"\lambda > 0"]
FREE = r"w \in \mathbb{R}^d"
SQUARES = r"f(w) = \frac{1}{2n} \|Xw - y\|^2"
LOGISTIC = r"f(w) = \frac1n \sum_{i=1}^n \log(1 + e^{-y_i x_i^\top w}) + \frac{\lambda}{2} \|w\|^2"
LABELLED = [r"x_i, w \in \mathbb{R}^d", r"y_i \in \{-1, 1\}", r"\lambda > 0"]
VECTORS = [r"x_t, g_t, v_t \in \mathbb{R}^d", r"\eta > 0"]
FUNCTION = [r"x, x_t \in \mathbb{R}^d", r"f : \mathbb{R}^d \to \mathbb{R}", r"\eta > 0"]


def fitting(rule, loss, let, backend="numpy"):
    return numeric.load(derive(rule, loss=loss, let=let), backend=backend)


def regression(n=40, d=6):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    return X, X @ np.r_[2.0, -1.0, np.zeros(d - 2)] + 0.3 * rng.normal(size=n)


def least(objective, start, **options):
    options = {"method": "SLSQP", "options": {"ftol": 1e-15, "maxiter": 500}, **options}
    return optimize.minimize(objective, start, **options).x


def by_signs(objective, d, **options):
    """The minimiser of `objective(w, ‖w‖₁)`, with w split into two nonnegative parts."""
    bounds = [(0, None)] * (2 * d)
    parts = least(
        lambda p: objective(p[:d] - p[d:], p.sum()), np.zeros(2 * d), bounds=bounds, **options
    )
    return parts[:d] - parts[d:]


def test_fista_reaches_the_lasso(backend):
    (X, y), loss = regression(), rf"{SQUARES} + \lambda \|w\|_1"
    module, eta = fitting("fista", loss, [*DATA, FREE], backend), len(y) / linalg.norm(X, 2) ** 2
    w = module.fit(np.zeros(6), X=X, y=y, lambda_=0.1, eta=eta, steps=300)
    expected = Lasso(alpha=0.1, fit_intercept=False, tol=1e-14).fit(X, y).coef_
    assert_allclose(w, expected, atol=1e-9)
    assert_array_equal(w == 0, expected == 0)
    assert (w == 0).any()


@pytest.mark.parametrize(
    ("rule", "keywords"),
    [("newton", {"eta": 1, "steps": 10}), ("svrg", {"eta": 0.1, "m": 40, "steps": 3000})],
)
def test_logistic_regression_is_reached(rule, keywords, backend):
    X, y = regression()
    w = fitting(rule, LOGISTIC, LABELLED, backend).fit(
        np.zeros(6), x=X, y=np.sign(y), lambda_=0.1, **keywords
    )
    model = LogisticRegression(C=1 / (0.1 * len(y)), fit_intercept=False, tol=1e-12)
    assert_allclose(w, model.fit(X, np.sign(y)).coef_[0], atol=1e-6)


def test_proximal_steps_agree_with_scipy():
    rng = np.random.default_rng(1)
    lasso, group = (
        fitting("proximal-gradient", rf"{SQUARES} + \lambda {norm}", [*DATA, FREE]).loss_h_prox
        for norm in (r"\|w\|_1", r"\|w\|_2")
    )
    for v, s in zip(rng.normal(size=(8, 4)), rng.uniform(0.1, 1, 8), strict=True):
        expected = by_signs(lambda w, size, v=v, s=s: 0.7 * s * size + np.sum((w - v) ** 2) / 2, 4)
        assert_allclose(lasso(v=v, s=s, lambda_=0.7), expected, atol=1e-6)
        expected = least(lambda w, v=v, s=s: 0.7 * s * linalg.norm(w) + np.sum((w - v) ** 2) / 2, v)
        assert_allclose(group(v=v, s=s, lambda_=0.7), expected, atol=1e-5)


def test_constraints_are_kept_by_a_proximal_step_or_a_linear_oracle():
    X, y = regression()
    w = fitting("fista", SQUARES, [*DATA, FREE, r"w \ge 0"]).fit(
        np.zeros(6), X=X, y=y, eta=0.3, steps=500
    )
    assert_allclose(w, optimize.nnls(X, y)[0], atol=1e-8)

    within = {"type": "ineq", "fun": lambda p: 1.5 - p.sum()}
    expected = by_signs(lambda w, _: np.mean((X @ w - y) ** 2), 6, constraints=within)
    let = [*DATA, FREE, r"\|w\|_1 \le r", "r > 0"]
    for rule, keywords in (("fista", {"eta": 0.3}), ("frank-wolfe", {})):
        w = fitting(rule, SQUARES, let).fit(np.zeros(6), X=X, y=y, r=1.5, steps=2000, **keywords)
        assert_allclose(w, expected, atol=5e-3)


@pytest.mark.parametrize(
    ("rule", "loss", "let", "reason"),
    [
        ("svrg", r"f(w) = \|Xw - y\|", [], "no sum over them"),
        ("fista", rf"{SQUARES} + \|Xw\|_1", [], "h_prox would be"),
        ("newton", SQUARES, [r"w \ge 0"], "would not keep"),
        ("exp3", SQUARES, [], "one stream or none"),
    ],
)
def test_a_loss_that_does_not_suit_the_rule_is_refused(rule, loss, let, reason):
    with pytest.raises(CannotDerive, match=reason):
        derive(rule, loss=loss, let=[*DATA, FREE, *let])


def test_the_projection_of_online_newton_step_agrees_with_scipy(generated):
    rng = np.random.default_rng(2)
    stream, x, A = rng.uniform(-0.5, 0.8, (8, 3)), np.zeros(3), 2 * np.eye(3)
    iterates = generated("projected-ons").run(x, stream, eta=2, epsilon=2, r=0.8)
    ball = {"type": "ineq", "fun": lambda z: 0.64 - z @ z}
    for g, iterate in zip(stream, iterates, strict=True):
        A = A + np.outer(g, g)
        x = least(
            lambda z, g=g, x=x, A=A: 2 * g @ z + (z - x) @ A @ (z - x) / 2, x, constraints=ball
        )
        assert_allclose(iterate, x, atol=1e-6)
    assert np.isclose(linalg.norm(iterates, axis=1), 0.8).sum() > 1


def test_the_projection_is_accurate_where_the_matrix_rounds_to_a_singular_one(generated, backend):
    run, g = generated("projected-ons", backend=backend).run, np.array([3e12, 4e12])
    # Along g the curvature is 25e24. The start is across g, where it is 1.
    for r, expected in ((10, [4, -3]), (1, [0.8, -0.6])):
        assert_allclose(run([4.0, -3.0], [g], eta=1, epsilon=1, r=r)[0], expected, rtol=1e-9)


def test_tsallis_weights_agree_with_scipy(generated):
    rng, module = np.random.default_rng(3), generated("tsallis-inf")
    state, totals = module.init(np.full(4, 0.25), eta=1), np.zeros(4)
    options = {
        "bounds": [(1e-9, 1)] * 4,
        "constraints": {"type": "eq", "fun": lambda w: w.sum() - 1},
    }
    for t in range(2, 10):
        arm, loss = rng.choice(4, p=state.w), rng.random()
        totals[arm] += loss / state.w[arm]
        state = module.step(state, loss, A=arm + 1, eta=1)
        expected = least(
            lambda w, t=t: w @ totals / t**0.5 - 2 * np.sqrt(w).sum(), state.w * 0 + 0.25, **options
        )
        assert_allclose(state.w, expected, atol=1e-6)


def test_matrix_weights_agree_with_scipy(generated, backend):
    halves = np.random.default_rng(4).normal(size=(4, 3, 3))
    prior, stream = np.diag([0.5, 0.3, 0.2]), halves + halves.mT
    iterates = generated("matrix-ew", backend=backend).run(prior, stream, eta=0.4)
    for iterate, total in zip(iterates, stream.cumsum(axis=0), strict=True):
        weights = linalg.expm(np.diag(np.log(np.diag(prior))) - 0.4 * total)
        assert_allclose(iterate, weights / weights.trace(), atol=1e-12)


def test_matrix_weights_bear_any_size_of_loss(generated, backend):
    loss = np.array([[1.0, 3.0], [3.0, 9.0]]) * 1e12
    iterates = generated("matrix-ew", backend=backend).run(np.eye(2) / 2, [loss], eta=1e12)
    assert_allclose(iterates[0], [[0.9, -0.3], [-0.3, 0.1]])


def test_jitted_callables_give_compiled_rounds(generated):
    numba = pytest.importorskip("numba")

    def f_gradient(i, x):
        x -= i
        return x

    module, stream = generated("svrg", backend="numba"), [2, 5, 1, 1, 3, 4, 2]
    keywords = {"eta": 0.1, "m": 3, "n": 5}
    expected = module.run(np.arange(2.0), stream, f_gradient=f_gradient, **keywords)
    assert not module._rounds.signatures
    got = module.run(np.arange(2.0), stream, f_gradient=numba.njit(f_gradient), **keywords)
    assert module._rounds.signatures
    assert_allclose(got, expected, rtol=1e-14)
    with pytest.raises(ValueError, match="f_gradient returned the wrong shape"):
        module.run(np.arange(2.0), stream, f_gradient=numba.njit(lambda i, x: x[:1]), **keywords)


def test_svrg_takes_a_full_gradient_only_once_in_m_rounds(generated):
    calls = []

    def f_gradient(i, x):
        calls.append(i)
        return x - i

    generated("svrg").run(np.zeros(2), [2] * 6, eta=0.1, m=3, n=5, f_gradient=f_gradient)
    assert calls == [1, 2, 3, 4, 5, *[2] * 6] * 2
    assert {type(i) for i in calls} == {int}


def test_a_callable_may_work_in_place_and_reuse_its_result(generated):
    buffer = np.empty(2)

    def in_place(x):
        x *= 2
        buffer[:] = x
        return buffer

    run, start = generated("extragradient").run, np.array([1.0, 2.0], np.float32)
    iterates = run(start, 3, eta=0.25, F=in_place)
    assert_array_equal(iterates, np.outer(0.75 ** np.arange(1, 4), [1, 2]))
    assert iterates.dtype == np.float32


@pytest.mark.parametrize(
    "name",
    ["fista", "frank-wolfe", "ftrl", "mirror-descent", "newton", "proximal-gradient", "svrg"],
)
def test_callables_may_all_share_one_buffer_and_spoil_their_arguments(derived, name):
    update, module = derived(name).update, numeric.load(derived(name))
    buffer = np.empty(4)

    def clean(kind, *given):
        mixed = np.tanh(sum(given))
        return np.diag(2 + mixed) if kind == "hessian" else mixed

    def careless(kind, *given):
        value = clean(kind, *given)
        for each in (buffer, *(x for x in given if np.ndim(x))):
            each[:] = np.nan
        buffer[: value.size] = value.ravel()
        return buffer[: value.size].reshape(value.shape)

    stream = {"svrg": [1, 2, 2, 1, 2]}.get(name, np.ones((5, 2)) if update.streams else 5)
    numbers = {"eta": 0.3, "m": 2, "n": 2}
    keywords = {k: v for k, v in numbers.items() if k in signature(module.run).parameters}
    expected, got = (
        module.run(
            np.array([1.0, -2.0]),
            stream,
            **keywords,
            **{query.name: partial(function, query.kind) for query in update.queries},
        )
        for function in (clean, careless)
    )
    assert np.isfinite(expected).all()
    assert_array_equal(got, expected)


@pytest.mark.parametrize(
    ("steps", "F", "message"),
    [
        (1, np.sum, r"what F returned has shape \(\)"),
        (-1, np.sin, "steps ≥ 0"),
        (0.5, np.sin, "whole"),
    ],
)
def test_bad_arguments_are_named(generated, steps, F, message):
    with pytest.raises(ValueError, match=message):
        generated("extragradient").run(np.ones(2), steps, eta=0.1, F=F)


def test_a_projection_and_a_value_are_callables(generated, rule_file):
    let = [*FUNCTION, r"$K \subseteq \mathbb{R}^d$ is a closed convex set"]
    polyak = r"x_{t+1} = \Pi_K(x_t - \frac{\eta f(x_t)}{\|\nabla f(x_t)\|^2} \nabla f(x_t))"
    callables = {"f": lambda x: x @ x, "f_gradient": lambda x: 2 * x}
    callables["K_projection"] = lambda x: np.maximum(x, 1)
    iterates = generated(rule_file(let, [polyak], stream=[])).run([8.0, 3.0], 2, eta=1, **callables)
    assert_allclose(iterates, [[4, 1.5], [2, 1]])


def test_the_usual_spellings_of_a_proximal_step_and_a_linear_oracle(generated, rule_file):
    let = [*FUNCTION, r"s_t \in \mathbb{R}^d", r"$K \subseteq \mathbb{R}^d$ is a closed convex set"]
    equations = [
        r"x_{t+1} = \operatorname{prox}_{2 \eta f}(x_t + s_t)",
        r"s_t \in \arg\max_{z \in K} \langle x_t, z \rangle",
    ]
    callables = {"f_prox": lambda v, s: v / (1 + s), "K_argmin": lambda g: -np.sign(g)}
    iterates = generated(rule_file(let, equations, stream=[])).run([5.0], 2, eta=1, **callables)
    assert_allclose(iterates, [[2], [1]])
    shrink = generated(r"\operatorname{prox}_{\eta h}(x_1)", *VECTORS, FREE, r"h(w) = \|w\|_1")
    assert_allclose(shrink.evaluate(x=[[3.0, -0.5]], eta=1), [2, 0])


def test_a_projection_on_a_set_that_is_written_out_is_derived(generated, rule_file):
    path = rule_file(VECTORS, [r"x_{t+1} = \Pi_{\Delta_d}(x_t - \eta g_t)"])
    assert_allclose(generated(path).run([1.0, 0, 0], [[1.0, -1, 5]], eta=0.25), [[0.75, 0.25, 0]])
    path = rule_file(VECTORS, [r"x_{t+1} = \Pi_{[0, 1]^d}(x_t - \eta g_t)"])
    assert_allclose(generated(path).run([0.0, 0, 0], [[1.0, -1, -5]], eta=0.25), [[0, 0.25, 1]])


def test_a_rule_with_a_function_of_its_own_needs_no_stream(generated, rule_file, backend):
    let = [r"x, x_t, b \in \mathbb{R}^d", r"f(x) = \|x - b\|^2"]
    path = rule_file(let, [r"x_{t+1} = x_t - \nabla f(x_t) / 4"], stream=[])
    assert_allclose(generated(path, backend=backend).run([0.0], 2, b=[4.0]), [[2], [3]])


@pytest.mark.parametrize(
    ("equations", "initial", "expected"),
    [
        (["x_{t+1} = x_t + g_{t-1}"], ["g_0 = g_1"], [1, 2, 12]),
        (["x_{t+1} = x_t + g_{t-2}"], ["g_0 = 3 g_1", "g_{-1} = 0"], [0, 3, 4]),
        (["v_t = v_{t-1} + g_t", "x_{t+1} = v_t"], ["v_0 = 2 g_1"], [3, 13, 113]),
        ([r"\mu_t = t^2", r"x_{t+1} = x_t + \mu_{t+1} g_t + \mu_t"], [], [5, 99, 1708]),
        ([r"x_{t+1} = x_t + (t \bmod 2) g_t"], [], [1, 1, 101]),
    ],
)
def test_late_starts_schedules_and_remainders(
    generated, rule_file, backend, equations, initial, expected
):
    module = generated(rule_file(VECTORS, equations, initial=initial), backend=backend)
    assert_allclose(module.run([0.0], [[1.0], [10.0], [100.0]])[:, 0], expected)
