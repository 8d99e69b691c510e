"""Generated code for a multiplier that is the root of an equation."""

import numpy as np
import pytest

from gdew.derive import derive
from gdew.numeric import load
from gdew.numeric.runtime.arrays import _ridge_for_length, _ridge_substitute, _root, _root_of_pieces

SIMPLEX = r"\arg\min_{p \in \Delta_d} \|p - y\|^2", [r"y \in \mathbb{R}^d"]
TSALLIS = (
    r"\arg\min_{p \in \Delta_d} \langle y, p \rangle - 2 \sum_i \sqrt{p_i}",
    [r"y \in \mathbb{R}^d"],
)
each_backend = pytest.mark.parametrize("backend", ["numpy", "numba"])


def evaluator(problem, backend):
    if backend == "numba":
        pytest.importorskip("numba")
    return load(derive(problem[0], let=problem[1]), backend=backend).evaluate


@each_backend
def test_the_projection_on_the_simplex_is_a_threshold(backend):
    project, rng = evaluator(SIMPLEX, backend), np.random.default_rng(0)
    for size in (1, 2, 7, 1000):
        y = np.round(rng.normal(size=size), 1)
        ranked = np.sort(y)[::-1]
        threshold = ((ranked.cumsum() - 1) / np.arange(1, size + 1)).max()
        np.testing.assert_allclose(project(y=y), np.maximum(y - threshold, 0), atol=1e-14)
    assert project(y=[1e300, -1e300, 1e300]).tolist() == [0.5, 0, 0.5]
    assert np.isnan(project(y=[np.nan, 1.0])).all()
    assert project(y=np.ones(4, np.float32)).dtype == np.float32


@each_backend
def test_the_tsallis_step_is_stationary_at_any_offset(backend):
    step, y = evaluator(TSALLIS, backend), np.array([0.0, 16.0, 4096.0, 16.0])
    p = step(y=y)
    assert p.sum() == pytest.approx(1, abs=1e-15)
    assert np.ptp(y - p**-0.5) < 1e-11
    np.testing.assert_array_equal(step(y=y + 1e17), p)
    assert step(y=[3.0]).tolist() == [1]


@each_backend
def test_a_root_for_each_term_of_a_sum(backend):
    total = r"\sum_{i=1}^d \operatorname{root}_{z \in [0, 9]}(z^3 - y_i)", [r"y \in \mathbb{R}^d"]
    assert evaluator(total, backend)(y=[8.0, 27.0, 1.0]) == pytest.approx(6, abs=1e-14)


@pytest.mark.parametrize(
    ("excess", "lower", "upper", "root", "most_tries"),
    [
        (lambda z: 2 - z * z, 0, 9, 2**0.5, 15),
        (lambda z: np.exp(z) - 2, -np.inf, 700, np.log(2), 40),
        (lambda z: (z - 1) ** 9, 0, 50, 1, 80),
        (lambda z: -1 - z, 0, 5, 0, 2),
        (lambda z: 9 - z, 0, 5, 5, 2),
    ],
)
def test_the_search_stays_between_its_ends(excess, lower, upper, root, most_tries):
    tries = []
    found = _root(lambda z: tries.append(z) or excess(z), lower, upper)
    assert found == pytest.approx(root, rel=1e-15)
    assert lower <= min(tries) and max(tries) <= upper and len(tries) <= most_tries


def test_kinks_are_bisected():
    y, tries = np.arange(1024.0), []
    found = _root_of_pieces(lambda z: tries.append(z) or np.maximum(y - z, 0).sum() - 2, 0, 1023, y)
    assert found == 1021.5 and len(tries) <= 13


@each_backend
def test_a_tilted_prior_meets_its_mean(backend):
    tilted = (
        r"\arg\min_{p \in \Delta_d : a^\top p = m} \mathrm{KL}(p \| q)",
        [r"q \in \Delta_d", r"a \in \mathbb{R}^d", r"m \in \mathbb{R}"],
    )
    tilt, a = evaluator(tilted, backend), np.array([2.0, -0.5])
    for scale in (1e-20, 1.0, 1e20):
        np.testing.assert_allclose(tilt(q=[0.5, 0.5], a=scale * a, m=scale), [0.6, 0.4])


def test_a_tiny_weight_keeps_the_multiplier_off_its_pole():
    reverse = r"\arg\min_{p \in \Delta_d} g^\top p + \mathrm{KL}(q \| p)"
    step = evaluator((reverse, [r"q \in \Delta_d", r"g \in \mathbb{R}^d"]), "numpy")
    np.testing.assert_allclose(step(q=[1e-30, 1.0], g=[1.0, 5.0]), [0.75, 0.25])


@each_backend
def test_the_projection_on_an_l1_ball_is_a_threshold(backend):
    ball = r"\arg\min_{\|x\|_1 \le r} \|x - y\|^2", [r"x, y \in \mathbb{R}^d", "r > 0"]
    project, y = evaluator(ball, backend), np.random.default_rng(0).normal(size=300).round(1)
    for r in (1e-3, 1.0, 100.0):
        threshold = ((np.sort(np.abs(y))[::-1].cumsum() - r) / np.arange(1, 301)).max()
        expected = np.sign(y) * np.maximum(np.abs(y) - threshold, 0)
        np.testing.assert_allclose(project(y=y, r=r), expected, atol=1e-14)
    np.testing.assert_array_equal(project(y=y, r=1000), y)


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
@pytest.mark.parametrize("spread", [1.0, 1e8])
def test_a_ridge_is_found_that_gives_a_length(scale, spread):
    rng = np.random.default_rng(0)
    R = np.triu(rng.normal(size=(5, 5))) * np.geomspace(scale, scale / spread, 5)[:, None]
    y = rng.normal(size=5)
    free = np.linalg.norm(_ridge_substitute(R, y, 0))
    assert _ridge_for_length(R, y, 2 * free) == 0
    for most in (0.999 * free, 0.5 * free, 1e-12 * free):
        x = _ridge_substitute(R, y, _ridge_for_length(R, y, most))
        assert np.linalg.norm(x) == pytest.approx(most, rel=1e-13, abs=0)
