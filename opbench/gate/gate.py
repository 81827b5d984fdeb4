"""Screens every case in a few process pairs, then measures again whatever the rule asks for."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Any

from ..analysis.compilations import compilation_differences
from ..analysis.matching import settled_without_timing
from ..analysis.minor_calls import Limits, harmless_ratios, mark_minor
from ..analysis.sequential import PAIRS_PER_PASS, StoppingRule
from ..analysis.why.across_rows import join_findings, note_changed_counts, with_a_fixed_cost
from ..formats.views import reasons, verdicts
from ..measure.environment import add_provenance
from ..measure.forks import ForkServers
from ..measure.listener import Listener
from ..measure.options import as_request
from ..measure.process import Failure
from ..measure.pytests import fitted
from ..measure.sampler import Crew, Sampler, Slot, case_in, crews_for
from ..measure.schedule import Schedule
from ..measure.settings import Settings
from ..report.comparison import Comparison, Origin, Pass, worst_first
from ..report.environment import differences
from ..report.model import Identified, Report, Result
from ..suite.recorded.paths import models_among
from ..suite.selection import Selection
from ..worker.protocol import ListModules
from .compile_time import time_compilation
from .memory import MemoryJudge
from .outputs import OutputJudge, notes_on, output_judge
from .planning import plan_sides, require_no_leak, run_the_same_files
from .policy import Policy
from .probing import Prober, interpreter_ratio
from .sides import Side
from .trial import Trial
from .variables import without_secrets

# Sixteen samples are at least 32 calls, so three pairs rarely miss one slow call in 20.
SCREENING = Schedule(
    rounds=16, seconds_per_series=0.35, fewest_samples=4, shortest_group=0.5, share_for_set_ups=0.25
)
CLEARING = replace(SCREENING, fewest_samples=6, share_for_set_ups=0.7)
# While a case looks a little slower, a few cases get many rounds.
CONVICTING = replace(CLEARING, shortest_group=3)


class Gate:
    def __init__(
        self,
        sides: list[Side],
        settings: Settings,
        policy: Policy,
        listener: Listener,
        forks: ForkServers,
        with_peaks: bool,
    ) -> None:
        self._with_peaks = with_peaks
        self._sides, self._settings, self._policy = sides, settings, policy
        self._listener, self._forks = listener, forks
        self._headers = [Report(complete=False) for _ in sides]
        self._import_failures: list[list[Result]] = [[] for _ in sides]
        self._screened: list[Trial] = []
        self._rule: StoppingRule[Trial] = StoppingRule()
        self._passes: list[Pass] = []
        self._notes: list[str] = []
        self._obstacles: list[str] = []
        self._harmless: Limits = {}
        self._interpreter_ratio: float | None = None
        self._modules: list[list[str]] = [[] for _ in sides]  # What each side's cases import.

    def measure(
        self, selection: Selection, is_wanted: Callable[[Identified], bool] | None = None
    ) -> None:
        self._rule = StoppingRule(self._policy.budget, selection.shard.of if selection.shard else 1)
        started = time.monotonic()
        with output_judge([side.codebase for side in self._sides], self._settings) as judge:
            with self._fresh_crews() as crews:
                trials = self._plan(crews, selection)
                if models_among(selection.paths):  # No later pass records, so it earns no budget.
                    started = time.monotonic()
                if is_wanted:
                    settings = self._settings
                    trials = [it for it in trials if is_wanted(it.jobs[0].identified(settings))]
                self._take_pass(crews, trials, SCREENING, started, judge)
                with suppress(Failure):
                    self._modules = [crew[0].ask(ListModules()) for crew in crews]
            judge.confirm()
        for trial in trials:
            if not trial.is_timed_on_both_sides:
                self._rule.drop(trial)
        self._excuse_minor_calls()
        while trials := self._rule.next_pass():
            self._forks.learn(self._modules)
            suspects = list(filter(self._rule.looks_slower, trials))
            if suspects and not self._forks.are_shared:
                self._forks.close()  # One side's unlucky layout must not be the evidence twice.
            schedule = CLEARING if all(map(self._rule.looks_far_slower, suspects)) else CONVICTING
            with self._fresh_crews() as crews:
                self._take_pass(crews, trials, schedule, time.monotonic())
        if self._rule.is_out_of_time:
            budget = self._rule.budget
            self._notes.append(f"confirming stopped at its budget of {budget:.0f} s (--budget)")
        if run_the_same_files(self._sides, self._headers):
            self._notes.append("both sides imported the same files, so no code was compared")
        if self._policy.memory_threshold is not None:
            self._judge_memory(self._policy.memory_threshold)
        for header in self._headers:
            header.complete = True

    def explain(self) -> None:
        """Looks for the causes of each slowdown. The verdicts are final by now."""
        ratios = {
            trial: evidence.interval.ratio
            for trial in self._screened
            if (evidence := self._rule.evidence(trial)) and evidence.verdict == "slower"
            if not (trial.compiled and trial.compiled.causes())
        }
        for trial in list(ratios):
            if cause := trial.collector_cause():
                trial.why = [cause]
                del ratios[trial]
        if ratios:
            reports = self.reports()
            environments = [report.environment for report in reports]
            codebases = [side.codebase for side in self._sides]
            rows, trials = self.comparison(reports).rows, self.trials()
            for row in with_a_fixed_cost(rows)[1:]:  # The first stands for them all.
                ratios.pop(trials[row.identity], None)
            minor = {trials[row.identity] for row in rows if row.is_minor} & ratios.keys()
            Prober(codebases, environments, self._settings, self._forks).explain(
                ratios, minor, self._listener
            )

    def reports(self) -> list[Report]:
        """Base's and head's, as far as they have got."""
        for side, header in zip(self._sides, self._headers, strict=True):
            if given := without_secrets(dict(side.codebase.variables)):
                header.environment["variables"] = header.environment.get("variables", {}) | given
        by_trial = [trial.results() for trial in self._screened]
        return [
            header.model_copy(update={"results": failures + [r[side] for r in by_trial if r[side]]})
            for side, (header, failures) in enumerate(
                zip(self._headers, self._import_failures, strict=True)
            )
        ]

    def comparison(self, reports: list[Report]) -> Comparison:
        """A gate that did not finish gives the verdicts that it had reached."""
        found = [trial.row(self._rule.evidence(trial)) for trial in self._screened]
        found += [settled_without_timing(None, failure) for failure in self._import_failures[1]]
        mark_minor(rows := [row for row in found if row], self._harmless, self._policy.threshold)
        join_findings(rows, self._interpreter_ratio)
        note_changed_counts(rows)
        reasons.fill_in(rows)
        before, after = (
            Origin(label=side.label, environment=report.environment, results=report.results)
            for side, report in zip(self._sides, reports, strict=True)
        )
        return Comparison(
            before=before,
            after=after,
            complete=reports[1].complete,
            strict=self._policy.strict,
            threshold=self._policy.threshold,
            flags=as_request(Selection(), self._settings)["options"],
            differences=differences(before.environment, after.environment),
            notes=self._notes + notes_on([it.outputs for it in self._screened if it.outputs]),
            shards=reports[1].shards,
            passes=self._passes,
            interpreter_ratio=self._interpreter_ratio,
            obstacles=self._obstacles if reports[1].complete else ["the gate did not finish"],
            rows=worst_first(rows),
        )

    def trials(self) -> dict[tuple[Any, ...], Trial]:
        """The screened ones, each under the identity of its row."""
        return {it.jobs[0].identified(self._settings).identity: it for it in self._screened}

    def _excuse_minor_calls(self) -> None:
        cases = [job.case for it in self._screened if (job := it.slot[0]) and job.is_alive]
        covered = sum({it.suite_key: it.recorded.share for it in cases if it.recorded}.values())
        self._harmless = harmless_ratios(self.reports()[0].results, covered or 1)
        for identity, trial in self.trials().items() if self._harmless else ():
            if identity in self._harmless:
                self._rule.excuse(trial, self._harmless[identity])

    def _fresh_crews(self, size: int = PAIRS_PER_PASS) -> AbstractContextManager[list[Crew]]:
        return crews_for([side.codebase for side in self._sides], self._settings, size, self._forks)

    def _judge_memory(self, threshold: float) -> None:
        trials = [trial for trial in self._screened if trial.is_timed_on_both_sides]
        judge = MemoryJudge(lambda: self._fresh_crews(1), self._modules, threshold)
        if lacking := len(judge.judge(trials, self._listener)):
            text = f"the memory of {lacking:,} of {len(trials):,} cases could not be measured"
            is_obstacle = self._policy.strict or lacking == len(trials)
            (self._obstacles if is_obstacle else self._notes).append(text)

    def _time_compilation(self, trial: Trial, crews: list[Crew]) -> None:
        threshold = self._policy.compile_threshold
        if threshold is not None and all(job.compilation for job in trial.jobs):
            self._listener.working_on(trial.jobs[1].case.name, "timing the compilation of")
            trial.judgements.append(time_compilation(trial.jobs, crews, threshold))

    def _tell_counts(self, slot: Slot) -> None:
        """They need no statistics, so nobody should wait for the timing."""
        base, head = slot
        is_alive = base and head and base.is_alive and head.is_alive
        if (
            base
            and head
            and is_alive
            and (found := compilation_differences(base.compilation, head.compilation))
        ):
            said = reasons.worded(found.remarks())
            self._listener.note(f"{head.case.name} [{head.variant}]: {said}")

    def _tell_first_look(self, trial: Trial) -> None:
        """A whole model is measured first, and its calls take far longer."""
        if (case := trial.jobs[1].case).recorded and case.recorded.is_whole_model:
            alone: StoppingRule[Trial] = StoppingRule()
            alone.record(trial, trial.threshold, trial.new_pairs(), 0)
            alone.end_pass(0)
            if row := trial.row(alone.evidence(trial)):
                self._listener.note(verdicts.first_look(row))

    def _plan(self, crews: list[Crew], selection: Selection) -> list[Trial]:
        plans, slots = plan_sides(self._sides, crews, selection, self._listener)
        if ratio := interpreter_ratio(crews):
            self._interpreter_ratio = ratio
            self._listener.warn(verdicts.on_interpreters(ratio))
        self._headers = [plan.header for plan in plans]
        self._notes += plans[1].header.notes
        self._import_failures = [plan.import_failures for plan in plans]
        for side, plan in zip(self._sides, plans, strict=True):
            for file, reason in plan.broken.items():
                self._notes.append(f"{side.label} cannot import {file}: {reason}")
        return [Trial(slot, self._settings, self._policy) for slot in slots]

    def _take_pass(
        self,
        crews: list[Crew],
        trials: list[Trial],
        schedule: Schedule,
        started: float,
        judge: OutputJudge | None = None,
    ) -> None:
        is_screening = not self._passes
        stage = "screening" if is_screening else f"confirming, pass {len(self._passes)}"
        self._listener.begin(stage, len(trials))
        for trial in trials:
            trial.plan_pass(
                is_screening, not is_screening and self._rule.hints_at_rare_calls(trial)
            )
        try:
            for trial in self._sample(crews, trials, schedule):
                trial.collect()
                if judge:
                    if trial.is_timed_on_both_sides:
                        judge.compare(trial, crews)
                        self._time_compilation(trial, crews)
                    self._screened.append(trial)
                if trial.is_timed_on_both_sides:
                    seconds = sum(job.seconds for job in trial.jobs)
                    self._rule.record(trial, trial.threshold, trial.new_pairs(), seconds)
                    if is_screening and len(trials) > 1:
                        self._tell_first_look(trial)
                else:
                    self._rule.drop(trial)
        finally:
            self._rule.end_pass(seconds := time.monotonic() - started)
            self._passes.append(Pass(cases=len(trials), seconds=round(seconds, 2)))

    def _sample(
        self, crews: list[Crew], trials: list[Trial], schedule: Schedule
    ) -> Iterator[Trial]:
        trial_of = {trial.slot: trial for trial in trials}
        cases = (
            list(slots) for _, slots in itertools.groupby(trial_of, lambda it: case_in(it).key)
        )
        schedule = fitted(schedule, [case_in(slot) for slot in trial_of])
        sampler = Sampler(crews, self._settings, schedule, self._listener, self._tell_counts)
        for group in sampler.measure(cases, with_peaks=self._with_peaks and not self._passes):
            for side, crew, header in zip(self._sides, crews, self._headers, strict=True):
                require_no_leak(side, add_provenance(header.environment, crew[0]))
            yield from (trial_of[slot] for slot in group)
