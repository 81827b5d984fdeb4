import pytest

from opbench import kernels


@pytest.fixture(params=[kernels, kernels.reference], ids=["optimized", "reference"])
def library(request):
    return request.param


@pytest.fixture
def two_threads():
    kernels.set_num_threads(2)
    yield
    kernels.set_num_threads(1)
