"""Each rule as a careful student would write it: a plain loop over the rounds.

A rule is a function of the array library, the start and the hyperparameters, which gives the first
state and a step. The same step then serves a Python loop and `jax.lax.scan`. A rule's
function is found by its name in the catalogue.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

State = tuple[Any, ...]
Rule = tuple[State, Callable[..., State]]


def loop(rule: Rule, stream: Any, *others: Any) -> Any:
    state, step = rule
    iterates = np.empty(stream.shape)
    for t, rows in enumerate(zip(stream, *others, strict=True), 1):
        state = step(t, *rows, *state)
        iterates[t - 1] = state[0]
    return iterates


def normalised(xp: Any, logs: Any) -> Any:
    weights = xp.exp(logs - logs.max())
    return weights / weights.sum()


def sgd(xp: Any, start: Any, eta: float) -> Rule:
    return (start,), lambda t, g, x: (x - eta * g,)


def decay(xp: Any, start: Any, eta: float, k: float) -> Rule:
    return (start,), lambda t, g, x: (x - eta / (1 + k * (t - 1)) * g,)


def steepest_descent(xp: Any, start: Any, eta: float) -> Rule:
    return (start,), lambda t, g, x: (x - eta / xp.linalg.norm(g) * g,)


def projected_gd(xp: Any, start: Any, eta: float, r: float) -> Rule:
    def step(t: int, g: Any, x: Any) -> State:
        x = x - eta * g
        return (r / xp.maximum(xp.linalg.norm(x), r) * x,)

    return (start,), step


def momentum(xp: Any, start: Any, eta: float, beta: float) -> Rule:
    def step(t: int, g: Any, x: Any, v: Any) -> State:
        v = beta * v + g
        return x - eta * v, v

    return (start, 0 * start), step


def nesterov(xp: Any, start: Any, eta: float, beta: float) -> Rule:
    def step(t: int, g: Any, x: Any, v: Any) -> State:
        v = beta * v + g
        return x - eta * (g + beta * v), v

    return (start, 0 * start), step


def adagrad(xp: Any, start: Any, eta: float, epsilon: float) -> Rule:
    def step(t: int, g: Any, x: Any, G: Any) -> State:
        G = G + g**2
        return x - eta * g / xp.sqrt(G + epsilon), G

    return (start, 0 * start), step


def rmsprop(xp: Any, start: Any, eta: float, rho: float, epsilon: float) -> Rule:
    def step(t: int, g: Any, x: Any, v: Any) -> State:
        v = rho * v + (1 - rho) * g**2
        return x - eta * g / (xp.sqrt(v) + epsilon), v

    return (start, 0 * start), step


def _adam(xp: Any, start: Any, k: dict[str, float], *, keep_maximum: bool = False) -> Rule:
    eta, beta_1, beta_2, epsilon = k["eta"], k["beta_1"], k["beta_2"], k["epsilon"]
    shrink = k.get("lambda_")

    def step(t: int, g: Any, x: Any, m: Any, v: Any, top: Any) -> State:
        m = beta_1 * m + (1 - beta_1) * g
        v = beta_2 * v + (1 - beta_2) * g**2
        top = xp.maximum(top, v) if keep_maximum else v
        move = m / (1 - beta_1**t) / (xp.sqrt(top / (1 - beta_2**t)) + epsilon)
        return x - eta * (move + shrink * x if shrink else move), m, v, top

    return (start, 0 * start, 0 * start, 0 * start), step


def adam(xp: Any, start: Any, **keywords: float) -> Rule:
    return _adam(xp, start, keywords)


def amsgrad(xp: Any, start: Any, **keywords: float) -> Rule:
    return _adam(xp, start, keywords, keep_maximum=True)


adamw = adam


def ew(xp: Any, start: Any, eta: float) -> Rule:
    def step(t: int, loss: Any, w: Any, logs: Any) -> State:
        logs = logs - eta * loss
        return normalised(xp, logs), logs

    return (start, xp.log(start)), step


def eg_pm(xp: Any, start: Any, eta: float, U: float) -> Rule:
    def step(t: int, g: Any, x: Any, L: Any) -> State:
        L = L + g
        z = eta * U * L
        return start - U / xp.cosh(z).sum() * xp.sinh(z), L

    return (start, 0 * start), step


def kt(xp: Any, start: Any, epsilon: float) -> Rule:
    def step(t: int, g: Any, x: Any, S: Any, W: Any) -> State:
        S, W = S - g, W - g @ (x - start)
        return start + W / (t + 1) * S, S, W

    return (start, 0 * start, epsilon), step


def ons(xp: Any, start: Any, eta: float, epsilon: float) -> Rule:
    def step(t: int, g: Any, x: Any, A: Any) -> State:
        A = A + xp.outer(g, g)
        return x - eta * xp.linalg.solve(A, g), A

    return (start, epsilon * xp.eye(len(start))), step


def adagrad_full(xp: Any, start: Any, eta: float, epsilon: float) -> Rule:
    def step(t: int, g: Any, x: Any, C: Any) -> State:
        C = C + xp.outer(g, g)
        values, vectors = xp.linalg.eigh(C)
        return x - eta * (vectors @ (g @ vectors / xp.sqrt(values))), C

    return (start, epsilon * xp.eye(len(start))), step


def specialists(xp: Any, start: Any, eta: float) -> Rule:
    def step(t: int, loss: Any, awake: Any, w: Any) -> State:
        mix = -xp.log((awake * w) @ xp.exp(-eta * loss) / (awake @ w)) / eta
        w = w * xp.exp(-eta * awake * (loss - mix))
        return (w / w.sum(),)

    return (start,), step


def adanormalhedge(xp: Any, start: Any) -> Rule:
    def step(t: int, loss: Any, w: Any, R: Any, C: Any) -> State:
        r = w @ loss - loss
        R, C = R + r, C + xp.abs(r)
        up, down = (xp.exp(xp.maximum(R + s, 0) ** 2 / (3 * (C + 1))) for s in (1, -1))
        w = start * (up - down)
        return w / w.sum(), R, C

    return (start, 0 * start, 0 * start), step


def squint(xp: Any, start: Any) -> Rule:
    def step(t: int, loss: Any, w: Any, R: Any, V: Any) -> State:
        r = w @ loss - loss
        R, V = R + r, V + r**2
        root = xp.sqrt(V)
        a, b = -R / (2 * root), (V - R) / (2 * root)
        w = start * xp.exp(a**2) * (special.erfc(a) - special.erfc(b)) / root
        return w / w.sum(), R, V

    return (start, 0 * start, 0 * start), step


def restarted_gd(xp: Any, start: Any, eta: float, sigma: float) -> Rule:
    def step(t: int, g: Any, x: Any, v: Any, mu: Any) -> State:
        tilted = v * xp.exp(-eta * (mu @ g))
        v = xp.append(v.sum() / tilted.sum() * tilted, 1 / ((t + 1) * (t + 2)))
        mu = xp.vstack([mu - eta * sigma**2 * g, start])
        return v @ mu / v.sum(), v, mu

    return (start, xp.array([0.5]), start[None]), step


def metagrad(xp: Any, start: Any, eta: Any, sigma: float) -> Rule:
    def step(t: int, g: Any, x: Any, v: Any, mu: Any, A: Any) -> State:
        m = eta * ((x - mu) @ g)
        v = v * xp.exp(m - m**2)
        A = A + 2 * eta[:, None, None] ** 2 * xp.outer(g, g)
        mu = mu - (eta * (1 - 2 * m))[:, None] * xp.linalg.solve(A, g)
        return (eta * v) @ mu / (eta @ v), v, mu, A

    count = len(eta)
    matrices = xp.tile(xp.eye(len(start)) / sigma**2, (count, 1, 1))
    return (start, xp.ones(count) / count, xp.tile(start, (count, 1)), matrices), step
