"""The workloads as an opbench benchmark."""

import workloads

import opbench


@opbench.register
class Work(opbench.Benchmark):
    def setup(self, op: str, size: int) -> None:
        self.call = workloads.make(op, size)

    @opbench.variant
    def only(self) -> workloads.Call:
        return self.call
