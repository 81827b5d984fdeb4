import pytest
import torch

from opbench import InputError

CONFIG = """
    Op:
      - rows: [{M: 1, N: 1}, {M: 2, N: 1}]
      - {tags: [long, big], params: {M: 9, flag: true}}
"""


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["Op_M1_N1", "Op_M2_N1"]),
        ({"tag_filter": "big"}, ["Op_M9_flagTrue"]),
        ({"tag_filter": "short, long"}, ["Op_M1_N1", "Op_M2_N1", "Op_M9_flagTrue"]),
        ({"set": "M=5,1e2"}, ["Op_M5_N1", "Op_M100_N1"]),
        ({"set": ["M={from: 1, to: 2}", "N=7"]}, ["Op_M1_N7", "Op_M2_N7"]),
        ({"set": ["M=1", "kernel=(3,3)"]}, ["Op_M1_N1_kernel(3,3)"]),
        (
            {"set": {"M": 1, "kernel": (3, 3), "dtype": [torch.half]}},
            ["Op_M1_N1_kernel(3,3)_dtypetorch.float16"],
        ),
    ],
)
def test_selecting(cases, options, names):
    assert [case.name for case in cases(CONFIG, **options)] == names


def test_an_opt_in_variant_runs_only_when_named(cases):
    assert cases(CONFIG)[0].variants == ("reference",)
    assert cases(CONFIG, variants="torch")[0].variants == ("torch",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"operators": "op"}, "unknown operator 'op'; did you mean 'Op'"),
        ({"operators": ""}, "--operators is empty"),
        ({"tag_filter": "lnog"}, "unknown tag 'lnog'; did you mean 'long'"),
        ({"variants": "trch"}, "unknown variant 'trch'; did you mean 'torch'"),
        ({"set": "dtpe=half"}, "unknown parameter 'dtpe'; did you mean 'dtype'"),
        ({"set": "M"}, "--set takes KEY=V1,V2"),
        ({"set": "M=x"}, "--set M: M must be a whole number"),
        ({"set": "M=[1"}, "--set M: "),
        ({"set": ["M=1", "M=2"]}, "--set gives M twice"),
        ({"threads": 0}, "--threads must be from 1 to 1024"),
        ({"timeout": float("nan")}, "--timeout must be a positive number"),
    ],
)
def test_bad_selections(cases, options, message):
    with pytest.raises(InputError, match=message):
        cases(CONFIG, **options)
