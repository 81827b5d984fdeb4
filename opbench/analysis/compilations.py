"""What torch.compile does on head that it does not on base, and whether it takes longer."""

import math
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..report.comparison import Cause, Judgement, Remark, Verdict, remark
from ..report.metrics import COMPILE_COUNTS
from ..report.model import Compilation, CompileEvent
from .intervals import around, verdict_of
from .why.places import shown

_MOST_NAMED = 3
_LEAST_SPREAD = 0.05  # A few pairs may agree by chance, so their spread counts as at least this.
_TAILS = (0.05, 0.05)
_LEAST_SECONDS = 0.02  # A smaller difference is the machine's.
_NOTHING = Compilation(graphs=0, breaks=[], recompiles=[], fell_back=False, calls=10**9)

Key = Callable[[CompileEvent], object]


class Differences(NamedTuple):
    base: Compilation
    head: Compilation
    breaks: list[CompileEvent] | None  # Those that only head has, or None if that is unknown.
    recompiles: list[CompileEvent] | None

    @property
    def falls_back(self) -> bool:
        has_lost_all = bool(self.base.graphs) and self.head.graphs == 0
        return has_lost_all or (self.head.fell_back is True and self.base.fell_back is False)

    def judgements(self) -> Iterator[Judgement]:
        for metric, what in (("graph_breaks", "breaks"), ("recompiles", "recompiles")):
            before, after = self.base.count_of(what), self.head.count_of(what)
            verdict: Verdict = "inconclusive"
            if before is not None and after is not None:
                verdict = (
                    "slower" if getattr(self, what) else "faster" if after < before else "same"
                )
            yield Judgement(
                metric=metric, unit="count", before=before, after=after, verdict=verdict
            )
        if self.falls_back:
            yield Judgement(
                metric="eager_fallbacks", unit="count", before=0, after=1, verdict="slower"
            )

    def remarks(self) -> list[Remark]:
        counts = {it: [self.base.count_of(it), self.head.count_of(it)] for it in COMPILE_COUNTS}
        causes = (remark("compile_cause", text=it.text.rstrip(".")) for it in self.causes())
        return [
            remark("compiled", **counts, seconds=[self.base.seconds, self.head.seconds]),
            *causes,
        ]

    def causes(self) -> list[Cause]:
        texts = [f"Head has a new {it}." for it in _described(self.breaks, self.recompiles)]
        if self.falls_back:
            fallback = self.head.fallback
            texts.append(f"Head {fallback_in(fallback)}." if fallback else "Head compiles nothing.")
        return [Cause(kind="compile", text=text) for text in texts]


def compilation_differences(
    base: Compilation | None, head: Compilation | None
) -> Differences | None:
    if base is None and head is None:
        return None
    old, new = base or _NOTHING, head or _NOTHING
    calls = min(old.calls, new.calls)  # One side may have had time for more.
    return Differences(
        old,
        new,
        _unmatched(old.breaks, new.breaks, calls, [*_KEYS_OF_BREAKS, *_if_renamed(old, new)]),
        _unmatched(old.recompiles, new.recompiles, calls, _KEYS_OF_RECOMPILES),
    )


def judge_compile_time(pairs: Sequence[Sequence[float]], threshold: float) -> Judgement:
    """Takes base's and head's seconds, which were measured in turns."""
    before, after = (statistics.median(side) for side in zip(*pairs, strict=True))
    logs = [math.log(max(new, 1e-6) / max(old, 1e-6)) for old, new in pairs]
    error = max(statistics.stdev(logs), _LEAST_SPREAD) / math.sqrt(len(logs))
    interval = around(statistics.fmean(logs), error, len(logs), _TAILS)
    verdict = "same" if abs(after - before) < _LEAST_SECONDS else verdict_of(interval, threshold)[0]
    figures: dict[str, Any] = {
        "before": before,
        "after": after,
        "low": interval.low,
        "high": interval.high,
    }
    return Judgement(
        metric="compile_time", unit="seconds", verdict=verdict, threshold=threshold, **figures
    )


def events_in(compilation: Compilation) -> list[str]:
    return _described(compilation.breaks, compilation.recompiles)


def fallback_in(event: CompileEvent) -> str:
    return f"falls back to eager at {event.file}:{event.line}: {event.kind}"


def _described(
    breaks: list[CompileEvent] | None, recompiles: list[CompileEvent] | None
) -> list[str]:
    """Each line's first recompile stands for its others."""
    texts = [f"graph break at {_place_of(it)}: {it.reason}" for it in breaks or []]
    for each in {(it.file, it.line): it for it in reversed(recompiles or [])}.values():
        caller: Any = each.caller
        called = f", called from {shown(caller)}" if caller else ""
        texts.insert(
            len(breaks or []),
            f"recompile at {_place_of(each)}{called}: the guard that failed is {each.guard}",
        )
    more = f", and {len(texts) - _MOST_NAMED:,} more" if len(texts) > _MOST_NAMED else ""
    return [
        *texts[: _MOST_NAMED - 1],
        *(text + more for text in texts[_MOST_NAMED - 1 : _MOST_NAMED]),
    ]


def _place_of(event: CompileEvent) -> str:
    return shown({"file": event.file, "line": event.line, "code": event.code})


def _form_of(event: CompileEvent) -> str:
    """A guard without its names and numbers."""
    guard = re.sub(r"'[^ ]*'|\S+(?= (==|!=|is|<=?|>=?) )|(?<=\()[^,)]+", "", event.guard or "")
    return re.sub(r"[-\d.]+", "", guard).partition(" expected")[0]


# From the surest match to the loosest. Lines move, names change, and so do torch's words.
_KEYS_OF_BREAKS: list[Key] = [
    lambda it: (it.function, it.kind, it.code),
    lambda it: (it.kind, it.code),
    lambda it: (it.function, it.code or it.line),
    lambda it: (it.function, it.kind),
    lambda it: (it.kind, re.sub(r"#.*|(?<![.\w])[A-Za-z_]\w*|\s", "", it.code)),
]
_KEYS_OF_RECOMPILES: list[Key] = [
    lambda it: (it.function, it.guard),
    lambda it: (it.code, _form_of(it)),
    lambda it: (it.function, it.code or it.line),
    _form_of,
]


def _if_renamed(base: Compilation, head: Compilation) -> Iterator[Key]:
    """A function that only base traces may be one that only head does, under another name."""
    if base.functions and head.functions:
        one_sided = set(base.functions) ^ set(head.functions)
        yield lambda it: (it.kind, it.function in one_sided or it.function)


def _unmatched(
    base: list[CompileEvent] | None, head: list[CompileEvent] | None, calls: int, keys: list[Key]
) -> list[CompileEvent] | None:
    if base is None or head is None:
        return None
    old, new = list(base), [event for event in head if event.call < calls]
    for key in keys:
        for event in list(new):
            if twin := next((each for each in old if key(each) == key(event)), None):
                old.remove(twin)
                new.remove(event)
    return new
