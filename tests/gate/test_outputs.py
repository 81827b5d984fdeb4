"""What a gate makes of head's answer beside base's."""

from commands import one_variant, write, write_benchmark
from projects import gate

HONEST = """
    import os, pathlib, pytest
    os.environ["TOSS"] = str(os.urandom(1)[0] % 2)  # A global would count as an input.

    def tree():
        root = {"children": [], "path": pathlib.Path(__file__).resolve(), __file__: 1}
        root["children"].append({"parent": root})
        return root

    def test_sets(benchmark): benchmark(lambda: [list({f"cat{i}", f"dog{i}"}) for i in range(16)])
    def test_tree(benchmark): benchmark(tree)
    def test_coin(benchmark): benchmark(lambda: os.urandom(1)[0] % 2)
    def test_coin_of_the_process(benchmark): benchmark(lambda: os.getenv("TOSS"))
"""
MARKED = """
    import os, pytest
    def value(): return float(os.environ.get("VALUE", 1))

    def test_plain(benchmark): benchmark(value)
    @pytest.mark.opbench(rtol=0.1)
    def test_near(benchmark): benchmark(value)
    @pytest.mark.opbench(check=False)
    def test_free(benchmark): benchmark(lambda: str(value()))
"""


def test_unchanged_code_is_not_blamed_for_what_varies_by_itself(commit):
    write("test_honest.py", HONEST)
    commit()
    code, comparison = gate("--pytest", "test_honest.py", "--base", "HEAD")
    assert code == 0, [row["reason"] for row in comparison["rows"]]
    # Only the two coins may go uncompared.
    notes = [it for it in comparison["notes"] if "could not be compared" in it]
    assert all(it.startswith(("1 of 4", "2 of 4")) and "repeat" in it for it in notes), notes


def test_a_marker_sets_a_tests_tolerance_and_the_message_names_it():
    write("test_marked.py", MARKED)
    code, comparison = gate("--pytest", "test_marked.py", "--head-env", "VALUE=1.01")
    (failed,) = (row for row in comparison["rows"] if row["verdict"] == "failed")
    assert code == 3 and failed["name"].endswith("test_plain")
    assert "pytest.mark.opbench(" in failed["reason"] and "YAML" not in failed["reason"]


def test_a_dropped_write_shows_under_another_name_and_in_arguments_that_a_setup_makes():
    source = """
        import os
        def add(res): res.append(2)
        def skip(residual): pass
        step = skip if "BAD" in os.environ else add
        def test_renamed(benchmark): benchmark(step, [0, 1])
        def test_pedantic(benchmark): benchmark.pedantic(step, setup=lambda: (([0, 1],), {}))
    """
    write("test_writes.py", source)
    code, comparison = gate(
        "--pytest", "test_writes.py", "--head-env", "BAD=1", "--threshold", "900%"
    )
    assert (code, [row["doubt"] for row in comparison["rows"]]) == (4, ["side_effects"] * 2)


def test_a_write_that_head_drops_keeps_the_gate_from_passing():
    call = "('BAD' in os.environ or self.cache.append(2), 1)[1]"
    write_benchmark("b.py", one_variant("A", call, "self.cache = [0, 1]"))
    code, comparison = gate("b.py", "--head-env", "BAD=1")
    (row,) = comparison["rows"]
    assert (code, row["doubt"]) == (4, "side_effects") and "base writes to cache" in row["reason"]
    assert gate("b.py", "--head-env", "BAD=1", "--allow-different-output")[0] == 0
