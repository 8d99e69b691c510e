import numpy as np
import pytest
from scipy import special
from verify import faulty_code, right_code

from gdew.errors import GdewError
from gdew.verify import assert_implements
from gdew.verify.judging.simulation import Simulation
from gdew.verify.settings import PRECISIONS


def failure_of(quickly, function):
    verdict = quickly(function.__name__.split("__")[0].replace("_", "-"), function)
    assert verdict.status == 1
    return verdict.failures[0].failure


@pytest.mark.parametrize(
    ("function", "matches"),
    [
        (faulty_code.adagrad__epsilon_outside, "`adagrad` with ε outside the root"),
        (faulty_code.adagrad__accumulator_starts_above_zero, "`adagrad` with G₀ starting at 0.1"),
        (faulty_code.decay__counts_from_one, "`decay` with t off by one (t + 1)"),
        (faulty_code.adam__counts_from_two, "`adam` with t off by one (t + 1)"),
        (faulty_code.momentum__is_nesterov, "`nesterov`"),
        (faulty_code.momentum__dampened, "`momentum` with a factor 1 − β on gₜ"),
        (faulty_code.rmsprop__weights_swapped, "`rmsprop` with 1 − ρ for ρ throughout"),
        (faulty_code.adamw__decay_in_the_gradient, "`adamw` with λxₜ added to gₜ instead"),
        (faulty_code.ew__ignores_the_prior, "`ew` with the start ignored"),
        (faulty_code.gd__iterates_before_the_step, "`gd` one round late"),
    ],
)
def test_the_difference_is_named(quickly, function, matches):
    failure = failure_of(quickly, function)
    assert failure.diagnosis == "different formula"
    assert failure.matches.startswith(matches)


@pytest.mark.parametrize(
    ("function", "diagnosis"),
    [
        (faulty_code.gd__clips_huge_gradients, "different formula"),
        (faulty_code.ew__weights_have_a_floor, "different formula"),
        (faulty_code.ew__unshifted, "right but unstable"),
        (faulty_code.ew__weights_underflow_for_good, "right but unstable"),
        (faulty_code.gd__moves_the_start, "input changed"),
    ],
)
def test_what_no_edit_explains_is_still_diagnosed(quickly, function, diagnosis):
    failure = failure_of(quickly, function)
    assert (failure.diagnosis, failure.matches) == (diagnosis, "")


@pytest.mark.parametrize(
    ("name", "stored", "direction", "matches"),
    [
        ("momentum", "v + beta * v + g", "v", "added to the old one"),
        ("momentum", "beta * v + (g if t else g / eta)", "v", "first value of vₜ not scaled by η"),
        ("nesterov", "beta * (beta * v + g) + g", "v", "gₜ + βvₜ stored in vₜ"),
        ("rmsprop", "(rho * v + 1 - rho) * g * g", "g / (v**0.5 + epsilon)", "misplaced bracket"),
    ],
)
def test_a_slip_in_the_line_of_a_state_is_named(quickly, name, stored, direction, matches):
    def run(start, stream, *, eta, beta=0, rho=0, epsilon=0):
        x, out, names = start, [], {"v": 0, **locals()}
        for names["t"], names["g"] in enumerate(stream):
            names["v"] = eval(stored, names)
            out.append(x := x - eta * eval(direction, names))
        return out

    assert matches in quickly(name, run).failures[0].failure.matches


def test_a_clamped_norm_is_named(quickly, rule_file):
    def clamped(x, grad, eta):
        return x - eta * min(np.linalg.norm(x), 10) * grad

    let = [r"x_t, g_t \in \mathbb{R}^d", r"\eta > 0"]
    rule = rule_file(let, r"x_{t+1} = x_t - \eta \|x_t\| g_t")
    assert quickly(rule, clamped).failures[0].failure.matches.endswith("‖xₜ‖ kept below 10")


def test_a_rounded_constant_is_named(quickly):
    failure = failure_of(quickly, faulty_code.gd__rate_in_float32)
    assert failure.diagnosis == "right but unstable"
    assert failure.matches == "`gd` with η rounded to float32"


@pytest.mark.parametrize(("dtype", "overflows"), [("float32", True), ("float64", False)])
def test_a_state_that_no_float_holds_is_seen(derived, dtype, overflows):
    arrays = {"start": np.zeros(1, dtype), "stream": np.array([[-1], [-5e4]], dtype)}
    settings = {"eta": 1e6, "beta_1": 0.9, "beta_2": 0.999, "epsilon": 1e-8, "delta": 1e8}
    simulation = Simulation.of(derived("prodigy"), PRECISIONS[dtype])
    assert simulation.overflows(arrays | settings, None, 2) == overflows


def test_cancellation_is_called_unstable(quickly):
    def by_differences(start, stream, *, eta):
        return start - eta * np.cumsum((stream + 1e-6) - 1e-6, axis=0)

    assert quickly("gd", by_differences).failures[0].failure.diagnosis == "right but unstable"


def test_the_smallest_input_is_small_and_its_call_repeats_the_fault(quickly):
    function = faulty_code.momentum__lazy_on_zero_coordinates
    failure = failure_of(quickly, function)
    assert failure.arguments == {"start": [0.0], "stream": [[1.0], [0.0]], "eta": 0.1, "beta": 0.9}
    assert (failure.place, failure.expected) == ("output[1, 0]", pytest.approx(-0.19))
    exec(failure.reproduce, names := {})
    assert names["output"][1][0] == failure.got == pytest.approx(-0.2)


def test_state_that_outlives_a_call_is_noticed(quickly):
    def counts_on(start, stream, *, eta, k, rounds=[0]):  # noqa: B006
        counts = rounds[0] + np.arange(len(stream))[:, None]
        rounds[0] += len(stream)
        return start - np.cumsum(eta * stream / (1 + k * counts), axis=0)

    assert quickly("decay", counts_on).failures[0].failure.diagnosis == "remembers earlier calls"


def test_wrong_code_that_also_hangs_is_not_said_to_remember(quickly):
    def doubled(start, stream, *, eta):
        while len(stream) > 20:
            pass
        return start - 2 * eta * np.cumsum(stream, axis=0)

    failures = quickly("gd", doubled, timeout=0.5, naming=0).failures
    assert [each.failure.diagnosis for each in failures] == ["different formula", "hung"]


def test_a_false_claim_admits_nothing(quickly, tmp_path):
    path = tmp_path / "rule.toml"
    path.write_text(r"""
        let = ['x_t, g_t \in \mathbb{R}^d', '\eta > 0']
        [update]
        start = 'x_1'
        stream = 'g_t'
        equations = ['x_{t+1} = x_t - 2 \eta g_t']
        iterate = 'x_{t+1}'
        [[claim]]
        title = "False"
        statement = 'x_{t+1} = x_t - \eta g_t'
    """)
    assert quickly(str(path), right_code.gd__cumulative).status == 1


def test_a_hyperparameter_can_be_held_fixed(quickly):
    def no_beta(start, stream, *, eta):
        return right_code.momentum__filter(start, stream, eta=eta, beta=0.9)

    assert quickly("momentum", no_beta, momentum=0.9).status == 0
    assert quickly("momentum", no_beta, beta=0.8).status == 1
    with pytest.raises(GdewError, match=r"no parameter beta or momentum.*--set beta=VALUE"):
        quickly("momentum", no_beta)
    with pytest.raises(GdewError, match="do not allow the value of beta"):
        quickly("momentum", no_beta, beta=1.5)


def test_code_may_refuse_the_end_of_a_range(quickly):
    def needs_momentum(start, stream, *, eta, beta):
        assert beta > 0
        return right_code.momentum__filter(start, stream, eta=eta, beta=beta)

    verdict = quickly("momentum", needs_momentum)
    assert verdict.status == 0
    assert "no answer for" in verdict.checks[0].message


def test_the_one_line_assertion():
    assert_implements(right_code.gd__cumulative, "gd")
    with pytest.raises(AssertionError, match="overwrote its input start"):
        assert_implements(faulty_code.gd__moves_the_start, "gd")


LOGISTIC = r"\nabla_w \sum_{i=1}^n \log(1 + e^{-y_i x_i^\top w})"


def test_a_hand_written_gradient(quickly):
    def textbook(w, x, y):
        return -x.T @ (y * (1 - special.expit(y * (x @ w))))

    def wrong_sign(w, x, y):
        return x.T @ (y * special.expit(-y * (x @ w)))

    assert quickly(LOGISTIC, textbook).status == 0
    assert "sign" in quickly(LOGISTIC, wrong_sign).failures[0].failure.matches


def test_one_result_of_a_rule_is_chosen_by_name(quickly):
    def gradient(X, w, y):
        return (X.T @ X @ w - X.T @ y) * 2 / len(y)

    def halved(X, w, y):
        return gradient(X, w, y) / 2

    assert quickly("least-squares", gradient).status == 0
    assert quickly("least-squares", halved, result="gradient").failures[0].failure.matches
    with pytest.raises(GdewError, match=r"--result .*: gradient, hessian"):
        quickly("least-squares", halved)


def test_an_array_of_a_formula_may_be_held_fixed(quickly):
    let = (r"X \in \mathbb{R}^{n \times d}", r"w \in \mathbb{R}^d", r"y \in \mathbb{R}^n")
    targets = np.arange(7.0)

    def gradient(X, w):
        return 2 * X.T @ (X @ w - targets)

    formula = r"\nabla_w \|Xw - y\|^2"
    verdict = quickly(formula, gradient, let=let, y=targets.tolist())
    assert (verdict.status, verdict.undecided_share) == (0, 0)
    assert quickly(formula, gradient, let=let, y=[1.0] * 7).status == 1


TWO_SIZES = r"""
let = ['p \in \mathbb{R}^k', 'x_t, g_t \in \mathbb{R}^d', '\eta > 0']

[update]
start = 'p'
stream = 'g_t'
equations = ['x_t = \eta \|p\|^2 g_t']
iterate = 'x_t'
"""


def test_a_rule_whose_start_is_no_iterate_is_diagnosed(quickly, tmp_path):
    def wrong_when_wide(start, stream, eta):
        is_wide = len(start) > 2 and stream.shape[1] > 1
        return eta * (start @ start) * stream + is_wide

    path = tmp_path / "mine.toml"
    path.write_text(TWO_SIZES)
    [failed] = quickly(str(path), wrong_when_wide).failures
    assert (failed.failure.diagnosis, failed.failure.matches) == ("different formula", "")
