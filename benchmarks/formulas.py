"""NumPy `evaluate` on large inputs, against the line that an expert would write."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from benchmarks.timing import Results, Target, race, table, times
from gdew.derive import derive
from gdew.numeric import load

LET = (
    r"X \in \mathbb{R}^{n \times d}",
    r"x_i, w \in \mathbb{R}^d",
    r"y \in \{-1, +1\}^n",
    r"W \in \mathbb{R}^{d \times m}",
    r"Y \in \mathbb{R}^{n \times m}",
    r"z, v \in \mathbb{R}^k",
    r"p, q \in \Delta_d",
    r"C \in \mathbb{R}^{r \times r}",
    r"C \succ 0",
    r"g, u \in \mathbb{R}^r",
    r"\eta > 0",
)
LOGISTIC = r"\sum_{i=1}^n \log(1 + e^{-y_i x_i^\top w})"
ARGMIN = r"\operatorname*{argmin}"


def logistic_hessian(x: Any, y: Any, w: Any) -> Any:
    p = special.expit(x @ w)
    return (x.T * (p * (1 - p))) @ x


CASES: dict[str, tuple[str, Callable[..., Any]]] = {
    "least-squares gradient": (
        r"\nabla_w \frac{1}{n} \|Xw - y\|^2",
        lambda X, w, y: 2 / len(y) * (X.T @ (X @ w - y)),
    ),
    "least-squares solution": (rf"{ARGMIN}_w \|Xw - y\|^2", lambda X, y: np.linalg.lstsq(X, y)[0]),
    "ridge regression": (
        rf"{ARGMIN}_w \|Xw - y\|^2 + \eta \|w\|^2",
        lambda X, y, eta: np.linalg.solve(X.T @ X + eta * np.eye(X.shape[1]), X.T @ y),
    ),
    "logistic loss": (LOGISTIC, lambda x, y, w: np.logaddexp(0, -y * (x @ w)).sum()),
    "logistic gradient": (
        rf"\nabla_w {LOGISTIC}",
        lambda x, y, w: -(y * special.expit(-y * (x @ w))) @ x,
    ),
    "logistic Hessian": (rf"\nabla^2_w {LOGISTIC}", logistic_hessian),
    "softmax regression gradient": (
        r"\nabla_W \sum_{i=1}^n (\log \sum_{c=1}^m e^{(XW)_{ic}} - \sum_{c=1}^m Y_{ic} (XW)_{ic})",
        lambda X, W, Y: X.T @ (special.softmax(X @ W, axis=1) - Y),
    ),
    "softmax": (r"\nabla_z \log \sum_{j=1}^k e^{z_j}", lambda z: special.softmax(z)),
    "exponential weights": (
        rf"{ARGMIN}_q \mathrm{{KL}}(q \| p) + \eta \sum_{{i=1}}^n q^\top x_i",
        lambda p, x, eta: special.softmax(np.log(p) - eta * x.sum(axis=0)),
    ),
    "soft threshold": (
        rf"{ARGMIN}_v \frac{{1}}{{2}} \|v - z\|^2 + \eta \|v\|_1",
        lambda z, eta: np.sign(z) * np.maximum(np.abs(z) - eta, 0),
    ),
    "step in a metric": (
        rf"{ARGMIN}_u \eta g^\top u + \frac{{1}}{{2}} u^\top C u",
        lambda C, g, eta: -eta * np.linalg.solve(C, g),
    ),
}


def inputs() -> dict[str, Any]:
    normal, n, d = np.random.default_rng(0).normal, 50_000, 100
    X, root = normal(size=(n, d)), normal(size=(1000, 2000))
    values = {"X": X, "x": X, "w": normal(size=d) / 10, "y": np.sign(normal(size=n)), "eta": 0.01}
    values |= {"W": normal(size=(d, 10)), "Y": normal(size=(n, 10)), "z": normal(size=2_000_000)}
    return values | {"p": np.full(d, 1 / d), "C": root @ root.T, "g": normal(size=1000)}


def measure() -> Results:
    values, ratios = inputs(), {}

    def applied(function: Callable[..., Any]) -> Callable[[], Any]:
        return partial(
            function, **{name: values[name] for name in inspect.signature(function).parameters}
        )

    for name, (formula, expert) in CASES.items():
        evaluate = load(derive(formula, let=LET, spot_check=False)).evaluate
        timings = race({"expert": applied(expert), "gdew": applied(evaluate)})
        ratios[name] = timings["gdew"].seconds / timings["expert"].seconds
    worst = max(ratios.values())
    target = Target(
        "NumPy `evaluate`, large inputs",
        "within 1.2× the time of an expert's line",
        f"{times(min(ratios.values()))} to {times(worst)}",
        worst <= 1.2,
    )
    rows = [(name, times(ratio)) for name, ratio in ratios.items()]
    return Results([target], [table(("`evaluate`", "Time, against the expert's"), rows)])
