import pytest
from commands import FIXTURES

from opbench import InputError


def values(cases, name="M"):
    return [case.params[name] for case in cases]


def test_rows_cross_axes_less_exclusions_in_config_order(cases):
    found = cases("""
        Op:
          - rows: [{N: 1, M: 2}, {N: 3, M: 4}]
            params: {device: cpu, kernel: [[1, 1], [3, 3]]}
            exclude: [{M: [4, 5], kernel: [[1, 1]]}]
            threshold: 8%
    """)
    assert [case.name for case in found] == [
        "Op_N1_M2_cpu_kernel(1,1)",
        "Op_N1_M2_cpu_kernel(3,3)",
        "Op_N3_M4_cpu_kernel(3,3)",
    ]
    assert {(case.tags, case.threshold) for case in found} == {(("short",), 0.08)}


@pytest.mark.parametrize(
    ("name", "axis", "expected"),
    [
        ("N", "{from: 1, to: 3}", [1, 2, 3]),
        ("N", "{from: 9, to: 2, step: -3}", [9, 6, 3]),
        ("N", "{from: 1, to: 1e3, times: 10}", [1, 10, 100, 1000]),
        ("N", "{from: 3, to: 242, times: 3}", [3, 9, 27, 81]),
        ("rate", "{from: 0.1, to: 0.3, step: 0.1}", [0.1, 0.2, 0.3]),
    ],
)
def test_ranges_include_their_end(cases, name, axis, expected):
    assert values(cases(f"Op: {{params: {{M: 1, {name}: {axis}}}}}"), name) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_crlf(cases, encoding):
    text = "# größe\r\nOp:\r\n  - params:\r\n      M: [1, 2]\r\n"
    assert values(cases(text.encode(encoding))) == [1, 2]


def test_a_case_in_two_blocks_runs_once_under_the_stricter_threshold(cases):
    (case,) = cases(
        """
        Op:
          - {params: {M: 1, N: 2}, threshold: 9%}
          - {params: {N: 2, M: 1}, threshold: 3%, tags: long}
        """,
        tag_filter="all",
    )
    assert (case.name, case.tags, case.threshold) == ("Op_M1_N2", ("short", "long"), 0.03)


def test_a_version_1_config_keeps_its_meaning(cases):
    found = cases((FIXTURES / "config_v1.yaml").read_bytes(), tag_filter="all")
    assert [(case.name, case.tags, case.threshold) for case in found] == [
        ("Op_M1_kernel(3,3)_dtypetorch.float32", ("short",), None),
        ("Op_M1_kernel(3,3)_dtypetorch.float64", ("short",), None),
        ("Op_dtypetorch.float32_M4_N1", ("long", "nightly"), 0.08),
        ("Op_dtypetorch.float32_M4_N3", ("long", "nightly"), 0.08),
        ("Op_dtypetorch.float32_M16_N1", ("long", "nightly"), 0.08),
    ]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("", "c.yaml: no operators"),
        ("Op: {tolerance: 0.1}", "c.yaml:1: expected a tolerance, such as {rtol"),
        ("Op: {tolerance: {rtl: 1}}", "c.yaml:1: .*did you mean 'rtol'"),
        ("Op: {tolerance: {atol: -1}}", "c.yaml:1: atol must be a number from 0"),
        ("- Op", "c.yaml:1: expected operator names, not a list"),
        ("\nOpp: {}", "c.yaml:2: unknown operator 'Opp'; did you mean 'Op'"),
        ("Op:\n- tag: short", "c.yaml:2: unknown key 'tag'; did you mean 'tags'"),
        ("Op:\n- M: 1", "c.yaml:2: the parameter 'M' belongs under `params:`"),
        ("Op:\n- params: {N: 1}", "c.yaml:2: Op needs a value for M"),
        ("Op:\n- rows: [{M: 1}, {N: 1}]", "c.yaml:2: Op needs a value for M"),
        ("Op:\n- rows: [{M: 1}]\n  params: {M: 2}", "c.yaml:3: M is in both"),
        ("Op:\n- params: {M: 1}\n  exclude: {N: 1}", "c.yaml:3: the exclusion names N"),
        ("Op:\n- params: {M: 1}\n  exclude: {M: 1}", "the selection matches no case"),
        ("Op:\n- params: {M: 1}\n  threshold: 8", "c.yaml:3: threshold 8 is ambiguous"),
        ("Op:\n- params: {M: {from: 1, to: 9, step: 0}}", "c.yaml:2: steps of 0 never lead"),
        ("Op:\n- params: {M: {from: 1, to: 9, step: .5}}", "c.yaml:2: M must be a whole number"),
        ("Op:\n- params: {M: {from: 0, to: 9, times: 2}}", "c.yaml:2: a range with `times`"),
        ("Op:\n- params: {M: {start: 1}}", "c.yaml:2: unknown key 'start'"),
        ("Op:\n\t- params: {}", "c.yaml:2: .*indent with spaces"),
        ("Op:\n- params: {M: [1\n", "c.yaml:3: "),
        ("Op: {}\n\x01", "c.yaml:2: unacceptable character"),
        (b"Op: {}\n# \xe9", "c.yaml:2: not UTF-8"),
        ("Op: &me [*me]", "c.yaml:1: an alias contains itself"),
        ("Op: " + "[" * 5000, "c.yaml: nested more than 32"),
    ],
)
def test_bad_configs(cases, config, message):
    with pytest.raises(InputError, match=f"^{message}"):
        cases(config)


def test_too_many_cases_are_counted_without_being_made(cases):
    config = "Op: {params: {M: {from: 1, to: 1e12}, N: [1, 2, 3]}}"
    with pytest.raises(InputError, match="3,000,000,000,000 cases, more than the limit of 100,000"):
        cases(config)
    with pytest.raises(InputError, match="3 cases, more than the limit of 2"):
        cases(config, set="M=1", max_cases=2)


def test_an_alias_bomb_is_counted_without_being_expanded(cases):
    levels = [f".{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 20)]
    with pytest.raises(InputError, match=r"aliases expand to [\d,]{20,} values"):
        cases("\n".join([".0: &a0 1", *levels, "Op: {params: {M: *a19}}"]))
