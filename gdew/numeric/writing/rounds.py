"""NumPy code for a loop of rounds: the spellings that start soonest, though others read better."""

from collections.abc import Mapping
from functools import partial
from typing import Self

from gdew.numeric.form.algebra import positive
from gdew.numeric.form.program import Instruction
from gdew.numeric.form.terms import NAN, Term, Variable
from gdew.numeric.lowering.arguments import CallableResult
from gdew.numeric.rewrites.answers import MAKING_ARRAYS
from gdew.numeric.writing.code import Binding, Dtype, Snippet, called, widest
from gdew.numeric.writing.source import Names, as_tuple
from gdew.numeric.writing.vectorised import AxisOrder, NumpyWriter


class RoundWriter(NumpyWriter):
    """It copies what passes to and from a callable itself, and only where that could matter."""

    def __init__(
        self,
        names: Names,
        depth: int,
        answers: Mapping[Variable, CallableResult],
        *,
        is_flagged: bool = False,
    ) -> None:
        """If `is_flagged`, the processor's flags must show each overflow, which `dot` may not."""
        super().__init__(names, depth)
        self.answers, self.is_flagged = answers, is_flagged
        self.fleeting: set[Term] = set()
        """The calls whose answers need no copy."""

    def nested(self, names: Names) -> Self:
        return type(self)(names, self.depth + 1, self.answers, is_flagged=self.is_flagged)

    def hold(self, constant: Instruction) -> None:
        """Assign a scalar as an array with no axes."""
        name = self.names[constant.target]
        self.margin = len(f"{name} = np.array(, dtype)")
        code = self.array(constant.value)
        self.lines.append(f"{name} = np.array({code.text}, dtype)")

    def _pointwise(self, term: Term, axes: AxisOrder) -> Snippet:
        if term.op == "where" and term.args[2] is NAN and term.body.op == ">" and len(axes) == 1:
            tested, floor = term.body.args
            if tested is term.args[1] and not floor.free and positive(axes[0].size):
                parts = [self.exact(tested, axes), self.exact(floor, ())]
                return self.fitted(lambda p: called("_above", *p, kind=p[0].kind), parts, term)
        return super()._pointwise(term, axes)

    def _applied(self, term: Term, parts: list[Snippet]) -> Snippet:
        if term.op == "hypot" and not term.free and not self.is_flagged:
            return called("math.hypot", *parts, kind=Dtype.PYTHON)
        return super()._applied(term, parts)

    def _fold(self, term: Term, axes: AxisOrder) -> Snippet:
        index = term.bound[0]
        if term.op != "largest" or term.body.free != (index,) or not positive(index.size):
            return super()._fold(term, axes)
        entries = self.exact(term.body, [index])
        return self.fitted(lambda parts: called("_peak", *parts), [entries], term)

    def _product(self, parts: list[Snippet]) -> Snippet:
        if self.is_flagged:
            return super()._product(parts)
        return Snippet(f"{parts[0].within(Binding.ATOM)}.dot({parts[1].text})", kind=widest(parts))

    def _template(self, function: str, batch: AxisOrder) -> str | None:
        if function == "solve" and not batch:
            return "_small_solve({})"
        return super()._template(function, batch)

    def _is_new(self, term: Term) -> bool:
        """Whether nothing else holds the array of `term`."""
        return term.op in MAKING_ARRAYS or (
            term.is_entry("given") and term.body not in self.fleeting
        )

    def _call(self, result: Term, batch: AxisOrder) -> Snippet:
        function, shape = result.data
        if function != "given":
            return super()._call(result, batch)
        name, arguments = self.names[result.body.data], result.args[1:]
        # An equation's function has the callable as a parameter of the same name.
        indices = next(a.indices for each, a in self.answers.items() if self.names[each] == name)
        parts = [self.array(argument, batch) for argument in arguments]
        if batch:
            ranks = as_tuple([str(len(argument.bound)) for argument in arguments])
            stacked = partial(called, "_each_answer", name, ranks, str(indices))
            return self.fitted(lambda p: stacked(*p, kind=Dtype.DATA), parts, result)
        for place, (argument, code) in enumerate(zip(arguments, parts, strict=True)):
            if place < indices:
                parts[place] = called("int", code)
            elif argument.bound and not self._is_new(argument.body):
                parts[place] = self._suffixed(code, ".copy()", argument)
        answer = self.fitted(lambda p: called(name, *p, kind=Dtype.DATA), parts, result)
        is_safe = not shape or result in self.fleeting
        return answer if is_safe else self._suffixed(answer, ".copy()", result)
