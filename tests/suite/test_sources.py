import pytest
from commands import one_variant, opbench, write, write_benchmark


def listed(*arguments):
    done = opbench("list", *arguments)
    assert done.returncode == 0, done.stderr
    assert "Estimated run time" in done.stdout
    tables = (it.partition("--\n")[2] for it in done.stdout.split("\n\n"))
    return [line.split()[-1] for table in tables for line in table.splitlines()]


def test_a_folder_with_packages_helpers_and_other_tools_files():
    write_benchmark("b/one.py", "import helper\n" + one_variant("One", "1", parameters="n: int"))
    write("b/one.yaml", "One: {params: {n: 1}}")
    write("b/helper.py", "")
    write("b/pkg/__init__.py", "")
    write("b/pkg/util.py", "")
    two = "from . import util\n" + one_variant("Two", "1", parameters="n: int")
    write_benchmark("b/pkg/two.py", two)
    write("b/pkg/suite.yml", "Two: {params: {n: 2}}")
    write("b/pkg/mkdocs.yml", "site_name: !ENV NAME")
    write_benchmark("b/json.py", "import json\njson.dumps\n" + one_variant("Three", "1"))
    write("b/deploy.py", "open('deployed', 'w')\nraise SystemExit")
    write("b/env/pyvenv.cfg", "")
    write_benchmark("b/env/other.py", one_variant("Installed", "1"))
    assert listed("b") == ["Three", "One_n1", "Two_n2"]
    assert listed("b/pkg/two.py", "b/pkg") == ["Two_n2"]


def test_files_with_one_name_in_two_folders():
    write_benchmark("a/bench.py", one_variant("A", "1"))
    write_benchmark("b/bench.py", one_variant("B", "1"))
    assert listed("a", "b") == ["A", "B"]


def test_helpers_with_one_name_in_two_folders_are_not_mixed_up():
    for name in "AB":
        write(f"{name}/helpers.py", f"name = {name!r}")
        write_benchmark(f"{name}/bench_{name}.py", "import helpers\n" + one_variant(name, "1"))
    assert "in place of its own helpers.py" in opbench("list", "A", "B").stderr


def test_one_config_serves_two_files():
    for name in "AB":
        write_benchmark(f"{name}.py", one_variant(name, "1", parameters="n: int"))
    write("suite.yaml", "A: {params: {n: 1}}\nB: {params: {n: 2}}")
    assert listed("B.py") == ["B_n2"]


def test_an_explicit_config_replaces_the_default_and_chooses_the_operators():
    write_benchmark("b.py", one_variant("A", "1", parameters="n=0") + one_variant("B", "1"))
    write("b.yaml", "A: {params: {n: 1}}")
    write("other/c.yaml", "A: {params: {n: 2}}")
    assert listed("b.py") == ["A_n1", "B"]
    assert listed("b.py", "--config", "other/c.yaml") == ["A_n2"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "no class is marked @opbench.register"),
        ("def broken(:", "SyntaxError"),
        ("import absent_module", "No module named 'absent_module' (b.py:3)"),
        ("os.abort()", "SIGABRT"),
        ("opbench.run(__file__)", "under `if __name__"),
        (one_variant("A", "1") * 2, "two benchmarks are called A"),
        (one_variant("A", "1", parameters="n"), "A needs a value for n"),
        ("@opbench.register\nclass A(opbench.Benchmark): pass", "no method marked"),
    ],
)
def test_an_unusable_file(source, message):
    write_benchmark("b.py", source)
    done = opbench("run", "b.py")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
