"""The reasoning from clues to causes."""

import re

import pytest

from opbench.analysis.memory import judge_memory
from opbench.analysis.why.causes import causes_of, needs_more_calls
from opbench.analysis.why.sides import Observed

MIB = 2**20
USUAL = {"asleep_us": 0, "page_faults": 0, "system_share": 0, "threads": 1, "busy_cpus": 1}


def side(us, usage=None, facts=None, **clues):
    plain = {**USUAL, "fault_us": 1, "us": us, **(usage or {})}
    return Observed({"usage": [plain], **{k: [v] for k, v in clues.items()}}, facts or {})


def profile(**operators):
    """Each operator is its self time, or that with its calls and its callers."""
    rows = {k: v if isinstance(v, tuple) else (v, 1) for k, v in operators.items()}
    by_name = {
        f"aten::{name}": {"self_us": us, "calls": n, "callers": [f"aten::{it}" for it in callers]}
        for name, (us, n, *callers) in rows.items()
    }
    return {"us": sum(row[0] for row in rows.values()), "by_name": by_name}


def sampled(calls=100, **us):
    samples = {name: own * calls // 250 for name, own in us.items()}
    return {"calls": calls, "us": sum(us.values()), "interval_us": 250, "samples": samples}


def conv(implementation, us):
    return {"convolution": {"implementations": [implementation], "calls": 1, "us": us}}


def operands(dtype="float32", denormal=0, non_finite=0):
    mm = {"dtype": dtype, "elements": 9, "scattered": 0}
    return {"denormal": denormal, "non_finite": non_finite, "by_operator": {"aten::mm": mm}}


def why(base, head, ratio=2):
    return [(cause.kind, cause.text) for cause in causes_of(ratio, base, head)]


MM, SLOW_MM = profile(mm=1000), profile(mm=2000)
PLANTED = {
    "operators: 1 call of aten::copy_ within aten::clone": (
        {"operators": MM},
        {"operators": profile(mm=1000, copy_=(1000, 1, "clone"))},
    ),
    "operators: aten::mm in float64 where base uses float32": (
        {"operators": MM, "operands": operands()},
        {
            "operators": profile(mm=1700, copy_=(300, 2, "_to_copy")),
            "operands": operands("float64"),
        },
    ),
    "implementation: aten::conv runs aten::slow in place of aten::fast": (
        {"operators": profile(conv=1, fast=(999, 1, "conv"))},
        {"operators": profile(conv=1, slow=(1999, 1, "conv"))},
    ),
    "implementation: with sse41 and base's with avx2": (
        {"onednn": conv("avx2", 900), "operators": MM},
        {"onednn": conv("sse41", 1900), "operators": SLOW_MM},
    ),
    "memory: 900 page faults": (
        {"operators": MM},
        {"operators": SLOW_MM, "usage": {"page_faults": 900}},
    ),
    "threads: 1 thread where base uses 2": ({"usage": {"threads": 2, "busy_cpus": 2}}, {}),
    "threads: waits": ({}, {"usage": {"asleep_us": 1000, "busy_cpus": 0.5}}),
    "values: denormal": ({}, {"flushing": {"us": 2000, "flushed_us": 1050}}),
    "python: 499 more lines in check": (
        {"libraries": sampled(libm=1000), "lines": {"check": 1}},
        {"libraries": sampled(libm=1000, Python=1000), "lines": {"check": 500}},
    ),
    "implementation: in libloop.": (
        {"libraries": sampled(libloop=1000)},
        {"libraries": sampled(libloop=2000)},
    ),
}


@pytest.mark.parametrize("expected", PLANTED)
def test_the_one_cause_is_stated_as_fact(expected):
    base, head = PLANTED[expected]
    ((kind, text),) = why(side(1000, **base), side(2000, **head))
    assert expected.startswith(kind) and expected.partition(": ")[2] in text
    assert "of the added time" in text and "perhaps" not in text


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({"onednn": conv("avx2", 100)}, {"onednn": conv("sse41", 150)}),
        ({}, {"usage": {"page_faults": 50}}),
        ({"operators": MM}, {"operators": profile(mm=1000, clone=20) | {"us": 2000}}),
        ({"usage": {"threads": 2, "busy_cpus": 1.1}}, {}),
        ({"operands": operands()}, {"operands": operands(non_finite=5)}),
        ({"facts": {"torch": "2.9"}}, {"facts": {"torch": "2.16"}}),
        ({"libraries": sampled(1, Python=1000)}, {"libraries": sampled(1, Python=2000)}),
    ],
)
def test_a_difference_that_does_not_account_for_the_time_is_no_fact(base, head):
    causes = why(side(1000, **base), side(2000, **head))
    # A count of calls is a fact, but no share of the time is claimed for it.
    (kind, _), *others = causes[
        bool(re.fullmatch(r"Head makes .* \(base makes \w+\)\.", causes[0][1])) :
    ]
    assert kind == "unknown"
    assert all(text.startswith("It may or may not matter") for _, text in others)


def test_an_unmeasured_reason_follows_perhaps():
    base = side(1000, operators=MM, facts={"torch's instruction set": "AVX2"})
    head = side(2000, operators=SLOW_MM, facts={"torch's instruction set": "DEFAULT"})
    ((kind, text),) = why(base, head)
    assert kind == "implementation" and "aten::mm" in text
    assert text.endswith(
        "perhaps because torch's instruction set is DEFAULT in head and AVX2 in base."
    )


def test_time_in_a_native_library_is_traced_to_a_function_that_only_head_calls():
    base = side(1000, libraries=sampled(libm=1000), lines={"call": 1})
    head = side(2000, libraries=sampled(libm=2000), lines={"call": 1, "check (a.py)": 3})
    (cause,) = causes_of(2, base, head)
    assert cause.kind == "python" and "perhaps because only head calls check (a.py)" in cause.text


def test_denormals_that_cost_nothing_are_left_out():
    clues = {"operands": operands(denormal=99), "flushing": {"us": 2000, "flushed_us": 1990}}
    base = side(1000, operators=MM, operands=operands())
    ((kind, text),) = why(base, side(2000, operators=SLOW_MM, **clues))
    assert kind == "operators" and "denormal" not in text


@pytest.mark.parametrize("relu_us", [1800, 8800])
def test_time_that_the_profiler_made_up_is_not_believed(relu_us):
    head = side(2000, operators=profile(mm=1000, relu6=relu_us))
    count, rest = why(side(1000, operators=MM), head)
    assert (
        count[1] == "Head makes 1 call of aten::relu6 (base makes none)." and rest[0] == "unknown"
    )


def test_two_causes_come_in_order_of_their_shares():
    base = side(1000, operators=MM, libraries=sampled(libm=1000))
    copying = profile(mm=1000, clone=350) | {"us": 2000}
    head = side(2000, operators=copying, libraries=sampled(libm=1350, Python=650))
    assert [kind for kind, _ in why(base, head)] == ["python", "operators"]


@pytest.mark.parametrize(("added", "first"), [("copy_", "operators"), ("fill_", "memory")])
def test_a_copy_brings_its_page_faults_about_and_a_fill_only_touches_them(added, first):
    head = side(2000, {"page_faults": 800}, operators=profile(mm=1000, **{added: 1000}))
    kinds = [kind for kind, _ in why(side(1000, operators=MM), head)]
    assert kinds[0] == first and set(kinds) == {"operators", "memory"}


@pytest.mark.parametrize("head_us", [900, 1000, 1100])
def test_a_slowdown_that_does_not_show_again_is_unknown(head_us):
    ((kind, text),) = why(side(1000), side(head_us, {"page_faults": 100}))
    assert kind == "unknown" and "did not show" in text


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([10 * MIB] * 2, [12 * MIB] * 2, True),
        ([0], [MIB], True),
        ([10 * MIB], [11 * MIB], False),
        ([100], [50_000], False),
        ([MIB, 9 * MIB], [8 * MIB, 20 * MIB], False),
    ],
)
def test_only_a_large_and_steady_growth_of_the_peak_counts(before, after, expected):
    assert (judge_memory("peak_memory", before, after, 0.1).verdict == "slower") == expected


def test_noise_in_one_profile_is_not_blamed_on_the_longest_operator():
    small = dict.fromkeys("abcdef", 1)
    base = side(70, operators=profile(norm=58, **small) | {"us": 77})
    head = side(82, operators=profile(norm=65, **small) | {"us": 96})
    assert why(base, head, ratio=1.2)[0][0] == "unknown"


def test_a_distorted_profile_asks_for_more_calls_and_its_counts_are_only_a_guess():
    base = side(1000, operators=MM, libraries=sampled(libtorch=1000))
    head = side(2000, operators=profile(mm=1000, bmm=9000), libraries=sampled(libtorch=2000))
    assert needs_more_calls(2, base, head)
    assert "libtorch, perhaps because head makes 1 call of aten::bmm" in why(base, head)[0][1]
    assert not needs_more_calls(2, base, side(2000, operators=SLOW_MM))


@pytest.mark.parametrize(
    ("function", "line"), [("has (funcs.py)", "src/funcs.py:3"), ("dumps (json.py)", "compat.py:9")]
)
def test_the_line_of_a_python_cause_is_not_one_that_the_function_calls(function, line):
    callers = [
        ({"file": "src/funcs.py", "line": 3, "code": "base_of(x)"}, 100),
        ({"file": "compat.py", "line": 9, "code": "return x"}, 200),
    ]
    base = side(1000, libraries=sampled(libm=1000), lines={}, callers=[])
    libraries = sampled(libm=1000, Python=1000)
    ((_, text),) = why(
        base, side(2000, libraries=libraries, lines={function: 500}, callers=callers)
    )
    assert f"in {function}, from {line} " in text
