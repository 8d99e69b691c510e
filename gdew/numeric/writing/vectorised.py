"""The last step of the NumPy back end: a term as whole-array operations."""

from collections.abc import Sequence
from functools import partial
from string import ascii_lowercase
from typing import Self

from gdew.numeric.form.algebra import (
    enclosure,
    factors,
    is_integer,
    nonnegative,
    offset_from,
    positive,
    simplified,
)
from gdew.numeric.form.equations import Equation
from gdew.numeric.form.program import Instruction
from gdew.numeric.form.terms import FOLDS, TWO, ZERO, Term, Variable, array
from gdew.numeric.rewrites.branches import is_costly_choice
from gdew.numeric.rewrites.nans import printable
from gdew.numeric.writing.code import (
    ARITHMETIC,
    LIBRARY,
    Binding,
    Dtype,
    LineWriter,
    Snippet,
    as_float,
    called,
    choice,
    listed,
    literal,
    operation,
    slice_text,
    widest,
)
from gdew.numeric.writing.source import Names, as_tuple, bracketed, indented

AxisOrder = Sequence[Term]

_CALLS = {
    **{name: call for name, call in LIBRARY.items() if name != "binomial"},
    **{name: f"special.{name}({{}})" for name in ("expit", "gammaln", "gammasgn", "erfc", "erfcx")},
    **{name: f"special.{name}({{}})" for name in ("xlogy", "xlog1py", "rel_entr")},
    **{name: f"np.{name}({{}})" for name in ("hypot", "where")},
    "clip": "np.clip({})",
    "step": "np.heaviside({}, 0)",
    "log_weight": "_log({})",
    "pow": "_power({})",
    "div": "_divide({})",
    "det_sign": "np.linalg.slogdet({}).sign",
    "eigmax": "np.linalg.eigvalsh({})[..., -1]",
    "eigmin": "np.linalg.eigvalsh({})[..., 0]",
    "spectral": "np.linalg.matrix_norm({}, ord=2)",
    "some": "np.any({})",
    "cumsum": "np.cumsum({}, axis=-1)",
}
_BATCHED = (
    *(*_CALLS, "solve", "log_det", "absorb", "back_substitute", "root_power"),
    *("forward_substitute", "on_simplex", "among", "symmetric", "definite", "semidefinite"),
)
"""The calls that take stacks of arguments."""
_NEEDING_FINITE = (
    *("inverse", "solve", "solve_columns", "det", "log_det", "log_abs_det"),
    *(
        "matrix_power",
        "eigmax",
        "eigmin",
        "expm",
        "expm_shift",
        "shifted_expm",
        "logm",
        "psd",
        "polar",
        "nuclear",
        "adj",
        "eigproj",
    ),
)
"""LAPACK can lose a NaN in these. Numba refuses one by itself."""
_ALWAYS_WIDE = ("binomial", "log_binomial", "log_gamma_ratio")
_RESULT_KINDS = {
    "level": Dtype.PYTHON,
    "ridge_for_length": Dtype.PYTHON,
    "given": Dtype.DATA,
    "subsets": Dtype.WIDE,
    "rank": Dtype.WIDE,
}
_KEEPING_FLOATS = ("one_minus_power", "pow", "div")
_METHODS = {"sum": "sum", "prod": "prod", "largest": "max", "smallest": "min"}


class NumpyWriter(LineWriter):
    def __init__(self, names: Names, depth: int = 1) -> None:
        super().__init__(names, depth)
        self.kinds: dict[Variable, Dtype] = {}
        self.round: Term | None = None
        """In a block of rounds, the size of the axis that they run along."""
        self._integers = False

    def nested(self, names: Names) -> Self:
        """A writer for a block inside these lines."""
        return type(self)(names, self.depth + 1)

    def assign(
        self, assignment: Instruction, *, into: str = "", leaves: bool = False, copy: bool = False
    ) -> None:
        """A value that `leaves` the function is written as `output`. A call can write `into`."""
        target, value, extra = assignment
        head = ", ".join(self.names[each] for each in (target, extra) if each)
        out = f", out={into}" if into else ""
        self.margin = len(head + out) + 3
        code = self.output(value, copy=copy) if leaves else self.array(value)
        self.kinds[target] = code.kind
        if code.text != head:
            self.lines.append(f"{head} = {code.text[:-1]}{out}{code.text[-1]}")

    def output(self, value: Term, *, copy: bool = False) -> Snippet:
        """An array that leaves the function, and so has the dtype of the data."""
        code = self.array(value)
        if copy and value.body.op == "read" and value.bound and code.level == Binding.ATOM:
            code = code._replace(text=f"{code.text}.copy()")
        if code.level == Binding.CHOICE:
            sources = value.body.args[1:]
        else:
            sources = () if value.bound else (value.body,)
        is_alias = any(source.op in ("read", "where") for source in sources)
        if code.kind == Dtype.DATA and not (copy and is_alias):
            return code

        def cast(parts: list[Snippet]) -> Snippet:
            if value.bound:
                return called("np.array", *parts, "dtype", kind=Dtype.DATA)
            return called("dtype.type", *parts, kind=Dtype.DATA)

        return self.fitted(cast, [code], value.body)

    def array(self, value: Term, batch: AxisOrder = ()) -> Snippet:
        """The code for a whole array, with those of the `batch` axes in front that it needs."""
        own = [index for index in batch if index in value.free]
        front = batch[batch.index(own[0]) :] if own else ()
        code = self.spread(value.body, [*front, *value.bound])
        if all(index in value.body.free for index in value.bound):
            return code
        sizes = [
            self.integer(i.size).text if i in (*own, *value.bound) else "1"
            for i in (*front, *value.bound)
        ]
        shape = sizes[0] if len(sizes) == 1 else as_tuple(sizes)
        if value.body.value in (0, 1):
            return called(
                "np.ones" if value.body.data else "np.zeros", shape, "dtype", kind=Dtype.DATA
            )
        return self.fitted(
            lambda parts: called("np.full", shape, *parts, "dtype", kind=Dtype.DATA), [code], value
        )

    def integer(self, term: Term, axes: AxisOrder = ()) -> Snippet:
        outer, self._integers = self._integers, True
        code = self.spread(term, axes)
        self._integers = outer
        return code

    def spread(self, term: Term, axes: AxisOrder) -> Snippet:
        """The code for `term`, shaped to broadcast along `axes`."""
        if term.op == "neg" and term.free:
            return operation("neg", [self.spread(term.body, axes)])
        own = [index for index in axes if index in term.free]
        code = self.exact(term, own)
        wanted = axes[axes.index(own[0]) :] if own else ()
        if len(wanted) == len(own):
            return code
        keys = [":" if index in own else "None" for index in wanted]
        while keys[-1] == ":":
            keys.pop()
        return self._suffixed(code, f"[{', '.join(keys)}]", term)

    def _suffixed(self, code: Snippet, suffix: str, term: Term) -> Snippet:
        def build(parts: list[Snippet]) -> Snippet:
            return Snippet(parts[0].within(Binding.ATOM) + suffix, Binding.ATOM, code.kind)

        return self.fitted(build, [code], term)

    def exact(self, term: Term, axes: AxisOrder) -> Snippet:
        """The code for `term`, whose indices are `axes` in that order."""
        if axes and is_integer(term) and (run := offset_from(term)) and term.op != "read":
            return self._arange(*run)
        if term.op == "number":
            return literal(term.data)
        if term.op == "constant":
            return Snippet(f"np.{term.data}")
        if term.op == "read":
            variable = term.data
            kind = {"data": Dtype.DATA, "integer": Dtype.WIDE if variable.shape else Dtype.PYTHON}
            code = Snippet(self.names[variable], kind=kind.get(variable.kind, Dtype.PYTHON))
            code = code._replace(kind=self.kinds.get(variable, code.kind))
            return self._subscripted(code, term.args, variable.shape, axes, term)
        if term.op == "entry":
            result, batch = term.body, [index for index in axes if index in term.body.free]
            shape = (*(index.size for index in batch), *result.data[1])
            code = self._call(result, batch)._replace(role="z")
            return self._subscripted(code, (*batch, *term.args[1:]), shape, axes, term)
        if term.op in FOLDS:
            return self._fold(term, axes)
        return self._diagonal(term, axes) or self._pointwise(term, axes)

    def _arange(self, index: Term, offset: Term) -> Snippet:
        first, last = self.integer(offset), self.integer(simplified(offset, index.size))
        if self._integers:
            return called(
                "np.arange", *([last] if offset is ZERO else [first, last]), kind=Dtype.WIDE
            )
        return called("np.arange", as_float(first), last, kind=Dtype.WIDE)

    def _diagonal(self, term: Term, axes: AxisOrder) -> Snippet | None:
        """I, or a product with it that is diag(v)."""
        product = factors(term)
        delta = next((factor for factor in product.above if factor.op == "delta"), None)
        if not delta or len(axes) != 2 or set(delta.args) != set(axes):
            return None
        if term is delta:
            sizes = dict.fromkeys(self.integer(index.size).text for index in axes)
            return called("np.eye", *sizes, "dtype=dtype", kind=Dtype.DATA)
        rest = product.without(delta)
        if len(rest.free) != 1 or axes[0].size is not axes[1].size:
            return None
        return self.fitted(lambda p: called("np.diag", *p), [self.exact(rest, rest.free)], term)

    def _pointwise(self, term: Term, axes: AxisOrder) -> Snippet:
        op = term.op
        if op == "int":
            outer, self._integers = self._integers, False
            inner = self.exact(term.body, axes)
            self._integers = outer
            whole = self._suffixed(inner, ".astype(int)", term)._replace(kind=Dtype.WIDE)
            return whole if axes else called("int", inner, kind=Dtype.PYTHON)
        if is_costly_choice(term):
            return self._branched(term, axes)
        parts = [self.spread(part, axes) for part in term.args]
        if any(code.kind == Dtype.DATA for code in parts):
            first = 1 if op == "where" else 0
            parts[first:] = map(self._weakened, parts[first:], term.args[first:])
        if op in ("add", "mul"):
            return self.chained(parts, op, term)
        return self.fitted(partial(self._applied, term), parts, term)

    def _branched(self, term: Term, axes: AxisOrder) -> Snippet:
        """A choice as a statement, so that the branch that is not taken calls nothing."""
        test, name, codes = self.exact(term.body, ()), self.names.claim("chosen"), []
        for head, branch in zip((f"if {test.text}:", "else:"), term.args[1:], strict=True):
            outer, self.lines, self.depth = self.lines, [], self.depth + 1
            codes.append(code := self.array(array(axes, branch)))
            self.lines = [*outer, head, *indented([*self.lines, f"{name} = {code.text}"])]
            self.depth -= 1
        return Snippet(name, Binding.ATOM, widest(codes))

    def _weakened(self, code: Snippet, term: Term) -> Snippet:
        """A scalar as a Python float, which leaves the dtype of an array as it is."""
        if (
            code.kind != Dtype.WIDE
            or term.free
            or code.level in (Binding.COMPARISON, Binding.LOGIC)
        ):
            return code
        return self.fitted(lambda parts: called("float", *parts, kind=Dtype.PYTHON), [code], term)

    def _applied(self, term: Term, parts: list[Snippet]) -> Snippet:
        op, python = term.op, all(code.kind == Dtype.PYTHON for code in parts)
        if op == "delta":
            test = operation("==", parts)
            if not term.free:
                return called("float", test, kind=Dtype.PYTHON)
            return Snippet(f"({test.text}).astype(dtype)", Binding.ATOM, Dtype.DATA)
        if op == "where" and not term.body.free and all(p.free == term.free for p in term.args[1:]):
            return choice(parts)
        if op == "where" and [i.size for i in term.body.free] == [self.round] and term.free[1:]:
            return called("_by_rounds", *parts, kind=widest(parts[1:]))
        if op == "pow" and python and all(map(is_integer, term.args)) and term.args[1] is not TWO:
            parts = [as_float(parts[0]), parts[1]]
        if op in ARITHMETIC and not (python and _may_raise(term)):
            return operation(op, parts)
        # Python's own max and min drop a NaN.
        if python and (op == "abs" or (op in ("max", "min") and is_integer(term))):
            return called(op, *parts)
        if python and op == "sqrt" and nonnegative(term.body):
            return called("math.sqrt", *parts)
        op = "log" if op == "log_weight" and positive(term.body) else op
        kind = widest(parts[1:] if op == "where" else parts)
        if op in _ALWAYS_WIDE or (kind == Dtype.PYTHON and op not in _KEEPING_FLOATS):
            kind = Dtype.WIDE
        return Snippet(_CALLS.get(op, f"_{op}({{}})").format(listed(parts)), kind=kind)

    def _subscripted(
        self, code: Snippet, positions: AxisOrder, shape: AxisOrder, axes: AxisOrder, term: Term
    ) -> Snippet:
        runs = [offset_from(position) for position in positions]
        varying = [index for position in positions for index in position.free]
        gathered = [p for p, run in zip(positions, runs, strict=True) if p.free and not run]
        if len(axes) == 1 and [*positions, *shape] == [*axes, *axes, axes[0].size, axes[0].size]:
            return called("np.diagonal", code)
        simple = len(gathered) == 1 and all(len(position.free) == 1 for position in positions)
        if len(set(varying)) < len(varying) or (gathered and not simple):
            keys = [self.integer(position, axes) for position in positions]
            return self.fitted(partial(_indexed, code), keys, term)
        texts = [
            self._slice(*run, size) if run else self.integer(position, position.free).text
            for position, run, size in zip(positions, runs, shape, strict=True)
        ]
        while texts and texts[-1] == ":":
            texts.pop()
        if texts:
            code = self._suffixed(code, f"[{', '.join(texts)}]", term)
        order = [varying.index(index) for index in axes]
        if order == sorted(order):
            return code
        transposed = f".transpose({', '.join(map(str, order))})"
        return self._suffixed(code, ".T" if len(order) == 2 else transposed, term)

    def _slice(self, index: Term, offset: Term, size: Term) -> str:
        stop = simplified(offset, index.size)
        ends = ((offset, ZERO), (stop, size))
        return slice_text(*("" if end is edge else self.integer(end).text for end, edge in ends))

    def _call(self, result: Term, batch: AxisOrder) -> Snippet:
        function, shape = result.data
        if isinstance(function, Equation):
            return self._search(function, result, batch)
        if function == "table":
            sizes = [size.data for size in shape]
            parts = [self.spread(part.body, batch) for part in result.args]
            table = partial(called, "_table", as_tuple([str(size) for size in sizes]))
            return self.fitted(lambda p: table(*p, kind=Dtype.WIDE), parts, result)
        if function == "given":
            name, arguments = self.names[result.body.data], result.args[1:]
        else:
            name, arguments = f"_{function}", result.args
        template = self._template(function, batch) or f"{name}({{}})"
        if batch and function not in _BATCHED:
            template = f'np.vectorize({name}, signature="{_signature(arguments, shape)}")({{}})'

        def build(parts: list[Snippet]) -> Snippet:
            if function in _NEEDING_FINITE:
                parts = [called("np.asarray_chkfinite", parts[0]), *parts[1:]]
            kind = parts[0].kind if function in ("append", "replaced") else widest(parts)
            kind = _RESULT_KINDS.get(function, kind)
            return Snippet(template.format(listed(parts)), kind=kind)

        return self.fitted(build, [self.array(argument, batch) for argument in arguments], result)

    def _template(self, function: str, batch: AxisOrder) -> str | None:
        return _CALLS.get("solve_columns" if function == "solve" and not batch else function)

    def _search(self, equation: Equation, result: Term, batch: AxisOrder) -> Snippet:
        """Define the equation's function, and give the call that finds its root."""
        codes = [self.array(argument, batch) for argument in result.args]
        inner = self.nested(self.names.copy())
        values = codes[len(codes) - len(equation.parameters) :]
        for parameter, code in zip(equation.parameters, values, strict=True):
            inner.kinds[parameter] = code.kind
            if code.text.isidentifier():
                inner.names.given[parameter] = code.text
        name = self.names.claim("excess")
        inner.names.taken.add(name)
        taken = [inner.names[each] for each in (equation.unknown, *equation.parameters)]
        *steps, last = printable(equation.program)
        for each in steps:
            inner.assign(each)
        inner.margin = len("return ")
        value = inner.array(last.value)
        head = bracketed(
            f"def {name}(", [f"{each}: Any" for each in taken], ") -> Any:", self.depth
        )
        self.lines += ["", *head, *indented([*inner.lines, f"return {value.text}"]), ""]
        search = "_root_of_pieces" if equation.is_piecewise_linear else "_root"
        if batch:
            signature = _signature([array([], ZERO), *result.args], ())
            search = f'np.vectorize({search}, signature="{signature}")'
        kind = Dtype.WIDE if batch else Dtype.PYTHON
        return self.fitted(lambda parts: called(search, name, *parts, kind=kind), codes, result)

    def _fold(self, term: Term, axes: AxisOrder) -> Snippet:
        index, body = term.bound[0], term.body
        if term.op == "sum" and body.op == "mul" and all(index in p.free for p in body.args):
            return self._contraction(term, axes)
        if term.op == body.op == "norm" and not axes and body.body.op != "norm":
            code = self.exact(body.body, [index, *body.bound])
            flat = self._suffixed(code, ".ravel()", term)
            return self.fitted(lambda parts: called("_norm", *parts), [flat], term)
        order = [each for each in body.free if each is not index]
        place = body.free.index(index)
        if order != list(axes) or term.op == "norm":
            order, place = list(axes), len(axes)
        code = self.exact(body, [*order[:place], index, *order[place:]])
        if term.op == "norm":
            return self.fitted(lambda parts: called("_norm", *parts), [code], term)
        options = [f"axis={place}"] if axes else []
        if term.op == "largest" and not positive(index.size):
            options.append("initial=-np.inf")
        return self._suffixed(code, f".{_METHODS[term.op]}({', '.join(options)})", term)

    def _contraction(self, term: Term, axes: AxisOrder) -> Snippet:
        index, parts = term.bound[0], list(term.body.args)
        rests = [[i for i in axes if i in part.free] for part in parts]
        if len(parts) == 2 and rests[0] == rests[1] != []:
            codes = [self.exact(part, [*axes, index]) for part in parts]
            return self.fitted(lambda pair: called("np.vecdot", *pair), codes, term)
        if len(parts) == 2 and sum(map(len, rests)) == len(axes) and max(map(len, rests)) < 2:
            swap = rests[0] != list(axes[:1]) if len(axes) == 2 else self._reads_better(term)
            left, right = parts[::-1] if swap else parts
            rows, columns = rests[::-1] if swap else rests
            codes = [self.exact(left, [*rows, index]), self.exact(right, [index, *columns])]
            return self.fitted(self._product, codes, term)
        letters = dict(zip([*axes, index], ascii_lowercase[8:], strict=False))
        inputs = ",".join("".join(letters[i] for i in part.free) for part in parts)
        recipe = f'"{inputs}->{"".join(letters[i] for i in axes)}"'
        codes = [self.exact(part, part.free) for part in parts]
        return self.fitted(lambda each: called("np.einsum", recipe, *each), codes, term)

    def _product(self, parts: list[Snippet]) -> Snippet:
        return operation("matmul", parts)

    def _reads_better(self, term: Term) -> bool:
        """Whether to swap a product of a matrix and a vector, so that no transpose is needed."""
        left, right = term.body.args
        index = term.bound[0]
        if len(right.free) == 2:
            return right.free[1] is index
        return len(left.free) == 2 and left.free[0] is index and left.op != "read"


def _may_raise(term: Term) -> bool:
    """Whether Python's own operator could raise or give a complex number, unlike NumPy's."""
    if term.op == "div":
        return not positive(term.args[1])
    if term.op != "pow" or (is_integer(term.body) and term.args[1] is TWO):
        return False
    return enclosure(term).upper.value > 1


def _indexed(code: Snippet, keys: list[Snippet]) -> Snippet:
    text = f"{code.within(Binding.ATOM)}[{listed(keys)}]"
    return Snippet(text, Binding.ATOM, code.kind)


def _signature(arguments: Sequence[Term], shape: Sequence[Term]) -> str:
    """The core axes of a call, as np.vectorize wants them: (a,b),(c)->(y)."""
    letters = iter(ascii_lowercase)
    taken = (",".join(next(letters) for _ in argument.bound) for argument in arguments)
    return f"({'),('.join(taken)})->({','.join('yz'[: len(shape)])})"
