"""Testing a statement: at sampled points, and by a search for its worst case."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from math import inf
from typing import cast

from gdew.limits import MILLION, Budget, OutOfWork
from gdew.notation.expression import (
    Derivative,
    Expr,
    Optimum,
    Relation,
    Subdifferential,
    Symbol,
    is_region,
)
from gdew.notation.hypotheses import in_words
from gdew.notation.scope import Scope
from gdew.notation.text import to_text
from gdew.notation.traversal import free_symbols, substitute
from gdew.oracle.arrays import NumericValue, mapped
from gdew.oracle.evaluator import Evaluator
from gdew.oracle.failures import BeforeStart, NoValue, Undecided, Undefined
from gdew.oracle.finding import Counterexample, Examination, Outcome
from gdew.oracle.judge import Judge, Truth
from gdew.oracle.methods.features import has_branches, is_piecewise
from gdew.oracle.point import Point
from gdew.oracle.restating import as_equation, as_inequality, with_random_bounds_as_facts
from gdew.oracle.sampling.draws import DrawStyle
from gdew.oracle.sampling.sampler import Sampler
from gdew.oracle.simplifying import Simplifier
from gdew.oracle.witness import Witness

_DRAWS_A_POINT = 4
_ALL_STYLES = 5
_SECOND_SEARCH = 100_000
_FALSE_LEADS = 8
_HOPELESS = 12
"""After this many draws with no value, more are unlikely to have one."""


def examine(
    statement: Relation,
    scope: Scope,
    *,
    given: Iterable[tuple[Expr, Expr]] = (),
    varying: Iterable[Symbol] = (),
    seed: int = 0,
    points: int = 20,
    digits: int = 50,
    work: int = 10 * MILLION,
    search: int | None = None,
    patience: float = inf,
    shrink: bool = True,
    style: DrawStyle | None = None,
    assume_domains: bool = True,
) -> Examination:
    """Test `statement` at `points` points that satisfy `scope`, to `digits` digits.

    An inequality, or an equation with cases, is also searched for its worst case. `search` is the
    part of the budget, `work`, that this takes: unless given, a fifth, at most 2 million, and none
    for under 4 points. It gives up if no point has had a value after `patience` of that work.

    `given` binds unknowns to values, each of which may use the earlier ones. `varying` says
    in which symbols a ∝ is meant. A point at which
    a side has no value counts for nothing. `seed` and the budget settle the finding.
    Without `shrink`, a counterexample stays as it was found. With `style`, all points are of it.
    Without `assume_domains`, what is defined may leave its declared domain, so that can be tested.
    """
    for unknown, value in reversed(tuple(given)):
        statement = cast(Relation, substitute(statement, {unknown: value}))
        scope = scope.with_facts_changed(partial(substitute, values={unknown: value}))
    scope = replace(with_random_bounds_as_facts(scope), asked=(*scope.asked, statement))
    try:
        statement = as_inequality(statement, scope)
        tested, scope = as_equation(statement, scope, tuple(varying))
    except Undecided as error:
        return Examination(outcome="undecided", points=0, digits=0, reason=str(error))
    if search is None:
        search = min(work // 5, 2 * MILLION) if points > 3 else 0

    def examination(scope: Scope) -> _Examination:
        sampler = Sampler([tested], scope, seed=seed, digits=2 * digits + 40)
        if not assume_domains:
            sampler.space.defined = {}
        judge = Judge(tested, Evaluator(scope, digits=digits), costly=sampler.space.is_costly)
        return _Examination(statement, sampler, judge, points, search, patience, style)

    whole = examination(scope)
    # An identity needs no assumptions, and drawing points that meet them is the slow part.
    may_be_identity = tested.sign == "=" and whole.sampler.space.facts
    free = examination(_without_relations(scope)) if may_be_identity else None
    with Budget(work) as budget:
        if free and not any(map(has_branches, free.sampler.space.parts)):
            if (finding := free.run(work // 4, simplify=False)).outcome == "holds":
                return finding
        return whole.run(int(budget.left), simplify=shrink)


def _without_relations(scope: Scope) -> Scope:
    """The scope without the facts that speak of more than sizes."""
    return scope.without_facts(
        [f for f in scope.facts if not scope.sizes.issuperset(free_symbols(f))]
    )


class _Examination:
    def __init__(
        self,
        stated: Relation,
        sampler: Sampler,
        judge: Judge,
        wanted: int,
        effort: int,
        patience: float,
        style: DrawStyle | None,
    ) -> None:
        self.stated, self.sampler, self.judge, self.wanted = stated, sampler, judge, wanted
        self.evaluator, self.patience, self.style = judge.evaluator, patience, style
        self.held: list[Point] = []
        self.ties: list[Counterexample] = []
        self.obstacles: Counter[str] = Counter()
        self.undecided = 0
        self.is_cut_short = False
        self.strays = False
        """Whether it failed where something defined left its domain."""
        self.effort = effort if self._needs_search() else 0
        self.reach = self.unsearched = ""

    def _needs_search(self) -> bool:
        """An analytic identity that holds at random points holds at all."""
        space = self.sampler.space
        if self.judge.statement.sign not in "=≠" or any(map(is_region, space.symbols)):
            return bool(space.symbols)
        if any(isinstance(fact.right, Subdifferential | Optimum) for fact in space.facts):
            return True
        is_plain = not space.solved_axes and not any(isinstance(p, Derivative) for p in space.parts)
        return is_plain and bool(space.symbols) and any(map(is_piecewise, space.parts))

    def run(self, work: int, *, simplify: bool) -> Examination:
        # A search finds simpler counterexamples, and sooner too where points are slow to test.
        is_search_first = simplify or self.sampler.space.has_calls or self.sampler.space.facts
        failure = None
        try:
            if is_search_first:
                failure = self._search() or self._sample_within(work)
            else:
                failure = self._sample_within(work - self.effort)
                failure = failure or (self._search() if self.held else None)
        except OutOfWork:
            self.is_cut_short = True
        if failure and (untested := self.sampler.space.untested):
            words = "".join(w if isinstance(w, str) else to_text(w) for w in in_words(untested[0]))
            reason = f"it fails at {failure.place}, but gdew cannot tell whether {words} there"
            return self._finding("undecided", reason)
        if failure:
            return self._finding("fails", self._shrunk(failure) if simplify else failure)
        if self.strays:
            self._drop_strays()
        if self.ties and not self.held and len(self.ties) >= min(3, self.wanted):
            return self._finding("fails", self.ties[0])
        if self.ties:
            return self._finding("undecided", f"the sides are equal at {self.ties[0].place}")
        if not self._is_enough() and self.is_cut_short:
            return self._finding("undecided", "it takes too long to evaluate")
        if not self._is_enough():
            return self._finding("undecided", self.obstacles.most_common(1)[0][0])
        points = "1 point" if len(self.held) == 1 else f"{len(self.held)} points"
        held = f"it held at {points}, to {self.judge.reached} digits"
        if self.unsearched and self.stated.sign not in "=∝":
            reason = f"{held}, but gdew could not search for its worst case: {self.unsearched}"
            return self._finding("undecided", reason)
        return self._finding("holds", f"{held}, and in {self.reach}" if self.reach else held)

    def _drop_strays(self) -> None:
        """Such points count neither way, or only the lucky ones would be left."""
        held, self.held = self.held, []
        with suppress(NoValue, OutOfWork):
            keeps = self.sampler.facts.keeps_definitions
            self.held = [point for point in held if keeps(point, self.judge.reads(point))]

    def _is_enough(self) -> bool:
        if self.reach and self.stated.sign in "≤≥⪯⪰":
            return bool(self.held)  # The search has seen thousands more.
        # The few points that the methods can decide are often the degenerate ones.
        return len(self.held) >= max(min(self.wanted / 2, 3), self.undecided)

    def _finding(self, outcome: Outcome, reason: str | Counterexample) -> Examination:
        return Examination(
            outcome=outcome,
            points=len(self.held),
            digits=self.judge.reached if self.held else 0,
            reason=str(reason),
            counterexample=None if isinstance(reason, str) else reason,
            is_cut_short=self.is_cut_short,
        )

    def _sample_within(self, work: int) -> Counterexample | None:
        with suppress(OutOfWork), Budget(work) as budget:
            return self._sample(budget)
        self.is_cut_short = True
        return None

    def _sample(self, budget: Budget) -> Counterexample | None:
        # A search makes better use of the work, and more points that are hard to draw add little.
        plenty, least = (
            (self.effort // 8, 0) if self.effort else (budget.allowed / 100, _ALL_STYLES)
        )
        if not self.effort and not self.sampler.space.facts:
            plenty = budget.allowed
        for number in range(max(_DRAWS_A_POINT * self.wanted, _HOPELESS)):
            decided = len(self.held) + len(self.ties)
            is_long = number >= _HOPELESS + self.wanted or (number > 3 and budget.spent > plenty)
            if decided >= self.wanted or (is_long and not decided):
                break
            if budget.spent > plenty and len(self.held) >= least and self._is_enough():
                break
            try:
                with Budget(inf if decided or self.reach else self.patience - budget.spent):
                    point, verdict = self._judged(self.sampler.draw(number, self.style))
                if verdict == "holds":
                    self.held.append(point)
                elif verdict == "tie":
                    self.ties.append(self._example(point))
                else:
                    return self._example(point)
            except NoValue as error:
                if isinstance(error, BeforeStart):
                    self.sampler.start_earlier()
                self.obstacles[str(error)] += 1
                if isinstance(error, Undecided):
                    self.undecided += 1
            if not self.sampler.space.symbols:
                # With nothing to vary, one point is all of them.
                self.wanted = 1
                break
        return None

    def _judged(self, point: Point) -> tuple[Point, Truth]:
        verdict, read = self.judge.verdict(point), list(self.evaluator.runtime.inputs)
        if (
            verdict == "holds"
            or not self.sampler.space.facts
            or self.sampler.facts.admits(point, read)
        ):
            return point, verdict
        point = self.sampler.extended(point, read)
        return point, self.judge.verdict(point)

    def _search(self, *, is_known_false: bool = False) -> Counterexample | None:
        if not self.effort:
            return None
        from gdew.oracle.search import Search

        effort = min(self.effort, _SECOND_SEARCH) if is_known_false else self.effort
        search = Search(self.judge.statement, self.sampler, effort, is_known_false=is_known_false)
        self.unsearched, doubts = "it takes too long to evaluate", []
        for values, read in islice(search.suspects(), _FALSE_LEADS):
            try:
                point = self.sampler.exactly(values, read)
                if self.judge.verdict(point) == "fails":
                    return self._example(point)
            except Undecided as error:
                doubts.append(f"it seems to fail at a point where {error}")
            except NoValue:
                continue
        # A real failure turns up again, and a lone lead is more likely noise.
        self.unsearched = search.obstacle or (doubts[0] if len(doubts) > 1 else "")
        self.reach = "" if self.unsearched else search.reach
        return None

    def _shrunk(self, failure: Counterexample) -> Counterexample:
        with suppress(NoValue, OutOfWork):
            if any(failure.point.values.get((size, ())) != 1 for size in self.sampler.space.axes):
                # Fewer coordinates often need other values, which no shrinking finds.
                failure = self._smaller(failure)
            point = Simplifier(self.sampler, self.judge, failure.point).simplest()
            if self.judge.verdict(point) == "fails":
                return self._example(point)
        return failure

    def _smaller(self, failure: Counterexample) -> Counterexample:
        other = self._search(is_known_false=True) or failure
        return min(failure, other, key=lambda example: example.place.count(","))

    def _example(self, point: Point) -> Counterexample:
        """The point that was just judged, once the facts are seen to cover all that it read."""
        evaluator, statement, space = self.evaluator, self.judge.statement, self.sampler.space
        evaluator.move(point, self.judge.sufficient)
        evaluator.gaps(statement)
        read = list(evaluator.runtime.inputs)
        if not self.sampler.facts.admits(point, read):
            raise Undecided("no point was found that meets the assumptions for every index")
        if not self.sampler.facts.keeps_definitions(point, read):
            self.strays = True
            raise Undefined("no point was found at which all that is defined stays in its domain")
        order = list(space.symbols)
        behind = (
            key for key in point.values if key[0].role in ("function", "region") and not key[1]
        )
        read = [key for key in dict.fromkeys((*read, *behind)) if key[0] in space.symbols]
        read.sort(key=lambda k: (not space.is_count(k[0]), order.index(k[0]), k[1]))

        def side(expr: Expr) -> NumericValue:
            return mapped(float, evaluator(expr))

        ratios = self.stated.sign == "∝" and not self.stated.left.shape
        shown = statement if ratios else self.stated
        left, right = side(shown.left), None if shown.sign in "∈⊆" else side(shown.right)
        witness = Witness(evaluator)
        return Counterexample(
            point=point,
            keys=tuple(read),
            values=tuple(witness.pairs(read)),
            place=witness.place(read, statement),
            left=left,
            right=right,
            ratios=ratios,
        )
