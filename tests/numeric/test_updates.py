"""`init`, `step` and `run` against the oracle, for the catalogue and for rules that users write."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gdew.errors import GdewError
from gdew.rules import catalogue
from gdew.rules.loading import load

pytestmark = pytest.mark.filterwarnings("error")

UPDATES = {name: update for name in catalogue.names() if (update := load(name).update)}
RULES = [name for name, update in UPDATES.items() if not (update.queries or update.laws)]
RULES = [name for name in RULES if len(UPDATES[name].iterate.axes) == 1]  # `inputs` draws vectors.
COMPILED = ["adamw", "kt", "specialists", "restarted-gd", "metagrad"]
LET = [r"x_t, g_t, v_t, h_t \in \mathbb{R}^d", r"\eta > 0", r"\beta \in [0, 1)"]
FAMILY = [*LET, r"\mu_{t,j} \in \mathbb{R}^d"]
USERS_RULES = {
    "two lags": {
        "equations": [
            r"x_{t+1} = x_t - \eta g_t + \beta (x_t - x_{t-1}) + \beta^2 (x_t - x_{t-2})"
        ],
        "initial": ["x_0 = x_1", "x_{-1} = 2 x_1"],
    },
    "a lag that skips a round": {
        "equations": ["v_t = v_{t-2} + g_t", r"x_{t+1} = x_t - \eta v_t"],
        "initial": ["v_0 = 0", "v_{-1} = x_1"],
    },
    "last gradient": {
        "equations": ["v_t = g_t", r"x_{t+1} = x_t - \eta (2 g_t - v_{t-1})"],
        "initial": ["v_0 = 0"],
    },
    "old state after new": {
        "equations": [r"v_t = \beta v_{t-1} + g_t", r"x_{t+1} = x_t - \eta (v_t - \beta v_{t-1})"],
        "initial": ["v_0 = 0"],
    },
    "extra stream": {
        "equations": [r"x_{t+1} = x_t - \eta h_t \odot g_t"],
        "stream": ["g_t", "h_t"],
    },
    "anchored": {"equations": [r"x_{t+1} = x_t - \eta g_t + \frac{x_1 - x_t}{t + 1}"]},
    "averaged": {
        "equations": [r"v_{t+1} = v_t - \eta g_t", r"x_{t+1} = \frac{t x_t + v_{t+1}}{t + 1}"],
        "initial": ["x_1 = v_1"],
        "start": "v_1",
    },
    "scalar state": {
        "let": [*LET, r"G_t \ge 0"],
        "equations": [r"G_t = G_{t-1} + \|g_t\|^2", r"x_{t+1} = x_t - \frac{\eta g_t}{\sqrt{G_t}}"],
        "initial": ["G_0 = 0"],
    },
    "signs and maxima": {
        "equations": [
            r"v_t = \max(\beta v_{t-1}, g_t^2)",
            r"x_{t+1} = x_t - \eta \operatorname{sign}(g_t) \odot \sqrt{v_t}",
        ],
        "initial": ["v_0 = 0"],
    },
    "cases": {
        "equations": [
            r"x_{t+1} = \begin{cases} x_t - g_t & \text{if } t \le 3 \\ "
            r"x_t - g_t / (t - 3) & \text{otherwise} \end{cases}"
        ],
    },
    "whole history": {
        "equations": [r"x_{t+1} = x_1 - \eta \sum_{s=1}^t \frac{g_s + x_s}{t - s + 1}"],
    },
    "fixed family": {
        "let": [*FAMILY, r"j \in \{1, \dots, 3\}"],
        "equations": [
            r"\mu_{t+1,j} = \mu_{t,j} - 2^{-j} g_t",
            r"x_{t+1} = \mu_{t+1,1} - \sum_{k=2}^3 \mu_{t+1,k}",
        ],
        "initial": [r"\mu_{1,j} = j x_1"],
    },
    "growing family": {
        "let": [*FAMILY, r"j \in \{1, \dots, t\}"],
        "equations": [
            r"\mu_{t+1,j} = \mu_{t,j} - \frac{g_t}{t - j + 1}",
            r"x_{t+1} = \frac{1}{t} \sum_{k=1}^t \mu_{t+1,k} + \mu_{t+1,t+1}",
        ],
        "initial": [r"\mu_{j,j} = x_1 / j"],
    },
    "forgetting matrix": {
        "let": [*LET[:2], r"\beta \in (0, 1)", r"A_t \in \mathbb{R}^{d \times d}"],
        "equations": [
            r"A_t = \beta A_{t-1} + \eta g_t g_t^\top",
            r"x_{t+1} = x_t - A_{t-1}^{-1} g_t - A_t^{-1} x_t / \operatorname{tr} A_t",
        ],
        "initial": ["A_0 = 2 I"],
    },
    "a root beside a factor, and a state for claims alone": {
        "let": [*LET, r"A_t \in \mathbb{R}^{d \times d}"],
        "equations": [
            r"v_t = v_{t-1} + g_t^2",
            r"h_t = \beta g_t",
            r"A_t = A_{t-1} + g_t g_t^\top",
            r"x_{t+1} = x_t - A_t^{-1} g_t - \eta \sqrt{v_t + v_{t-2}}",
        ],
        "initial": ["v_0 = 0", "v_{-1} = 0", "A_0 = 2 I"],
    },
    "weights that start with any sum and enter their own exponent": {
        "let": [*LET, r"u_t \in \mathbb{R}_{>0}^d"],
        "equations": [
            r"u_t \propto u_{t-1}^\beta \odot \exp(g_t - u_{t-1})",
            r"x_{t+1} = x_t - u_{t-1}",
        ],
        "initial": [r"u_0 = \exp(x_1)"],
    },
    "names in use": {
        "let": [*LET, r"\mathrm{start}, \mathrm{np}, v > 0"],
        "equations": [
            r"v_t = v v_{t-1} + \mathrm{np} \, g_t",
            r"x_{t+1} = x_t - \mathrm{start} \, v_t",
        ],
        "initial": ["v_0 = 0"],
    },
}


def stepped(module, derived, start, stream, keywords):
    others = [each.name.identifier for each in derived.update.streams[1:]]
    fixed = {name: value for name, value in keywords.items() if name not in others}
    state, iterates = module.init(start, **fixed), []
    for t, row in enumerate(stream):
        old, saved = state, copy.deepcopy(state)
        state = module.step(state, row, **fixed, **{name: keywords[name][t] for name in others})
        for field, before in zip(old, saved, strict=True):
            assert_array_equal(field, before)
        assert not any(
            np.shares_memory(field, given) for field in state for given in (start, stream)
        )
        iterates.append(state[0])
    return np.array(iterates)


@pytest.mark.parametrize(
    ("rule", "backend"),
    [(r, "numpy") for r in RULES] + [(r, "numba") for r in COMPILED],
    indirect=["backend"],
)
def test_catalogue(derived, generated, inputs, simulated, rule, backend):
    module = generated(rule, backend=backend)
    start, stream, keywords = inputs(derived(rule))
    saved = start.copy(), stream.copy()
    expected = simulated(derived(rule), start, stream, **keywords)
    assert_allclose(module.run(start, stream, **keywords), expected, atol=1e-14)
    assert_allclose(stepped(module, derived(rule), start, stream, keywords), expected, atol=1e-14)
    assert_array_equal(start, saved[0])
    assert_array_equal(stream, saved[1])
    assert module.run(
        start, stream[:0], **{k: v[:0] if np.ndim(v) == 2 else v for k, v in keywords.items()}
    ).shape == (0, 3)


@pytest.mark.parametrize("rule", RULES)
def test_single_precision_is_kept(derived, generated, inputs, rule):
    module = generated(rule)
    start, stream, keywords = inputs(derived(rule))
    single = {k: np.float32(v) if np.ndim(v) else np.float64(v) for k, v in keywords.items()}
    expected = module.run(start, stream, **keywords)
    start, stream = np.float32(start), np.float32(stream)
    for got in (
        module.run(start, stream, **single),
        stepped(module, derived(rule), start, stream, single),
    ):
        assert got.dtype == np.float32
        assert_allclose(got, expected, atol=1e-5)


@pytest.mark.parametrize("rule", ["adamw", "amsgrad", "ew", "decay", "eg-pm"])
@pytest.mark.parametrize(("d", "rounds"), [(100, 250), (3000, 7), (9000, 3)])
def test_blocks_of_any_length_join_up(derived, generated, inputs, rule, d, rounds):
    start, stream, keywords = inputs(derived(rule), d, rounds)
    expected = stepped(generated(rule), derived(rule), start, 50 * stream, keywords)
    assert_allclose(generated(rule).run(start, 50 * stream, **keywords), expected, 1e-11, 1e-13)


@pytest.mark.parametrize("name", USERS_RULES)
def test_users_rules(derived, generated, inputs, simulated, rule_file, backend, name):
    path = rule_file(**{"let": LET, **USERS_RULES[name]})
    start, stream, keywords = inputs(derived(path))
    expected = simulated(derived(path), start, stream, **keywords)
    keywords = {f"{k}_" if k in ("start", "np") else k: v for k, v in keywords.items()}
    module = generated(path, backend=backend)
    assert_allclose(module.run(start, stream, **keywords), expected, atol=1e-13)
    assert_allclose(stepped(module, derived(path), start, stream, keywords), expected, atol=1e-13)


def test_weights_in_their_own_exponent(derived, generated, inputs, simulated, rule_file):
    let = [r"x_t \in \Delta_d", r"g_t \in \mathbb{R}^d"]
    path = rule_file(let, [r"x_{t+1} \propto x_t \odot \exp(g_t / (2 + g_t^\top x_t))"])
    start, stream, _ = inputs(derived(path))
    assert_allclose(generated(path).run(start, stream), simulated(derived(path), start, stream))


def test_a_scalar_rule_with_a_horizon(generated, rule_file, backend):
    let = [r"x_t, g_t \in \mathbb{R}", r"H \in \mathbb{N}"]
    module = generated(rule_file(let, [r"x_{t+1} = x_t - g_t / \sqrt{H}"]), backend=backend)
    assert_allclose(module.run(1, [2, 4], H=4), [0, -2])
    assert module.step(module.init(1, H=4), 2, H=4).x == 0


def test_a_second_stream_with_a_domain(generated, rule_file, backend):
    let = [LET[0], r"\delta_t > 0"]
    path = rule_file(let, [r"x_{t+1} = x_t - \delta_t g_t"], stream=["g_t", r"\delta_t"])
    run = generated(path, backend=backend).run
    assert_allclose(run([0], [[1], [1]], delta=[2, 3]), [[-2], [-5]])
    with pytest.raises(ValueError, match="delta > 0"):
        run([0], [[1], [1]], delta=[2, 0])


def test_an_iterate_with_an_intercept(generated, rule_file, backend):
    let = [r"x_t, g_t \in \mathbb{R}^{d+1}"]
    module = generated(rule_file(let, [r"x_{t+1} = x_t - g_t / d"]), backend=backend)
    assert_allclose(module.run(np.zeros(3), [[2, 4, 6]]), [[-1, -2, -3]])


def test_a_member_that_does_not_exist_is_refused(generated, rule_file):
    path = rule_file(LET, [r"x_{t+1} = x_t - \sum_{s=1}^t g_{2 s} / (t + s)"])
    with pytest.raises(GdewError, match="g"):
        generated(path)


@pytest.mark.parametrize(
    ("rule", "change", "message"),
    [
        ("adam", {"beta_1": 1}, "0 ≤ beta_1 < 1, not 1.0"),
        ("adam", {"eta": float("nan")}, "eta > 0, not nan"),
        ("adam", {"eta": np.inf}, "a finite eta, not inf"),
        ("metagrad", {"eta": [1, np.inf]}, "a finite eta"),
        ("gd", {"stream": np.ones((4, 1))}, r"stream has shape \(4, 1\); expected \(T, 3\)"),
        ("gd", {"start": 0}, r"start has shape \(\); expected \(d,\)"),
        ("ew", {"start": np.ones(3)}, "probabilities in start"),
        ("kt", {"stream": np.ones((2, 3))}, "‖gₜ‖ ≤ 1"),
        ("squint", {"stream": -np.ones((2, 3))}, "0 ≤ ell ≤ 1"),
        ("specialists", {"a": np.zeros((7, 3))}, "≥ 1"),
        ("specialists", {"a": np.full((7, 3), 0.5)}, "a in {0, 1}"),
        ("metagrad", {"eta": [1, -1]}, "eta > 0"),
    ],
)
def test_bad_arguments(derived, generated, inputs, rule, change, message):
    start, stream, keywords = inputs(derived(rule))
    with pytest.raises(ValueError, match=message):
        generated(rule).run(**{"start": start, "stream": stream, **keywords, **change})


def test_rounded_arguments_are_accepted(generated):
    assert generated("ew").run([0.333] * 3, [[1, 2, 3]], eta=1).sum() == pytest.approx(1)
    unit = np.random.default_rng(0).normal(size=(200, 5))
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    assert np.isfinite(generated("kt").run(np.zeros(5), unit, epsilon=1)).all()


@pytest.mark.parametrize("step", ["1", "g_t"])
def test_an_indicator_changes_one_entry_unless_that_would_hide_a_nan(generated, rule_file, step):
    let = [r"x_t \in \mathbb{R}^d", r"g_t \in \mathbb{R}", r"A_t \in \{1, \dots, d\}"]
    change = r"g_t \mathbb{1}[A_t = k]" if step == "g_t" else r"\mathbb{1}[A_t = k] e^{x_{t,k}}"
    equation = f"x_{{t+1,k}} = x_{{t,k}} - {change}"
    module = generated(rule_file(let, [equation], stream=["g_t", "A_t"]))
    stream, chosen, start = [1.0, 2.0, np.nan], [3, 1, 1], np.array([1.0, 2.0, 3.0])
    states = [module.init(start)]
    for g, A in zip(stream, chosen, strict=True):
        states.append(module.step(states[-1], g, A=A))
    assert_allclose(module.run(start, stream, A=chosen), [state.x for state in states[1:]])
