"""The documented commands and images, and the module as a single file."""

import doctest
import inspect
import os
import pydoc
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import perceptrons
from main import COMMANDS


def test_readme_commands_print_the_documented_output(cli, root, tmp_path):
    shutil.copytree(root / "data", tmp_path / "data")
    readme = (root / "README.md").read_text("utf-8")
    examples = re.findall(
        r"^(?:\$ )?python3 main\.py(.*)\n((?:(?![$`]|python3|rsvg).*\n)*)", readme, re.M
    )
    assert len(examples) >= 5
    for command, documented in examples:
        printed = cli(*shlex.split(command.split(">")[0], comments=True)).splitlines()
        assert [
            line for line in documented.splitlines() if line not in [*printed, "..."]
        ] == []


def run_readme_block(root, marker, **namespace):
    """Run the code block that has `marker`, and return its variables."""
    blocks = re.findall(
        r"(?s)```python\n(.*?)```", (root / "README.md").read_text("utf-8")
    )
    [block] = [block for block in blocks if marker in block]
    exec(block, namespace)
    return namespace


def test_readme_display_loop_shows_a_trace_and_a_plot(root):
    shown = []
    square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    variables = {"square": square, "AND": [0, 0, 0, 1]}
    run_readme_block(root, "display(", display=lambda *x: shown.append(x), **variables)
    assert len(shown) == 2
    for run, plot in shown:
        assert "Converged" in str(run) and plot._repr_svg_().startswith("<svg")


def test_readme_adapter_works_in_sklearn(root, sklearn):
    data = perceptrons.read_data(root / "data/set1.train.csv")
    variables = {"data": data, "Perceptron": perceptrons.Perceptron}
    result = run_readme_block(root, "class Adapter", **variables)
    assert len(result["scores"]) == 5 and result["scores"].mean() > 0.9
    assert result["search"].best_score_ >= result["scores"].mean()
    assert len(set(result["search"].cv_results_["mean_test_score"])) == 2


@pytest.mark.parametrize(
    "marker", ["mistakes = ", "class OneVsRest", "iter_epochs(square", "voters"]
)
def test_readme_rule_weights_scale_with_learning_rate(root, marker):
    blocks = (root / "README.md").read_text("utf-8").split("```")
    [example_block] = [block for block in blocks if marker in block]

    def compute_activation(rate):
        names = {"Perceptron": perceptrons.Perceptron, "AND": [0, 0, 0, 1]}
        names["square"] = [[0, 0], [0, 1], [1, 0], [1, 1]]
        names["standard"] = {"weights": 0, "bias": 1, "learning_rate": rate}
        for example in doctest.DocTestParser().get_examples(example_block):
            exec(example.source, names)
        return names["p"].activate([3, 7])

    full_rate, half_rate = compute_activation(1), compute_activation(0.5)
    assert full_rate != half_rate
    assert full_rate == (
        [2 * a for a in half_rate] if marker == "class OneVsRest" else 2 * half_rate
    )


def check_snapshot(root, name, actual):
    snapshot_path = root / "tests/snapshots" / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot_path.write_bytes(actual)
    assert actual == snapshot_path.read_bytes(), (
        "see tests/README.md to update the snapshots"
    )


@pytest.mark.parametrize(
    "command, name",
    [
        ("", "overview.svg"),
        ("line", "line.svg"),
        ("trace data/gates/and.csv --margin 0 --out graphs", "and.steps.svg"),
    ],
)
def test_snapshots_are_current(cli, root, tmp_path, command, name):
    shutil.copytree(root / "data", tmp_path / "data")
    cli(*command.split())
    check_snapshot(root, name, (tmp_path / "graphs" / name).read_bytes())


def test_xor_snapshot_is_current(root):
    xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    kernel = perceptrons.polynomial_kernel(2)
    p = perceptrons.KernelPerceptron(2, kernel=kernel, margin=0)
    p.train(*xor)
    plot = perceptrons.plot_boundary(p, *xor, title="XOR, with a kernel")
    check_snapshot(root, "xor.svg", plot.encode())


@pytest.mark.parametrize("command", COMMANDS)
def test_help_example_runs_without_the_data_directory(cli, root, write, command):
    main = write((root / "main.py").read_text("utf-8"), "installed/main.py")
    write((root / "perceptrons.py").read_text("utf-8"), "installed/perceptrons.py")
    help_text = cli(*command.split(), "--help", main=main)
    examples = re.findall(r"(?m)^  python3 main.py ([^>\n]*)", help_text)
    assert examples[-1].startswith(command)
    for example in examples:
        assert cli(*example.split(), main=main)


def run_isolated(directory, module_text, program):
    (directory / "perceptrons.py").write_text(module_text, "utf-8")
    command = [sys.executable, "-S", "-E", "-B", "-c", program]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert process.stderr == ""
    return process.stdout


def test_module_works_when_copied_alone(root, tmp_path):
    program = """
from perceptrons import *
write_data(generate_data(seed=0), "a.csv")
data = read_data("a.csv")
save_model(fit(data.samples, data.labels), "m.json")
plot_boundary(load_model("m.json"), data.samples, data.labels).save("a.svg")
print(load_model("m.json").predict([9, 1]))"""
    assert (
        run_isolated(tmp_path, (root / "perceptrons.py").read_text("utf-8"), program)
        == "1\n"
    )
    assert sorted(os.listdir(tmp_path)) == [
        "a.csv",
        "a.svg",
        "m.json",
        "perceptrons.py",
    ]


def truncate_module(root, banner):
    text = (root / "perceptrons.py").read_text("utf-8")
    return text[: text.index(f"# === {banner} =")]


@pytest.mark.parametrize("command", ["", "line", "trace data/gates/and.csv"])
def test_coursework_commands_need_no_fitting_section(
    cli, root, write, tmp_path, command
):
    main = write((root / "main.py").read_text("utf-8"), "main.py")
    write(truncate_module(root, "Fitting and evaluation"), "perceptrons.py")
    shutil.copytree(root / "data", tmp_path / "data")
    assert cli(*command.split(), main=main) == cli(*command.split())


def test_coursework_library_runs_the_readme_examples(root, write, tmp_path):
    readme = (root / "README.md").read_text("utf-8")
    examples = readme[: readme.index("## Classify your own file")]
    for name in "Perceptron", "trace", "plot_boundary", "KernelPerceptron":
        assert f"{name}(" in examples
    write(examples, "examples.md")
    program = """
import doctest, re
print(doctest.testfile("examples.md", False, encoding="utf-8").failed)
text = open("examples.md", encoding="utf-8").read()
square, AND, display = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1], lambda *_: None
for block in re.findall(r"(?s)```python\\n(?!>>>)(.*?)```", text):
    exec(block)"""
    assert run_isolated(tmp_path, truncate_module(root, "Data files"), program) == "0\n"


@pytest.mark.parametrize(
    "banner", re.findall(r"(?m)^# === (.*?) =", inspect.getsource(perceptrons))[1:]
)
def test_module_can_be_truncated_at_any_banner(root, tmp_path, banner):
    program = """
import builtins, dis, doctest, perceptrons
from perceptrons import *
print(doctest.testmod(perceptrons).failed)
def missing(code):
    names = {i.argval for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL"}
    inner = [missing(c) for c in code.co_consts if hasattr(c, "co_code")]
    return names.union(*inner) - {*vars(perceptrons), *vars(builtins)}
print(missing(compile(open("perceptrons.py", encoding="utf-8").read(), "", "exec")))"""
    assert (
        run_isolated(tmp_path, truncate_module(root, banner), program) == "0\nset()\n"
    )
    assert os.listdir(tmp_path) == ["perceptrons.py"]


def test_star_import_exports_only_module_names():
    names = {}
    exec("from perceptrons import *", names)
    del names["__builtins__"]
    assert {value.__module__ for value in names.values()} == {"perceptrons"}
    assert set(re.findall(r"\w+_\w+", perceptrons.__doc__)) - {"learning_rate"} <= set(
        names
    )


@pytest.mark.parametrize("name", perceptrons.__all__)
def test_each_public_docstring_has_an_example(name):
    item = getattr(perceptrons, name)
    members = [member for key, member in vars(item).items() if not key.startswith("_")]
    for documented in [item, *filter(inspect.isfunction, members)]:
        assert ">>>" in inspect.getdoc(documented)


def test_large_results_have_a_short_repr():
    data = perceptrons.generate_data(2000, spread=(5, 5), seed=0)
    p = perceptrons.Perceptron(2)
    history = p.train(data.samples[:9] * 2, [0] * 9 + [1] * 9)
    run = perceptrons.trace(data.samples, data.labels, epochs=1)
    plot = perceptrons.plot_history(history)
    wide = perceptrons.Perceptron(1000)
    for value in data, history, run, plot, wide, perceptrons.learn_line():
        assert len(repr(value)) < 100


@pytest.mark.parametrize("name", ["main.py", "perceptrons.py"])
def test_first_new_syntax_line_names_the_required_python(root, name):
    first = re.search(r"(?m)^(lazy|type) .*", (root / name).read_text("utf-8"))
    assert "needs Python 3.15 or later" in first[0]


def test_module_help_lists_no_private_function():
    text = pydoc.render_doc(perceptrons, renderer=pydoc.plaintext)
    assert "    learn_line(" in text
    assert not re.search(r"(?m)^    (class )?_[a-zA-Z]\w*\(", text)
