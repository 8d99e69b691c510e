"""The NumPy back end."""

from gdew.numeric.backend import Body
from gdew.numeric.program import Program, shared
from gdew.numeric.source import Names
from gdew.numeric.vectorised import NumpyWriter, may_warn

_QUIET = '@np.errstate(all="ignore")  # A branch that is not taken may be undefined.'


class NumpyBackend:
    runtimes: tuple[str, ...] = ("checks", "arrays")

    def returning(self, name: str, program: Program, names: Names) -> Body:
        guarded = may_warn(program)
        writer = NumpyWriter(names, guarded=guarded)
        *steps, last = shared(program)
        for each in steps:
            writer.assign(each)
        writer.margin = len("return ")
        inputs = {v for each in program for v in each.value.variables} - {e.target for e in program}
        typed = last.value.bound or any(each.shape for each in inputs)
        code = writer.output(last.value, copy=True) if typed else writer.array(last.value)
        return Body([*writer.lines, f"return {code.text}"], [_QUIET] * guarded)
