"""The workloads as an opbench benchmark."""

import workloads

import opbench


@opbench.register
class Work(opbench.Benchmark):
    def setup(self, op: str, size: int, repeats: int = workloads.REPEATS) -> None:
        self.call = workloads.make(op, size, repeats)

    @opbench.variant
    def only(self) -> workloads.Call:
        return self.call
