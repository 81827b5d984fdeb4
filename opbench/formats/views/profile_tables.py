"""The tables of a profile, for every format that shows one. They follow its `headlines`."""

from collections.abc import Iterator

from ...model_parts import CHOOSING, FUSED, HARDSWISH, REPLACED, WHOLE_MODEL
from ...report.model import Result
from ...report.profile import Choice, Difference, Layer, OperatorTimes, Profile, VariantProfile
from .blocks import Table, plain_table
from .grid import counted, show_change, show_number, show_time, valued
from .profile_gains import Gain, chooses_later, gains, untimed_parts

_LEAST_SHARE = 0.01
_LEAST_GAP = 0.1  # Between the operators' saving and the model's, as a share of the first.
_LEAST_FOLDED = 4  # Fewer rows than this are not worth a count.


def tables(profile: Profile, folds: bool = True) -> Iterator[Table]:
    """With `folds`, small operators and layers that agree with torch become a count."""
    for own in gains(profile).values():
        if own:
            yield _gain_table(profile, own)
    if differing := [each for each in profile.profiles if each.difference]:
        headings = ["variant", "largest difference", "relative (RMS)", "values that differ"]
        rows = [[each.variant, *_difference_cells(each.difference)] for each in differing]
        yield plain_table("Outputs, against torch's", headings, rows)
    if profile.layers:
        yield _layer_table(profile.layers, folds)
    for each in profile.profiles:
        yield _profiler_table(each, is_alone=len(profile.profiles) == 1, folds=folds)


def _gain_table(profile: Profile, own: list[Gain]) -> Table:
    variants = [own[0].baseline.variant, own[0].result.variant]
    engine = f" on the {profile.engine} engine" if profile.engine else ""
    return plain_table(
        f"Time gained or lost{engine}: best times, without the profiler",
        ["part", "calls", *variants, "change", "difference"],
        list(map(_gain_cells, own)),
        " ".join(_gain_notes(profile, own)),
    )


def _gain_cells(gain: Gain) -> list[str]:
    times = map(_time_or_status, (gain.baseline, gain.result))
    cells = [gain.part, show_number(gain.calls), *times]
    if not gain.standing:
        return [*cells, "-", "-"]
    change = show_change(gain.standing.ratio) + ("?" if gain.doubt else "")
    return [*cells, valued(change, gain.standing.ratio), _difference(gain.saved_us)]


def _difference(saved_us: float) -> str:
    return valued(f"{show_time(abs(saved_us))} {'less' if saved_us > 0 else 'more'}", -saved_us)


def _gain_notes(profile: Profile, own: list[Gain]) -> Iterator[str]:
    if any(gain.standing and gain.doubt for gain in own):
        yield "A change with a question mark may be noise."
    parts = {gain.part for gain in own}
    left_out = (WHOLE_MODEL, REPLACED, CHOOSING if chooses_later(profile) else "")
    alone = sum(gain.saved_us for gain in own if gain.part not in left_out)
    gap = abs(alone - own[0].saved_us)
    if alone and own[0].standing and gap > _LEAST_GAP * abs(alone):
        yield (
            f"Replayed alone, the operators take {_difference(alone)} in all, but the model takes "
            f"{_difference(own[0].saved_us)}. The {show_time(gap)} between them is noise or what a "
            "replay leaves out, such as the model's use of the caches. Go by the whole model."
        )
    if HARDSWISH in parts:
        yield f"A {HARDSWISH} stands for {', '.join(FUSED[:-1])} and {FUSED[-1]}."
        if untimed := untimed_parts(profile):
            yield f"This profile has no time for the other calls of {', '.join(untimed)}."
    if CHOOSING in parts and chooses_later(profile):
        yield f"The sums leave out {CHOOSING}, which only `convert` calls."


def _profiler_table(own: VariantProfile, is_alone: bool, folds: bool) -> Table:
    """The profiler adds time to each of torch's calls, so it flatters a variant that makes fewer.

    Beside another variant, only shares are shown, from which no speed-up can be read.
    """
    whole = own.self_us or 1

    def share(us: float) -> str:
        return show_number(us / whole, ".1%")

    def cells(row: OperatorTimes) -> list[str]:
        times = map(show_time, (row.self_us, row.total_us)) if is_alone else [share(row.total_us)]
        return [row.name, share(row.self_us), *times, show_number(row.calls, ",.0f")]

    small = [row for row in own.operators if folds and row.self_us < _LEAST_SHARE * whole]
    left_out = set(map(id, small)) if len(small) >= _LEAST_FOLDED else set()
    notes = []
    if left_out:
        rest = share(sum(row.self_us for row in small))
        notes.append(f"{counted(len(small), 'smaller operator')} take {rest}.")
    if is_alone:
        notes.append(f"Self CPU time total: {show_time(own.self_us)}, with the profiler's own.")
    return plain_table(
        f"Where the time goes on {own.variant}, under the profiler",
        ["Name", "Self CPU %", *(["Self CPU", "CPU total"] if is_alone else ["Total %"]), "Calls"],
        [cells(row) for row in own.operators if id(row) not in left_out],
        " ".join(notes),
    )


def _layer_table(layers: list[Layer], folds: bool) -> Table:
    rows = [
        [
            layer.name,
            *map(_show_choice, (layer.torch, layer.optimized)),
            show_number(layer.error_ratio, ".4f"),
        ]
        for layer in layers
    ]
    worst = max(layer.error_ratio or 0 for layer in layers)
    footer = f"The largest ratio of our mean squared error to torch's is {worst:.4f}."
    differing = [row for row in rows if row[1] != row[2]]
    if folds and len(rows) - len(differing) >= _LEAST_FOLDED:
        footer = (
            f"{len(rows) - len(differing):,} of {len(rows):,} layers agree with torch. {footer}"
        )
        rows = differing or rows[:1]
    headings = ["layer", "torch", "optimized", "error ratio"]
    return plain_table("Observers: scale and zero point", headings, rows, footer)


def _show_choice(choice: Choice) -> str:
    return valued(f"{choice.scale:.5g}, {choice.zero_point}", choice.scale)


def _time_or_status(result: Result) -> str:
    return show_time(result.best_us) if result.status == "ok" else result.status.upper()


def _difference_cells(difference: Difference | None) -> list[str]:
    assert difference
    values = (difference.largest, difference.relative, difference.share)
    return list(map(show_number, values, (".4g", ".2%", ".2%")))
