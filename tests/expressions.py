"""Random well-shaped expressions, for property tests.

    @given(expressions(), ...)      any shape;  expressions(SCALAR), expressions(VECTOR), ...
    def test_something(expr): ...   every expression belongs to SCOPE

Every expression has a value at every point of SCOPE, and unless `kinks` is set it is smooth there.
`generate(seed, shape)` gives the same expressions without Hypothesis.
"""

import random
from fractions import Fraction

from hypothesis import strategies as st

from gdew.notation import expression as e
from gdew.notation.build import add, apply, dot, mul, neg, number, sub, transpose
from gdew.notation.names import Name
from gdew.notation.reader import declare

SCOPE = declare(
    [
        r"x, u \in \mathbb{R}^d",
        r"p \in \mathbb{R}_{>0}^d",
        r"y \in \mathbb{R}^n",
        r"g_t \in \mathbb{R}^d",
        r"X \in \mathbb{R}^{n \times d}",
        r"A, C \in \mathbb{R}^{d \times d}",
        r"C \succ 0",
        r"a, b \in \mathbb{R}",
        r"\eta > 0",
        r"T \in \mathbb{N}",
    ]
)
SYMBOLS = {name.identifier: symbol for (name, _), symbol in SCOPE.symbols.items()}
D, N = SYMBOLS["d"], SYMBOLS["n"]
SCALAR, VECTOR, SQUARE = (), (D,), (D, D)
SHAPES = (SCALAR, SCALAR, VECTOR, (N,), SQUARE, (N, D))

_INDICES = tuple(e.Symbol(Name(letter)) for letter in "ijkl")


def expressions(shape=None, *, depth=3, kinks=False):
    """A strategy that shrinks towards shallow expressions."""
    seeds, depths = st.integers(0, 2**32), st.integers(1, depth)
    return st.builds(lambda d, seed: generate(seed, shape, depth=d, kinks=kinks), depths, seeds)


def generate(seed, shape=None, *, depth=3, kinks=False):
    rng = random.Random(seed)
    return _Grower(rng, kinks).of(rng.choice(SHAPES) if shape is None else shape, depth)


class _Grower:
    def __init__(self, rng, kinks):
        self.rng, self.kinks = rng, kinks
        self.bound = {}

    def pick(self, *options):
        return self.rng.choice(options)()

    def of(self, shape, depth):
        if depth <= 0:
            return self.leaf(shape)

        def part(own=shape):
            return self.of(own, depth - self.rng.choice((1, 1, 2)))

        options = [
            lambda: add(part(), part()),
            lambda: sub(part(), part()),
            lambda: mul(part(SCALAR), part()),
            lambda: e.Div(part(), self.positive(SCALAR, depth - 1)),
            lambda: self.total(shape, depth),
        ]
        if len(shape) < 2:
            options += self.coordinatewise(shape, depth, part)
        by_axes = (self.scalars, self.vectors, self.matrices)[len(shape)]
        return self.pick(*options, *by_axes(shape, depth, part))

    def coordinatewise(self, shape, depth, part):
        options = [
            lambda: apply(self.rng.choice(("tanh", "sin", "cos")), part()),
            lambda: apply("exp", neg(self.positive(shape, depth - 1))),
            lambda: apply(self.rng.choice(("log", "sqrt")), self.positive(shape, depth - 1)),
            lambda: e.Power(part(), number(self.rng.choice((2, 2, 3)))),
        ]
        kinked = [lambda: apply("abs", part()), lambda: apply("max", part(), e.ZERO)]
        return options + kinked * self.kinks

    def scalars(self, _, depth, part):
        size = self.rng.choice((D, D, N))
        options = [
            lambda: dot(part((size,)), part((size,))),
            lambda: mul(transpose(part((size,))), part((size, D)), part(VECTOR)),
            lambda: e.Power(e.Norm(part(self.rng.choice(SHAPES[2:]))), e.TWO),
            lambda: e.Norm(self.positive((size,), depth - 1)),
            lambda: e.ArrayFunction("trace", part(SQUARE)),
            lambda: apply("log", e.ArrayFunction("det", self.definite(depth - 1))),
        ]
        return options + [lambda: e.Norm(part((size,)), e.ONE)] * self.kinks

    def vectors(self, shape, depth, part):
        inner = self.rng.choice((D, N))
        options = [
            lambda: mul(part((*shape, inner)), part((inner,))),
            lambda: e.Hadamard((part(), part())),
            lambda: e.Div(part(), self.positive(shape, depth - 1)),
        ]
        return options + [lambda: mul(self.inverse(depth), part())] * (shape == VECTOR)

    def matrices(self, shape, depth, part):
        (rows, columns), inner = shape, self.rng.choice((D, N))
        options = [
            lambda: mul(part((rows, inner)), part((inner, columns))),
            lambda: mul(part((rows,)), transpose(part((columns,)))),
            lambda: transpose(part((columns, rows))),
        ]
        options += [lambda: e.ArrayFunction("diag", part((rows,)))] * (rows == columns)
        return options + [lambda: self.inverse(depth)] * (shape == SQUARE)

    def total(self, shape, depth):
        index, last = _INDICES[len(self.bound) % 4], self.rng.choice((D, N, SYMBOLS["T"]))
        if index in self.bound:
            return self.leaf(shape)
        self.bound[index] = last
        body = mul(self.indexed(index), self.of(shape, depth - 1))
        del self.bound[index]
        return e.Reduce("sum", index, e.Span(e.ONE, last), body)

    def indexed(self, index):
        if self.bound[index] == SYMBOLS["T"]:
            return dot(e.Member(SYMBOLS["g"], (index,)), self.leaf(VECTOR))
        columns = [other for other, last in self.bound.items() if last == D]
        if columns and self.rng.random() < 0.4:
            matrix = SYMBOLS["A" if self.bound[index] == D else "X"]
            return e.Entry(matrix, (index, self.rng.choice(columns)))
        return e.Entry(
            SYMBOLS[self.rng.choice("xxup" if self.bound[index] == D else "y")], (index,)
        )

    def positive(self, shape, depth):
        plain = {SCALAR: "eta", VECTOR: "p"}.get(shape)
        if plain and self.rng.random() < 0.3:
            return SYMBOLS[plain]
        square = e.Power(self.of(shape, depth - 1), e.TWO)
        return add(self.rng.choice((e.ONE, SYMBOLS["eta"])), square)

    def definite(self, depth):
        if self.rng.random() < 0.4:
            return SYMBOLS["C"]
        root = self.of((self.rng.choice((D, N)), D), depth - 1)
        ridge = self.rng.choice((SYMBOLS["C"], mul(SYMBOLS["eta"], e.Identity(D))))
        return add(mul(transpose(root), root), ridge)

    def inverse(self, depth):
        return e.MatrixPower(self.definite(depth - 1), number(-1))

    def leaf(self, shape):
        rng, matrix = self.rng, SYMBOLS["X"]
        rounds = [index for index, last in self.bound.items() if last == SYMBOLS["T"]]
        if shape == SCALAR:
            if self.bound and rng.random() < 0.6:
                return self.indexed(rng.choice(list(self.bound)))
            constant = number(Fraction(rng.choice((2, 3, "1/2"))))
            return rng.choice((SYMBOLS["a"], SYMBOLS["a"], SYMBOLS["b"], SYMBOLS["eta"], constant))
        if shape == VECTOR and rounds and rng.random() < 0.5:
            return e.Member(SYMBOLS["g"], (rng.choice(rounds),))
        leaves = {
            VECTOR: [SYMBOLS[name] for name in "xxup"],
            (N,): [SYMBOLS["y"], mul(matrix, SYMBOLS["x"])],
            SQUARE: [SYMBOLS["A"], SYMBOLS["A"], SYMBOLS["C"]],
            (N, D): [matrix],
            (D, N): [transpose(matrix)],
            (N, N): [mul(matrix, transpose(matrix))],
        }
        return rng.choice(leaves[shape])
