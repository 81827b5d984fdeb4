"""Workloads that feel different kinds of noise, and need only the standard library."""

import hashlib

import opbench


@opbench.register
class Interpreter(opbench.Benchmark):
    @opbench.variant
    def only(self) -> opbench.Timed:
        return opbench.Timed(lambda: sum(n * n for n in range(200)))


@opbench.register
class Arithmetic(opbench.Benchmark):
    @opbench.variant
    def only(self) -> opbench.Timed:
        data = bytes(16_384)
        return opbench.Timed(lambda: hashlib.blake2b(data))


@opbench.register
class Memory(opbench.Benchmark):
    @opbench.variant
    def only(self) -> opbench.Timed:
        return opbench.Timed(bytearray(b"x" * 2**22).copy)
