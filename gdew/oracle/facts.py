"""Making a point satisfy the facts: by construction where there is one, and by trial otherwise."""

import random
from collections.abc import Iterator
from fractions import Fraction
from itertools import product

from gdew.notation.build import constant_value, number, split_offset
from gdew.notation.expression import (
    ArrayFunction,
    Entry,
    Expr,
    Identity,
    Member,
    Mul,
    Relation,
    Symbol,
    Transpose,
)
from gdew.notation.scope import substitute_indices
from gdew.notation.text import to_text
from gdew.notation.traversal import free_symbols, unnamed
from gdew.oracle import linear
from gdew.oracle.arrays import Value, Vector, flat, largest, mapped, shaped, sizes_of
from gdew.oracle.draws import Draws, Style, conformed, exact, rounded
from gdew.oracle.evaluator import Evaluator
from gdew.oracle.failures import BeforeStart, NoValue, OutOfRange, Undecided, Undefined
from gdew.oracle.features import index_expressions
from gdew.oracle.point import Key, Point
from gdew.oracle.relations import oriented
from gdew.oracle.space import Space

_PASSES = 6
_MOVES = 40
_NEWTON_STEPS = 40
_MAX_INSTANCES = 2000


class Facts:
    """The facts of a space, tested and solved to the digits of `evaluator`."""

    def __init__(self, space: Space, evaluator: Evaluator) -> None:
        self.space, self.evaluator = space, evaluator
        self.digits = evaluator.arithmetic.digits
        self._quantified = {oriented(fact): space.quantified(fact) for fact in space.facts}
        self._instances: dict[tuple[Relation, tuple[int, ...]], Relation] = {}
        offsets = (split_offset(index) for part in space.parts for index in index_expressions(part))
        self._first = min([1, *(0 for rest, by in offsets if by < 0 or constant_value(rest) == by)])

    def instances(self, point: Point, read: tuple[int, ...] = ()) -> Iterator[Relation]:
        """Each fact, for every index up to the point's counts and those that were `read`."""
        for fact, indices in self._quantified.items():
            if not indices:
                yield fact
                continue
            counts = [int(point[s, ()]) for s in self.space.symbols if self.space.is_count(s)]
            span = range(min([self._first, *read]), max([2, *counts, *read]) + 2)
            if len(span) ** len(indices) > _MAX_INSTANCES:
                raise Undecided(f"{to_text(fact)} has too many cases to satisfy")
            for values in product(span, repeat=len(indices)):
                if (fact, values) not in self._instances:
                    chosen = dict(zip(indices, map(number, values), strict=True))
                    self._instances[fact, values] = substitute_indices(fact, chosen)  # type: ignore[assignment, arg-type]
                yield self._instances[fact, values]

    def meets(self, point: Point, relation: Relation) -> bool:
        evaluator = self.evaluator
        if evaluator.machine.point is not point:
            evaluator.move(point)
        try:
            gaps = evaluator.gaps(relation)
        except (OutOfRange, BeforeStart):
            return relation not in self._quantified
        except Undefined:
            return False
        tolerance = evaluator.arithmetic.context.mpf(10) ** (5 - evaluator.digits_reached)
        floor = tolerance if point.digits else 0
        return all(g.is_met(tolerance) or (g.need == "zero" and abs(g.value) < floor) for g in gaps)

    def in_domains(self, point: Point, keys: list[Key]) -> bool:
        return all(self.meets(point, r) for key in keys for r in self.space.declarations(key))

    def settle(self, point: Point, rng: random.Random, style: Style) -> Point:
        """A point like this one at which every fact holds."""
        original = point
        for _ in range(_PASSES):
            before = point
            for relation in list(self.instances(point)):
                if not self.meets(point, relation):
                    point, broken = self._repaired(point, relation, rng, style), relation
            if point is before:
                if point is original or self.in_domains(point, list(point.values)):
                    return point
                break
        raise Undefined(f"no point was found with {to_text(broken)}")

    def _reads(self, point: Point, relation: Relation) -> list[Key]:
        """The values that a relation reads and that can be changed alone."""
        self.evaluator.move(point)
        self.meets(point, relation)
        keys = [key for key in self.evaluator.machine.inputs if key[0] not in self.space.axes]
        return [key for key in keys if key[0] in free_symbols(relation)] or keys

    def _repaired(
        self, point: Point, relation: Relation, rng: random.Random, style: Style
    ) -> Point:
        for changes in self._proposals(point, relation, rng, style):
            trial = point.changed(changes)
            if relation.sign == "=" and _is_inexact(changes):
                trial.digits = self.digits
            if self.meets(trial, relation) and self.in_domains(trial, list(changes)):
                return trial
        if relation.sign == "=":
            return self._solved(point)
        raise Undefined(f"no point was found with {to_text(relation)}")

    def _proposals(
        self, point: Point, relation: Relation, rng: random.Random, style: Style
    ) -> Iterator[dict[Key, Value]]:
        keys, space = self._reads(point, relation), self.space
        if relation.sign == "=":
            yield from self._constructed(point, relation, Draws(rng, style))
        # A member that only this instance reads comes first, so that the others stay as they are.
        local = [key for key in keys if key[1]] or keys
        for attempt in range(_MOVES * bool(keys)):
            if attempt == 0 if relation.sign == "=" else attempt % 8 == rng.randrange(2):
                yield from self._isolated(point, relation, rng)
            key = rng.choice(local if attempt < _MOVES // 2 else keys)
            domain = space.domain(key[0])
            if attempt % 3 == 2 or key[0].role != "value" or domain.integer or domain.values:
                yield {key: space.draw(point, key[0], rng, style)}
            elif relation.sign != "=":
                factor = rng.choice((-1, 1, 1)) * Fraction(2) ** rng.randint(
                    -1 - attempt // 3, attempt // 3
                )
                yield {key: conformed(domain, mapped(lambda x: x * factor, point[key]))}  # noqa: B023
            elif attempt > 4:
                return

    def _key(self, point: Point, expr: Expr) -> Key | None:
        """The input that `expr` is, if it is one."""
        if isinstance(expr, Member) and self.space.scope.is_given(expr):
            return expr.family, tuple(int(self.space.value(point, i)) for i in expr.indices)
        return (expr, ()) if isinstance(expr, Symbol) and expr not in self.space.axes else None

    def _constructed(
        self, point: Point, relation: Relation, draws: Draws
    ) -> Iterator[dict[Key, Value]]:
        left, right = unnamed(relation.left), unnamed(relation.right)
        for side, other in ((left, right), (right, left)):
            match side:
                case ArrayFunction("rank", matrix) if key := self._key(point, matrix):
                    rows, columns = self.space.sizes(point, matrix)
                    rank = int(self.space.value(point, other))
                    if rank > min(rows, columns):
                        raise Undefined(f"no point was found with {to_text(relation)}")
                    yield {key: draws.of_rank(rows, columns, rank)}
                case Mul((Transpose(matrix), same)) | Mul((same, Transpose(matrix))):
                    key = self._key(point, matrix)
                    if key and same == matrix and isinstance(other, Identity):
                        sizes = self.space.sizes(point, matrix)
                        if self.space.value(point, other.size) > min(sizes) or len(sizes) < 2:
                            raise Undefined(f"no point was found with {to_text(relation)}")
                        yield {key: draws.orthonormal(*sizes)}

    def _isolated(
        self, point: Point, relation: Relation, rng: random.Random
    ) -> Iterator[dict[Key, Value]]:
        """Give a side that is a lone symbol, or one entry, the value that the other asks for."""
        sides = ((relation.left, relation.right, 1), (relation.right, relation.left, -1))
        for side, other, direction in sides if relation.sign in "=≥>" else ():
            array = side.array if isinstance(side, Entry) and not side.shape else side
            if (key := self._key(point, array)) is None or side.shape != other.shape:
                continue
            try:
                self.evaluator.move(point)
                value = mapped(lambda x: exact(x, self.digits), self.evaluator(other))
            except NoValue:
                continue
            if relation.sign != "=":
                slack = direction * Fraction(rng.choice((1, 1, 10, 50)), 50)
                value = mapped(lambda x: rounded(x + slack * (abs(x) or 1), 3), value)  # noqa: B023
            if isinstance(side, Entry):
                entries, sizes = list(flat(point[key])), sizes_of(point[key])
                *row, column = (int(self.space.value(point, i)) - 1 for i in side.indices)
                entries[sum(row) * sizes[-1] + column] = value
                value = shaped(entries, sizes)
            yield {key: value}

    def _solved(self, point: Point) -> Point:
        """Newton's method on all the equations at once, moving as few numbers as it can."""
        space, arithmetic = self.space, self.evaluator.arithmetic
        equations = [
            r for r in self.instances(point) if r.sign == "=" and self._residual(point, [r])
        ]
        keys = list(dict.fromkeys(key for r in equations for key in self._reads(point, r)))
        domains = {key: space.domain(key[0]) for key in keys if key[0].role == "value"}
        keys = [key for key, domain in domains.items() if not (domain.integer or domain.values)]
        shaping = (key for key in keys if domains[key].simplex or domains[key].symmetric)
        equations += [r for key in shaping for r in space.declarations(key) if r.sign in "=∈"]
        failure = Undefined(f"no point was found with {to_text(equations[0])}" if equations else "")

        def at(entries: Vector) -> Point:
            rest = iter(entries)
            values = {key: mapped(lambda _: next(rest), point[key]) for key in keys}
            return point.changed(values)

        entries = [arithmetic.number(x) for key in keys for x in flat(point[key])]
        width, tolerance = (
            arithmetic.context.mpf(10) ** -n for n in (self.digits // 2, self.digits)
        )
        residual = self._residual(point, equations)
        for _ in range(_NEWTON_STEPS * (0 < len(entries) <= 100 and bool(residual))):
            if largest(residual) <= tolerance:
                solved = at([exact(x, self.digits) for x in entries])
                solved.digits = self.digits if _is_inexact(solved.values) else point.digits
                return solved
            nudged = ([*entries[:i], x + width, *entries[i + 1 :]] for i, x in enumerate(entries))
            columns = [self._residual(at(each), equations) for each in nudged]
            if not all(columns):
                break
            rows = [[*((c[k] - r) / width for c in columns), r] for k, r in enumerate(residual)]
            with arithmetic.tolerating(width * 10**10):
                rows, pivots, _ = linear.eliminate(arithmetic, rows, len(entries))
            step = {j: rows[i][-1] for i, j in pivots}
            for halvings in range(12):
                moved = [x - step.get(j, 0) / 2**halvings for j, x in enumerate(entries)]
                smaller = self._residual(at(moved), equations)
                if smaller and arithmetic.dot(smaller, smaller) < arithmetic.dot(
                    residual, residual
                ):
                    entries, residual = moved, smaller
                    break
            else:
                break
        raise failure

    def _residual(self, point: Point, equations: list[Relation]) -> Vector:
        """The equations' gaps; none if one has no value."""
        self.evaluator.move(point)
        try:
            return [g.value for r in equations for g in self.evaluator.gaps(r) if g.need == "zero"]
        except Undefined:
            return []


def _is_inexact(values: dict[Key, Value]) -> bool:
    numbers = (x for value in values.values() for x in flat(value) if isinstance(x, Fraction))
    return any(x.denominator > 10**24 for x in numbers)
