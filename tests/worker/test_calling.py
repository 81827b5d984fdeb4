"""Which returned values stand for work that is still to be done."""

import pytest

from opbench.worker.calling import refuse_lazy


class Quantity:
    """Like pint's and xarray's types, it has a graph only if it wraps one of Dask's arrays."""

    def __init__(self, graph=None):
        self.graph = graph

    def __dask_graph__(self):
        return self.graph


def test_a_wrapper_is_lazy_only_if_it_has_a_graph():
    refuse_lazy([Quantity(), Quantity()])
    with pytest.raises(TypeError, match="returned a Quantity"):
        refuse_lazy([Quantity(), Quantity({"task": (int,)}), Quantity()])
