"""The documented commands and images, and the module as a single file."""

import doctest
import inspect
import os
import pydoc
import random
import re
import shlex
import shutil
import statistics
import subprocess
import sys

import pytest

import perceptrons
from main import COMMANDS

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
AND = [0, 0, 0, 1]
STANDARD = {"weights": 0, "bias": 1, "learning_rate": 1}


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
    variables = {"square": SQUARE, "AND": AND}
    run_readme_block(root, "display(", display=lambda *x: shown.append(x), **variables)
    assert len(shown) == 2
    for run, plot in shown:
        assert "Converged" in str(run) and plot._repr_svg_().startswith("<svg")


def run_readme_examples(root, marker, **namespace):
    """Run the doctest block that has `marker`, and return its variables."""
    blocks = (root / "README.md").read_text("utf-8").split("```")
    [block] = [block for block in blocks if marker in block]
    variables = {"Perceptron": perceptrons.Perceptron, "standard": STANDARD}
    variables |= {"square": SQUARE, "AND": AND, **namespace}
    for example in doctest.DocTestParser().get_examples(block):
        exec(example.source, variables)
    return variables


@pytest.mark.parametrize("count, updates, error", [(10, 10, 0.1), (100, 100, 0.01)])
def test_readme_random_target_has_the_published_means(root, count, updates, error):
    """The means are from Caltech's Learning From Data, homework 1."""
    variables = run_readme_examples(root, "learn_target")
    update_counts = []
    errors = []
    for _ in range(200):
        p, target = variables["learn_target"](variables["draw_points"](count))
        points = variables["draw_points"](200)
        update_counts.append(sum(p.history.updates))
        errors.append(1 - p.accuracy(points, target.predict_all(points)))
    assert updates / 2 < statistics.mean(update_counts) < updates * 2
    assert error / 2 < statistics.mean(errors) < error * 2


def generate_rows(class_count):
    rng = random.Random(0)
    samples = [[rng.gauss(0, 1), rng.gauss(0, 1)] for _ in range(30)]
    return samples, rng.choices(range(class_count), k=30)


def test_readme_mira_matches_a_plain_loop(root):
    samples, labels = generate_rows(3)
    weights = [[0, 0, 0] for _ in range(3)]  # the last of each is the bias weight
    step_sizes = []
    for sample, label in zip(samples * 3, labels * 3):
        x = [*sample, 1]
        scores = [sum(w * v for w, v in zip(row, x)) for row in weights]
        prediction = scores.index(max(scores))
        if prediction != label:
            loss = scores[prediction] - scores[label] + 1
            step_sizes.append(min(0.4, loss / (2 * sum(v * v for v in x))))
            for i, v in enumerate(x):
                weights[label][i] += step_sizes[-1] * v
                weights[prediction][i] -= step_sizes[-1] * v
    assert min(step_sizes) < max(step_sizes) == 0.4
    model_type = run_readme_examples(root, "class MIRA")["MIRA"]
    p = model_type(2, 3, **STANDARD | {"learning_rate": 0.4})
    p.train(samples, labels, epochs=3)
    for vector, bias_weight, expected in zip(p.weights, p.bias_weight, weights):
        assert [*vector, bias_weight] == pytest.approx(expected)


def test_readme_weight_decay_matches_a_plain_loop(root):
    samples, labels = generate_rows(2)
    w1 = w2 = b = 0
    for (x1, x2), label in zip(samples * 3, labels * 3):
        w1 *= 0.99
        w2 *= 0.99
        error = label - (w1 * x1 + w2 * x2 + b > 0)
        w1 += error * x1
        w2 += error * x2
        b += error
    p = run_readme_examples(root, "class WeightDecay")["WeightDecay"](2, **STANDARD)
    p.train(samples, labels, epochs=3)
    assert [*p.weights, p.bias_weight] == pytest.approx([w1, w2, b])


def test_readme_still_plot_has_the_weights_after_each_update(root):
    plots = run_readme_examples(root, "plots = ")["plots"]
    steps = [step for step in perceptrons.trace(SQUARE, AND).steps if step.updated]
    for plot, step in zip(plots, steps, strict=True):
        w1, w2 = step.weights
        formula = f"{w1}*x + {w2}*y + {step.bias_weight} = 0"
        assert formula.replace("+ -", "- ") in plot


def test_readme_libsvm_example_reads_only_the_data(root):
    variables = run_readme_examples(root, "qid")
    assert variables["samples"] == [{1: 0.5, 3: 2}, {2: 1.5}]
    assert repr(variables["labels"]) == "[1, -1]"


def test_readme_line_lesson_has_the_printed_figures(cli, root):
    [slope, intercept] = re.findall(r"(?m)^\w+ +[\d.]+ +([\d.]+)$", cli("line"))
    readme = (root / "README.md").read_text("utf-8")
    assert f"−wx/wy is {slope}" in readme and f"−wb/wy is {intercept}" in readme


@pytest.mark.skipif(not shutil.which("sed"), reason="needs sed")
def test_readme_command_truncates_the_module(root, tmp_path):
    [command] = re.findall(r"(?m)^mkdir .*", (root / "README.md").read_text("utf-8"))
    shutil.copy(root / "perceptrons.py", tmp_path)
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    text = (tmp_path / "homework/perceptrons.py").read_text("utf-8")
    assert text == truncate_module(root, "Data files")


def test_readme_adapter_is_plotted_by_column_name(root, sklearn, frames):
    data = perceptrons.read_data(root / "data/set1.train.csv")
    variables = {"data": data, "Perceptron": perceptrons.Perceptron}
    adapter = run_readme_block(root, "class Adapter", **variables)["Adapter"]()
    frame = frames.DataFrame(dict(zip("xy", zip(*data.samples))))
    adapter.fit(frame, data.labels)
    error_count = sum(adapter.predict(frame) != data.labels)
    plot = perceptrons.plot_boundary(adapter, frame[["y", "x"]], data.labels)
    assert f"misclassified ({error_count})" in plot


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
    def compute_activation(rate):
        standard = STANDARD | {"learning_rate": rate}
        return run_readme_examples(root, marker, standard=standard)["p"].activate(
            [3, 7]
        )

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
