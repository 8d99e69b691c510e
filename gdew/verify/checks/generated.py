"""Checking the module that gdew generates, by the same criterion as anyone's code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from types import ModuleType
from typing import Any

from gdew import numeric
from gdew.derive.derivation import Derivation
from gdew.errors import GdewError
from gdew.notation.scope import Domain
from gdew.verify.adapters.calls import Declined
from gdew.verify.adapters.functions import Interface
from gdew.verify.adapters.isolation import Implementation
from gdew.verify.checks.subjects import Subject
from gdew.verify.checks.trial import CodeTrial
from gdew.verify.inputs.slots import formula_slots
from gdew.verify.inputs.stand_ins import StandIn
from gdew.verify.judging.comparison import Reference
from gdew.verify.judging.fitting import STEPS, AnsweringFitReference, FitReference
from gdew.verify.judging.formulas import FormulaReference
from gdew.verify.judging.simulation import SharedSimulation
from gdew.verify.results import Check, Input, Job
from gdew.verify.settings import VerifySettings

_EXAMPLES = 30
_EFFORT = 60_000


def code_jobs(
    subject: Subject, settings: VerifySettings, backend: numeric.BackendName
) -> list[Job]:
    derived = subject.derived
    code = _Generated(subject, replace(settings, examples=_EXAMPLES, effort=_EFFORT), backend)
    groups: list[dict[str, Job]] = [
        {each.name: partial(code.formula, each.name, each)} for each in derived.functions
    ]
    if derived.update is not None:
        # These share their reference, and so stay in one process.
        groups.append({"run": code.run, "init and step": code.steps})
    if derived.loss is not None:
        for each in (derived.loss.formula, *derived.of_loss):
            name = each.name or "loss_gradient"
            groups.append({name: partial(code.formula, name, each)})
        groups.append({"fit": code.fit if derived.loss.gradient else code.answering_fit})
    return [partial(_check_all, subject.name, group) for group in groups]


def _check_all(subject: str, group: dict[str, Job]) -> list[Check]:
    return [check for each in group.items() for check in _unless_impossible(subject, *each)]


def _unless_impossible(subject: str, title: str, check: Job) -> list[Check]:
    try:
        return check()
    except GdewError as error:
        reason = str(error)
    return [Check(subject=subject, kind="code", title=title, outcome="undecided", message=reason)]


def stepped(module: ModuleType, further: Sequence[str]) -> Callable[..., list[Any]]:
    """`run` by way of `init` and `step`. `further` names the streams after the first."""

    def run(start: Any, stream: Any, **keywords: Any) -> list[Any]:
        firsts = [()] * stream if isinstance(stream, int) else [(row,) for row in stream]
        streams = {name: keywords.pop(name) for name in further}
        states = [module.init(start, **keywords)]
        for t, first in enumerate(firsts):
            rows = {name: array[t] for name, array in streams.items()}
            # A step that changed the state it was given would now go wrong.
            module.step(states[-1], *first, **rows, **keywords)
            states.append(module.step(states[-1], *first, **rows, **keywords))
        return [state[0] for state in states[1:]]

    return run


def with_compiled_callables(module: ModuleType) -> Callable[..., Any]:
    """`run` of a Numba module, which takes its compiled rounds only for compiled callables."""
    import numba

    compiled = cache(lambda each: numba.njit(each.function if isinstance(each, StandIn) else each))

    def run(start: Any, stream: Any, **keywords: Any) -> Any:
        callables = {name: compiled(each) for name, each in keywords.items() if callable(each)}
        return module.run(start, stream, **keywords | callables)

    return run


def fitted(module: ModuleType, options: dict[str, int], may_refuse: bool) -> Callable[..., Any]:
    """What `fit` returns after each number of steps."""

    def fit(*, start: Any, **keywords: Any) -> list[Any]:
        try:
            return [module.fit(start, **keywords, **options, steps=t + 1) for t in range(STEPS)]
        except ValueError as error:
            if may_refuse:
                raise Declined(str(error)) from None
            raise

    return fit


def _takes_batches(module: ModuleType, arguments: Input) -> bool:
    """`fit` refuses any batch size, even for no steps, unless the loss is a sum over samples."""
    keywords = dict(arguments)
    try:
        module.fit(keywords.pop("start"), **keywords, steps=0, batch_size=1)
    except ValueError:
        return False
    return True


@dataclass
class _Generated:
    subject: Subject
    settings: VerifySettings
    backend: numeric.BackendName

    @cached_property
    def module(self) -> ModuleType:
        return numeric.load(self.subject.derived, backend=self.backend)

    @cached_property
    def simulation(self) -> SharedSimulation:
        return SharedSimulation.of(self.subject.derived, self.settings.precision)

    def formula(self, name: str, derivation: Derivation) -> list[Check]:
        names = numeric.argument_names(derivation)
        slots = formula_slots([derivation.result], derivation.scope, names)
        reference = FormulaReference.of(derivation, slots, self.settings.precision)
        return self._try(name, reference, getattr, name)

    def run(self) -> list[Check]:
        if self.backend == "numba" and self.simulation.callables:
            return self._try("run", self.simulation, with_compiled_callables)
        return self._try("run", self.simulation, getattr, "run")

    def steps(self) -> list[Check]:
        """Both are held to the reference that `run` is, so they agree with it."""
        further = [stream.name.identifier for stream in self.simulation.update.streams[1:]]
        return self._try("init and step", self.simulation, stepped, further)

    def fit(self) -> list[Check]:
        whole, rule = (
            FitReference.of(self.subject.derived, self.settings.precision),
            self.simulation,
        )
        checks = self._try("fit", whole, fitted, {}, False)
        inputs = whole.inputs(self.settings)
        if (
            inputs
            and _takes_batches(self.module, {**inputs[0], **whole.callables})
            and (samples := whole.sample_axis())
        ):
            # Which samples come up decides whether the gradients stay within the rule's limits.
            may_refuse = bool(rule.conditions.facts) or rule.slots[1].domain != Domain()
            batched, options = (
                replace(whole, samples=samples),
                {"batch_size": 1, "seed": self.settings.seed},
            )
            checks += self._try("fit in batches", batched, fitted, options, may_refuse)
        return checks

    def answering_fit(self) -> list[Check]:
        reference = AnsweringFitReference.answering(self.subject.derived, self.settings)
        options = {"seed": self.settings.seed} if reference.samples else {}
        return self._try("fit", reference, fitted, options, False)

    def _try(self, title: str, reference: Reference, wrap: Any, *details: object) -> list[Check]:
        """Try `wrap(module, *details)`."""
        interface = Interface(
            keywords={s.name: () for s in reference.slots if s.name not in reference.positional},
            optional=frozenset(
                s.name for s in reference.slots if s.subject in reference.scope.sizes
            ),
            callables=reference.callables,
            positional=reference.positional,
        )
        imports = [
            "from gdew.numeric import load",
            f"from {wrap.__module__} import {wrap.__name__}",
            *self.subject.source,
            f"module = load(derived, backend={self.backend!r})",
            f"code = {wrap.__name__}(module, {', '.join(map(repr, details))})",
        ]
        # This is gdew's own code, which ends, so no clock has a say.
        code = Implementation(wrap(self.module, *details), interface, None, imports)
        return CodeTrial(code, reference, reference.inputs(self.settings)).run(
            self.subject.name, title
        )
