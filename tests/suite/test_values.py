import math

import pytest
import torch

from opbench import InputError


@pytest.mark.parametrize(
    ("name", "written", "canonical", "argument"),
    [
        ("N", "1e3", 1000, 1000),
        ("N", "'64'", 64, 64),
        ("N", "1_024", 1024, 1024),
        ("N", "0x10", 16, 16),
        ("N", "010", 10, 10),
        ("N", "9007199254740993", 2**53 + 1, 2**53 + 1),
        ("rate", "1", 1.0, 1.0),
        ("rate", "-.inf", "-inf", -math.inf),
        ("flag", "yes", True, True),
        ("flag", "'False'", False, False),
        ("label", "1.10", "1.10", "1.10"),
        ("label", "no", "no", "no"),
        ("label", "\"__import__('os')\"", "__import__('os')", "__import__('os')"),
        ("dtype", "float64", "torch.float64", torch.float64),
        ("dtype", "torch.double", "torch.float64", torch.float64),
        ("dtype", "QUInt8", "torch.quint8", torch.quint8),
        ("device", "cpu", "cpu", torch.device("cpu")),
        ("device", "null", None, None),
        ("kernel", "[[3, '5']]", [3, 5], (3, 5)),
        ("shape", "[[2, 3, 4]]", [2, 3, 4], [2, 3, 4]),
        ("stride", "2", 2, 2),
        ("stride", "[[2, 1]]", [2, 1], (2, 1)),
        ("mode", "exact", "EXACT", None),
        ("order", "3", 3, 3),
        (
            "quoted",
            "per_tensor_symmetric",
            "torch.per_tensor_symmetric",
            torch.per_tensor_symmetric,
        ),
        ("implied", "half", "torch.float16", torch.float16),
        ("anything", "[[1, 2.5, x, true]]", [1, 2.5, "x", True], (1, 2.5, "x", True)),
    ],
)
def test_values_follow_the_annotation(cases, arguments, name, written, canonical, argument):
    (case,) = cases(f"Op:\n  params:\n    M: 1\n    {name}: {written}\n")
    assert repr(case.params[name]) == repr(canonical)
    actual = arguments(case)[name]
    assert actual.name == "EXACT" if name == "mode" else repr(actual) == repr(argument)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("N: 1.5", "N must be a whole number, not '1.5'"),
        ("N: true", "N must be a whole number"),
        ("N: 2**10", "N must be a whole number"),
        ("N: 1e999999999", "N must be a whole number"),
        ("N:", "N has no value"),
        ("N: []", "N has no values"),
        ("N: [[1]]", "expected a whole number for N, not a list"),
        ("flag: maybe", "flag must be true or false"),
        ("dtype: flaot32", "unknown dtype 'flaot32'; did you mean 'float32'"),
        ("dtype: torch.quint9", "unknown dtype 'torch.quint9'; did you mean 'torch.quint8'"),
        ("kernel: [3, 3]", "kernel takes a list"),
        ("kernel: [[3]]", "kernel takes 2 values, not 1"),
        ("dtyp: float32", "unknown Op parameter 'dtyp'; did you mean 'dtype'"),
        ("N: !!python/object/apply:os.getpid []", "the tag .* is not allowed"),
        ("M: 2", "duplicate key 'M', first given at c.yaml:3"),
    ],
)
def test_a_bad_value_names_its_line(cases, line, message):
    with pytest.raises(InputError, match=f"^c.yaml:4: {message}"):
        cases(f"Op:\n  params:\n    M: 1\n    {line}\n    rate: 1\n")
