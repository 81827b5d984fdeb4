"""Times a model and its parts with the usual sampler, and then looks at it with the profiler."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown
from ..measure.discovery import load_together
from ..measure.environment import add_provenance, describe_environment
from ..measure.jobs import Job
from ..measure.listener import Listener
from ..measure.process import Failure, Worker
from ..measure.sampler import Crew, Sampler
from ..measure.settings import Settings
from ..model_parts import WHOLE_MODEL
from ..names import split_names
from ..profiled_models import MOBILE_NETWORK, VARIANTS, Outline
from ..report.model import Result
from ..report.profile import Profile, VariantProfile
from ..suite import catalogue
from ..suite.benchmark import REFERENCE
from ..suite.case import Case
from ..suite.catalogue import Operator
from ..worker.protocol import Consult
from .operators import profiled_operators
from .source import Source

_MODULE = catalogue.Source("profile")
_BUILD_GRACE = 180.0  # seconds on top of --timeout: a model may have to be downloaded
_SECONDS_PER_SERIES = 0.5  # a model's call is long, and the usual time would give it three samples


def parse_variants(text: str) -> tuple[str, ...]:
    names = split_names("--variants", text)
    for name in names:
        if name not in VARIANTS:
            raise InputError(unknown("variant", name, VARIANTS))
    return names


class Profiling:
    """Making one builds the model, which shows whatever is wrong with it."""

    def __init__(self, crew: Crew, source: Source, settings: Settings, listener: Listener) -> None:
        self._crew, self._source, self._settings, self._listener = crew, source, settings, listener
        self._engine_us: dict[str, float] = {}
        load_together(crew, [_MODULE])
        if source.model == MOBILE_NETWORK and source.engine is None:
            listener.working_on("each engine")
            self._engine_us = self._consult(crew[0], "engines")
            self._source = replace(
                source, engine=min(self._engine_us, key=self._engine_us.__getitem__)
            )
            crew[0].stop()  # it would otherwise differ from the others
        listener.working_on(source.name)
        self.outline: Outline = self._consult(crew[0], "outline")

    def measure(self, variants: tuple[str, ...]) -> Profile:
        calls, is_swapping = self.outline["calls"], variants != ("torch",)
        parts = [WHOLE_MODEL, *(calls if is_swapping else [])]
        cases = [self._case(part, variants) for part in parts]
        environment = describe_environment(cases, self._settings)
        load_together(self._crew, [_MODULE])
        for worker in self._crew[1:]:  # under the longer time limit
            self._consult(worker, "outline")
        results = self._sample(cases)
        working = [each.variant for each in results[: len(variants)] if each.status == "ok"]
        profiles = self._profiles_of(working)
        has_layers = "observe" in calls and "optimized" in working
        layers = self._consult(self._crew[0], "layers") if has_layers else []
        add_provenance(environment, self._crew[0])
        return Profile(
            model=self._source.name,
            engine=self.outline["engine"],
            engine_us=self._engine_us,
            tag="profile",
            environment=environment,
            notes=list(self._notes(is_swapping)),
            calls=calls,
            profiles=profiles,
            layers=layers,
            results=results,
        )

    def _notes(self, is_swapping: bool) -> Iterator[str]:
        calls, engine = self.outline["calls"], self.outline["engine"]
        if is_swapping and not calls:
            yield "the model made no call that the kernels can replace, so the variants are alike"
        if self._source.engine not in (None, engine):
            yield f"the model chose the {engine} engine for itself"
        if is_swapping and engine == "qnnpack" and "relu6" in calls:
            yield "on qnnpack, torch's relu6 misplaces channels-last values; outputs may differ"

    def _sample(self, cases: list[Case]) -> list[Result]:
        self._listener.begin("measuring", sum(len(case.variants) for case in cases))
        schedule = self._settings.schedule()
        seconds = max(schedule.seconds_per_series, _SECONDS_PER_SERIES)
        schedule = replace(schedule, seconds_per_series=seconds, share_for_set_ups=0)
        sampler = Sampler([self._crew], self._settings, schedule, self._listener)
        slots = ([(Job(case, variant),) for variant in case.variants] for case in cases)
        jobs = [job for group in sampler.measure(slots) for (job,) in group if job]  # type: ignore[arg-type]
        return [job.to_result(self._settings) for job in jobs]

    def _profiles_of(self, variants: list[str]) -> list[VariantProfile]:
        self._listener.working_on("the profiler")
        operators = profiled_operators(
            self._crew, variants, lambda worker, it: self._consult(worker, "profile", variant=it)
        )
        return [
            VariantProfile(
                variant=variant,
                operators=operators[variant],
                difference=None
                if variant == "torch"
                else self._consult(self._crew[0], "difference", variant=variant),
            )
            for variant in variants
        ]

    def _case(self, part: str, variants: tuple[str, ...] = ()) -> Case:
        source = self._source
        file = source.file or __file__
        # Checking needs the reference, which is slow, and has nothing to say of torch.
        known = VARIANTS if {"reference", "optimized"} & set(variants) else variants
        reference = REFERENCE if REFERENCE in known else None
        operator = Operator(
            source.name, _MODULE, file, dict.fromkeys(known, True), reference, class_key="Model"
        )
        data = {"weights": source.weights, "images": source.images and Path(source.images).name}
        params = {"part": part} | {name: value for name, value in data.items() if value}
        arguments = {"part": part, **asdict(source)}
        return Case(
            operator, params, variants, (), own_name=f"{source.name}: {part}", arguments=arguments
        )

    def _consult(self, worker: Worker, method: str, **arguments: str) -> Any:
        try:
            worker.require(_MODULE)
            case = self._case(WHOLE_MODEL).for_worker()
            return worker.ask(Consult(case, method, arguments), _BUILD_GRACE)
        except Failure as failure:
            reason = failure.bad_input or failure.reason
            raise InputError(f"{self._source.name}: {reason}") from None
        finally:
            worker.take_output()
