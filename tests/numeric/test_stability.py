"""Where textbook formulas break in floating point, generated code gives the right value."""

import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdew.notation.reader import read
from gdew.numeric import load

pytestmark = pytest.mark.filterwarnings("error")

EVEN = np.array([0.5, 0.5])
SIGMOID_OF_1 = 0.7310585786300049
VECTORS = [r"x, u \in \mathbb{R}^d", r"p, q \in \Delta_d", r"z, r \in \mathbb{R}", "a, v > 0"]
WEIGHTS = [r"w_t \in \Delta_d", r"\ell_t, L_t \in \mathbb{R}^d", r"\eta > 0"]


@pytest.fixture
def evaluate(stated):
    """The function for a formula exactly as it is spelled."""

    def function(formula, let=VECTORS, backend="numpy"):
        return load(stated(*read(formula, let)), backend=backend).evaluate

    return function


def last_iterates(module, start, stream, **keywords):
    """The last iterate by `run`, and by `step`."""
    state = module.init(start, **keywords)
    for row in stream:
        state = module.step(state, row, **keywords)
    return np.array([module.run(start, stream, **keywords)[-1], state[0]])


LOSSES = [
    ([[745, 746]], SIGMOID_OF_1),
    ([[1, 0]] * 746 + [[0, 1]] * 800, 1),
    ([[1e16, 1e16], [1, 0]], 1 - SIGMOID_OF_1),
    ([[1e16, 0], [0, 1e16], [1, 0]], 1 - SIGMOID_OF_1),
]


@pytest.mark.parametrize(("losses", "first"), LOSSES)
def test_exponential_weights(generated, backend, losses, first):
    weights = last_iterates(generated("ew", backend=backend), EVEN, np.array(losses), eta=1)
    assert_allclose(weights[:, 0], first, rtol=1e-13)


def test_a_huge_common_loss_leaves_the_prior(generated, backend):
    prior = np.array([0.3, 0.7])
    weights = last_iterates(generated("ew", backend=backend), prior, [[1e16, 1e16]], eta=1)
    assert_allclose(weights, [prior, prior], rtol=1e-14)


@pytest.mark.parametrize(
    ("initial", "equations"),
    [
        ([], [r"w_{t+1} \propto w_t \odot \exp(-\eta \ell_t)"]),
        ([], [r"w_{t+1} \propto w_t \odot (e^{-\eta})^{\ell_t}"]),
        ([], [r"L_t = w_t \odot e^{-\eta \ell_t}", r"w_{t+1} = L_t / \sum_{k=1}^d L_{t,k}"]),
        ([], [r"w_{t+1} = \operatorname{softmax}(\log w_t - \eta \ell_t)"]),
        ([], [r"L_t = \log w_t - \eta \ell_t", r"w_{t+1} = \exp(L_t - \log \sum_k e^{L_{t,k}})"]),
        ([], [r"w_{t+1} \propto \operatorname{diag}(e^{-\eta \ell_t}) w_t"]),
        ([], [r"w_{t+1} \propto w_t / e^{\eta \ell_t}"]),
        ([], [r"L_t = w_t \odot e^{-\eta \ell_t}", r"w_{t+1} = L_t / \|L_t\|_1"]),
        (["L_0 = 0"], [r"L_t = L_{t-1} + \ell_t", r"w_{t+1} \propto w_1 \odot e^{-\eta L_t}"]),
        (
            ["L_0 = 0"],
            [r"L_t = L_{t-1} + \ell_t", r"w_{t+1,j} = 1 / \sum_k e^{\eta (L_{t,j} - L_{t,k})}"],
        ),
        (["L_0 = w_1"], [r"L_t = L_{t-1} \odot e^{-\eta \ell_t}", r"w_{t+1} \propto L_t"]),
    ],
)
def test_a_users_own_weights(generated, rule_file, initial, equations):
    path = rule_file(
        WEIGHTS, equations, initial=initial, start="w_1", stream=r"\ell_t", iterate="w_{t+1}"
    )
    for losses, first in LOSSES:
        weights = last_iterates(generated(path), EVEN, np.array(losses), eta=1)
        assert_allclose(weights[:, 0], first, rtol=1e-13)


def test_weights_from_summed_losses(generated, backend):
    formula = r"\arg\min_{w \in \Delta_d} \mathrm{KL}(w \| p) + \eta \sum_{t=1}^T w^\top \ell_t"
    module = generated(
        formula, r"p \in \Delta_d", r"\ell_t \in \mathbb{R}^d", r"\eta > 0", backend=backend
    )
    for losses, first in LOSSES[:3]:
        assert module.evaluate(p=EVEN, ell=losses, eta=1)[0] == pytest.approx(first, rel=1e-13)


@pytest.mark.parametrize(("size", "dtype"), [(1.4e154, float), (1e300, float), (1.9e19, "f")])
def test_adagrad_where_the_square_overflows(generated, backend, size, dtype):
    module = generated("adagrad", backend=backend)
    start, stream = np.zeros(2, dtype), np.array([[size, 1]], dtype)
    iterates = last_iterates(module, start, stream, eta=0.5, epsilon=1e-8)
    assert iterates.dtype == dtype
    assert_allclose(iterates, -0.5, rtol=1e-6)


@pytest.mark.parametrize("rule", ["rmsprop", "adam", "amsgrad", "steepest-descent", "projected-gd"])
def test_squares_out_of_range(derived, generated, inputs, simulated, rule):
    start, stream, keywords = inputs(derived(rule))
    stream[2] *= 1e200
    stream[4] *= 1e-200
    expected = simulated(derived(rule), start, stream, **keywords)[-1]
    assert_allclose(
        last_iterates(generated(rule), start, stream, **keywords), [expected] * 2, 1e-12
    )


def test_a_square_outside_the_state(generated, rule_file):
    let = [r"x_t, g_t \in \mathbb{R}^d", r"G_t \in \mathbb{R}_{\ge 0}^d"]
    equations = [r"G_t = G_{t-1} + g_t^2", r"x_{t+1} = x_t - g_t / \sqrt{G_t + x_t^2}"]
    module = generated(rule_file(let, equations, initial=["G_0 = 0"]))
    assert_allclose(last_iterates(module, [1e200, 0], [[1, 1e200]]), [[1e200, -1]] * 2)


def test_a_line_far_from_the_origin(generated, backend):
    X, y = np.array([[1e8 + i, 1] for i in range(3)]), np.arange(3)
    slope, _ = generated("least-squares", backend=backend).solution(X=X, y=y)
    assert slope == pytest.approx(1, rel=1e-6)


@pytest.mark.parametrize("gradient", [[1e6], [1e6, -2e6, 3e6]])
def test_online_newton_step_with_a_tiny_epsilon(generated, backend, gradient):
    g, module = np.array(gradient), generated("ons", backend=backend)
    steps = last_iterates(module, 0 * g, [g], eta=1, epsilon=1e-5)
    assert_allclose(steps, [-g / (g @ g)] * 2, rtol=1e-12)


@pytest.mark.parametrize(
    "update",
    [
        r"P_t = P_{t-1} - \frac{P_{t-1} g_t g_t^\top P_{t-1}}{1 + g_t^\top P_{t-1} g_t}",
        r"P_t = P_{t-1} - \frac{(P_{t-1} g_t)(P_{t-1} g_t)^\top}{g_t^\top P_{t-1} g_t + 1}",
        r"P_t = (I - \frac{P_{t-1} g_t g_t^\top}{1 + g_t^\top P_{t-1} g_t}) P_{t-1}",
        r"P_t = \frac32 (I - \frac{P_{t-1} g_t g_t^\top}{2/3 + g_t^\top P_{t-1} g_t}) P_{t-1}",
        r"P_t = 2 (P_{t-1} - \frac{P_{t-1} g_t g_t^\top P_{t-1}}{1/2 + g_t^\top P_{t-1} g_t})",
    ],
)
def test_a_users_sherman_morrison(derived, generated, rule_file, simulated, update):
    let = [r"x_t, g_t \in \mathbb{R}^d", r"P_t \in \mathbb{R}^{d \times d}", r"\epsilon > 0"]
    path = rule_file(let, [update, "x_{t+1} = x_t - P_t g_t"], initial=[r"P_0 = I / \epsilon"])
    start, stream = np.zeros(2), np.array([[1e6, 2e6], [3e6, -1e6], [1, 2]])
    expected = simulated(derived(path), start, stream, epsilon=1e-5)
    assert_allclose(generated(path).run(start, stream, epsilon=1e-5), expected, rtol=1e-11)


def test_squints_integral(evaluate, backend):
    function = evaluate(r"\log \int_0^{1/2} e^{r z - r^2 v} \, dr", backend=backend)
    for z in (-3000, -150, -9, -1, -1e-9, 0, 1e-9, 0.3, 2, 75, 150, 3000):
        for v in (1e-24, 1e-9, 0.01, 1, 4, 150, 3000, 1e8):
            with mpmath.workdps(90):
                a, b = (mpmath.mpf(end) / (2 * mpmath.sqrt(v)) for end in (-z, mpmath.mpf(v) - z))
                a, b = (a, b) if a > 0 else (-b, -a)
                area = mpmath.sqrt(mpmath.pi / v) / 2 * (mpmath.erfc(a) - mpmath.erfc(b))
                expected = float(mpmath.log(area) + mpmath.mpf(z) ** 2 / (4 * mpmath.mpf(v)))
            assert function(z=z, v=v) == pytest.approx(expected, rel=5e-15, abs=5e-15)


def test_squints_erf_form(generated):
    evidence = generated("squint").evidence
    assert evidence(a=-150, v=150) == pytest.approx(0.00658, rel=1e-3)
    assert evidence(a=-3000, v=3000) == pytest.approx(1 / 3000, rel=1e-3)
    assert evidence(a=1, v=1e-24) == pytest.approx(math.exp(0.5) - 1, rel=1e-14)


@pytest.mark.parametrize(
    ("formula", "arguments", "expected"),
    [
        (r"\log(1 + e^z)", {"z": 710}, 710),
        (r"\log(1 + e^z)", {"z": -700}, math.exp(-700)),
        (r"\log(e^z + 2 e^r)", {"z": 800, "r": 800}, 800 + math.log(3)),
        (r"\frac{e^z}{1 + e^z}", {"z": 710}, 1),
        (r"e^z (1 + e^z)^{-2}", {"z": 700}, math.exp(-700)),
        (r"\frac{e^z}{e^z + e^r}", {"z": 1001, "r": 1000}, SIGMOID_OF_1),
        (r"\frac{e^z - e^{-z}}{e^z + e^{-z}}", {"z": -900}, -1),
        (r"1 - \sigma(z)", {"z": 100}, math.exp(-100)),
        (r"\log(1 - \sigma(z))", {"z": 800}, -800),
        (r"\log \sigma(z)", {"z": -800}, -800),
        (r"1 - \tanh^2(z)", {"z": 30}, 4 * math.exp(-60)),
        (r"\log \cosh z", {"z": 1000}, 1000 - math.log(2)),
        (r"\operatorname{softmax}(x)", {"x": [710, 709]}, [SIGMOID_OF_1, 1 - SIGMOID_OF_1]),
        (r"\frac{e^{x_1}}{\sum_{j=1}^d e^{x_j}}", {"x": [710, 709]}, SIGMOID_OF_1),
        (
            r"\frac{\sum_j u_j e^{x_j}}{\sum_k e^{x_k}}",
            {"x": [-900, -901], "u": [1, 0]},
            SIGMOID_OF_1,
        ),
        (r"\log \operatorname{softmax}(x)", {"x": [0, -2000]}, [0, -2000]),
        (r"\log \sum_j p_j e^{x_j}", {"p": [0, 1], "x": [5000, -900]}, -900),
        (r"\frac{p^a}{\sum_j p_j^a}", {"p": [0.5, 0.5], "a": 5000}, [0.5, 0.5]),
        (r"\frac{\Gamma(a + 1)}{\Gamma(a)}", {"a": 500}, 500),
        (r"\log \Gamma(a)", {"a": 500}, math.lgamma(500)),
        (
            r"\frac{v^a}{\Gamma(a)} e^{-v}",
            {"a": 300, "v": 300},
            300**300 / math.factorial(299) / math.exp(300),
        ),
        (r"1 - (1 + a)^{-v}", {"a": 1, "v": 1e-12}, math.log(2) * 1e-12),
        (r"1 - e^{-a}", {"a": 1e-20}, 1e-20),
        (r"\log(1 + a)", {"a": 1e-20}, 1e-20),
        (r"\sum_j p_j \log p_j", {"p": [0, 1]}, 0),
        (r"\mathrm{KL}(p \| q)", {"p": [0, 1, 0], "q": [0.5, 0.5, 0]}, math.log(2)),
        (r"-\sum_j p_j \log q_j", {"p": [0, 1], "q": [0, 1]}, 0),
        (r"\frac{x}{\|x\|}", {"x": [3e-200, 4e-200]}, [0.6, 0.8]),
        (r"\sqrt{x^\top x}", {"x": [3e200, 4e200]}, 5e200),
        (r"\log \prod_j p_j^{x_j}", {"p": [0, 0.5, 0.5], "x": [0, 900, 900]}, -1800 * math.log(2)),
        (r"\sqrt{1 + a} - 1", {"a": 2e-20}, 1e-20),
        (r"\log(\prod_j e^{x_j} + \sum_j (e^{u_j})^{-3/2})", {"x": [9], "u": [-600]}, 900),
        (r"\frac{e^z}{1 + e^r}", {"z": 801, "r": 800}, math.e),
        (r"\exp(x) / \|\exp(x)\|_1", {"x": [710, 709]}, [SIGMOID_OF_1, 1 - SIGMOID_OF_1]),
        (r"(\frac{1}{d} \sum_j |x_j|^a)^{1/a}", {"x": [1e9, -1e9], "a": 90}, 1e9),
        (r"(\sum_j p_j |x_j|^a)^{1/a}", {"p": [0, 1], "x": [1e99, 1e9], "a": 90}, 1e9),
        (r"\frac{x}{\|x\|_3}", {"x": [0, -1e200]}, [0, -1]),
        (r"z + \sqrt{z^2 + a}", {"z": -1e9, "a": 2}, 1e-9),
    ],
)
def test_formulas_at_extremes(evaluate, formula, arguments, expected):
    assert_allclose(evaluate(formula)(**arguments), expected, rtol=1e-11)


def test_a_determinant_out_of_range(evaluate):
    let = [r"C \in \mathbb{R}^{d \times d}", r"\det C > 0"]
    assert evaluate(r"\log \det C", let)(C=1e-9 * np.eye(50)) == pytest.approx(-450 * math.log(10))


def test_one_minus_a_power(evaluate, backend):
    function = evaluate(r"1 - \beta^t", [r"\beta \in [0, 1)", r"t \in \mathbb{N}"], backend)
    assert function(beta=1 - 2.0**-40, t=3) == pytest.approx(
        3 * 2.0**-40 * (1 - 2.0**-40), rel=1e-14
    )
    assert function(beta=0, t=3) == 1


def test_logistic_regression_at_huge_margins(generated, backend):
    loss = r"\sum_{i=1}^n \log(1 + e^{-y_i x_i^\top w})"
    let = (r"x_i, w \in \mathbb{R}^d", r"y_i \in \{-1, +1\}")
    data = {"x": [[1000, 0], [0, 1000], [0.1, 0]], "y": [1, -1, 1], "w": [1000, 1000]}
    gradient, hessian = (
        generated(f"{nabla}_w {loss}", *let, backend=backend).evaluate(**data)
        for nabla in (r"\nabla", r"\nabla^2")
    )
    assert_allclose(gradient, [-0.1 * math.exp(-100), 1000], rtol=1e-12)
    assert_allclose(hessian, [[0.01 * math.exp(-100), 0], [0, 0]], rtol=1e-12)


@pytest.mark.parametrize("rule", ["eg-pm", "specialists", "restarted-gd", "metagrad"])
def test_ratios_of_huge_exponentials(derived, generated, inputs, simulated, rule):
    start, stream, keywords = inputs(derived(rule))
    expected = simulated(derived(rule), start, 1e5 * stream, **keywords)
    got = generated(rule).run(start, 1e5 * stream, **keywords)
    assert_allclose(got, expected, rtol=1e-6, atol=1e-300)


@pytest.mark.parametrize("rule", ["adanormalhedge", "squint"])
def test_a_potential_out_of_range(generated, rule):
    module = generated(rule)
    state = module.init(np.ones(3) / 3)._replace(R=np.array([9000.0, 9000, -9000]))
    assert_allclose(module.step(state, np.zeros(3)).w, [0.5, 0.5, 0])


def test_compiled_exponential_is_within_an_ulp(evaluate):
    pytest.importorskip("numba")
    x = np.r_[np.linspace(-750, 709.7, 20001), -np.inf, np.inf, np.nan, 711]
    with np.errstate(over="ignore"):
        expected = np.exp(x)
    assert_allclose(evaluate(r"\exp(x)", backend="numba")(x=x), expected, rtol=2.3e-16, atol=5e-324)


def test_compiled_logarithm_is_within_an_ulp():
    log = pytest.importorskip("gdew.numeric.runtime.compiled")._log_jit
    rng = np.random.default_rng(0)
    xs = np.r_[np.exp(rng.uniform(-744, 709, 500)), rng.uniform(0.5, 2, 500), 1 + 1e-12, 1]
    np.testing.assert_array_max_ulp([*map(log, xs)], np.log(xs), 1)
    edges = [*map(log, (0.0, -1.0, np.inf, np.nan))]
    np.testing.assert_array_equal(edges, [-np.inf, np.nan, np.inf, np.nan])


def test_weights_under_any_positive_factor(generated, rule_file, backend):
    let = [r"w_t \in \Delta_d", r"g_t \in [0, 1]^d"]
    path = rule_file(let, [r"w_{t+1} \propto w_t \odot g_t"], start="w_1", iterate="w_{t+1}")
    likelihoods = np.array([[0.01, 1]] * 200 + [[1, 0.01]] * 200)
    module = generated(path, backend=backend)
    assert_allclose(last_iterates(module, EVEN, likelihoods), 0.5, rtol=1e-10)
    assert_allclose(last_iterates(module, EVEN, np.array([[0, 1], [1, 0.5]])), [[0, 1]] * 2)


@pytest.mark.parametrize(
    ("total", "step"),
    [
        ("v_{t-1} + g_t^2", r"\sqrt{\eta^2 / v_t} \odot g_t"),
        ("v_{t-1} + g_t^2", r"\eta (\operatorname{diag}(v_t) + \eta I)^{-1/2} g_t"),
        (r"\sqrt{v_{t-1}^2 + g_t^2}", r"\eta \operatorname{diag}(v_t)^{-1} g_t"),
    ],
)
def test_a_users_own_adagrad(generated, rule_file, backend, total, step):
    let = [r"x_t, g_t, v_t \in \mathbb{R}^d", r"\eta > 0"]
    path = rule_file(let, [f"v_t = {total}", f"x_{{t+1}} = x_t - {step}"], initial=["v_0 = 0"])
    iterates = last_iterates(generated(path, backend=backend), [0, 0], [[1.4e154, -1e9]], eta=0.5)
    assert_allclose(iterates, [[-0.5, 0.5]] * 2)


@pytest.mark.parametrize("size", [1.4e154, 1e-160])
@pytest.mark.parametrize(
    "step",
    [r"g_t / \sqrt{\operatorname{diag}(G_t)}", r"\operatorname{diag}(h_t)^{-1/2} g_t"],
)
def test_adagrad_from_outer_products(generated, rule_file, size, step):
    let = [r"x_t, g_t, h_t \in \mathbb{R}^d", r"G_t \in \mathbb{R}^{d \times d}"]
    equations = [r"G_t = \sum_{s=1}^t g_s g_s^\top", r"h_t = \operatorname{diag}(G_t)"]
    module = generated(rule_file(let, [*equations, f"x_{{t+1}} = x_t - {step}"]))
    assert_allclose(last_iterates(module, [0, 0], [[size, -1]]), [[-1, 1]] * 2, rtol=1e-14)


def test_squares_that_underflow_beside_a_tiny_epsilon(generated, backend):
    module = generated("rmsprop", backend=backend)
    iterates = last_iterates(module, [0], [[1e-161]], eta=1, rho=0.75, epsilon=1e-300)
    assert_allclose(iterates, -2, rtol=1e-14)


def test_importance_weights_of_an_arm_that_underflowed(generated, rule_file, backend):
    let = [r"w_t \in \Delta_d", r"g_t \in [0, 1]^d"]
    equation = r"w_{t+1} \propto w_t \odot \exp(-g_t / w_t)"
    module = generated(rule_file(let, [equation], start="w_1", iterate="w_{t+1}"), backend=backend)
    assert_allclose(last_iterates(module, [1e-4, 1 - 1e-4], [[1, 0], [0, 0]]), [[0, 1]] * 2)


def test_softmax_with_a_reference_class(generated, backend):
    gradient, hessian = (
        generated(rf"{nabla}_x \log(1 + \sum_i e^{{x_i}})", VECTORS[0], backend=backend).evaluate
        for nabla in (r"\nabla", r"\nabla^2")
    )
    p = np.array([SIGMOID_OF_1, 1 - SIGMOID_OF_1])
    assert_allclose(gradient(x=[801, 800]), p, rtol=1e-11)
    assert_allclose(hessian(x=[801, 800]), np.diag(p) - np.outer(p, p), rtol=1e-11)


@pytest.mark.parametrize("order", ["p", "80"])
def test_a_p_norm_and_its_gradient(generated, backend, order):
    norm, gradient = (
        generated(rf"{nabla} \|x\|_{{{order}}}", VECTORS[0], "p > 1", backend=backend).evaluate
        for nabla in ("", r"\nabla_x")
    )
    given, x = {"p": 80} if order == "p" else {}, np.array([1, -0.9, 0])
    length = np.linalg.norm(x, 80)
    for scale in (1e-200, 1e4, 1e200):
        assert norm(x=scale * x, **given) == pytest.approx(scale * length, rel=1e-14, abs=0)
        assert_allclose(gradient(x=scale * x, **given), (x / length) ** 79, rtol=1e-12)
    assert norm(x=0 * x, **given) == 0


@pytest.mark.parametrize("offset", [0.0, 740.0, -709.0, -1000.0])
def test_shared_weights_ignore_a_common_loss(generated, backend, offset):
    run, losses = generated("fixed-share", backend=backend).run, np.array([[0, 1, 0.5], [1, 0, 2]])
    expected, got = (run(np.full(3, 1 / 3), losses + c, eta=1, alpha=0.1) for c in (0, offset))
    assert_allclose(got, expected, rtol=1e-12)


def test_many_rows_are_absorbed_alike_by_both_back_ends(generated):
    pytest.importorskip("numba")
    stream = np.random.default_rng(0).normal(size=(3, 40, 30))
    plain, compiled = (
        generated("shampoo", backend=each).run(stream[0], stream, eta=0.5, epsilon=1.0)
        for each in ("numpy", "numba")
    )
    assert_allclose(compiled, plain, atol=1e-12)
