import pytest
from commands import write, write_benchmark


@pytest.fixture
def suite():
    """Six cases with two variants. Set-up leaves a trace, and can be made to wait or interrupt."""
    source = """
        import signal
        from helper import TRACE

        @opbench.register
        class Op(opbench.Benchmark):
            def setup(self, N: int):
                with open(TRACE, "a") as trace:
                    print(N, file=trace)
                if N == 3 and os.path.exists(TRACE + ".interrupt"):
                    os.kill(os.getppid(), signal.SIGINT)
                while N == 3 and os.path.exists(TRACE + ".wait"):
                    time.sleep(0.05)
                self.ballast = b"x" * 2**21

            @opbench.variant
            def reference(self):
                return int

            @opbench.variant
            def other(self):
                return int
    """
    write_benchmark("bench/b.py", source)
    write("bench/b.yaml", "Op: [{params: {N: [0, 1, 2, 3, 4, 5]}}]")
    trace = write("trace", "").resolve()
    write("helper.py", f"TRACE = {str(trace)!r}")
    return trace
