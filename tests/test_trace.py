"""`trace`, in the library and on the command line."""

import csv
import random
import re
from fractions import Fraction
from types import SimpleNamespace

import pytest

from perceptrons import Perceptron, format_exact, trace

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_floats_are_converted_to_exact_decimals():
    p = trace(SQUARE, [0, 0, 0, 1], tie=1, learning_rate=0.1).perceptron
    assert [*p.weights, p.bias_weight] == [Fraction(n, 10) for n in (2, 1, -3)]
    assert len(p.history.updates) == 6


def test_step_has_activation_before_and_weights_after():
    run = trace([[1, 2], [-1, 2], [0, -1]], [1, 0, 0], weights=[1, -0.8], bias=0, tie=1)
    assert [step.activation * 5 for step in run.steps[:3]] == [-3, 2, 4]
    assert [[5 * w for w in step.weights] for step in run.steps[:3]] == [
        [10, 6],
        [15, -4],
        [15, 1],
    ]
    assert [step.updated for step in run.steps] == [True] * 3 + [False] * 3


@pytest.mark.parametrize(
    "options, epochs", [({}, 1), ({"epochs": 7}, 7), ({"keep": "average"}, 100)]
)
def test_cycle_stops_only_a_default_run(options, epochs):
    run = trace(SQUARE, [0, 1, 1, 0], margin=0, **options)
    assert (run.steps[-1].epoch, run.repeated) == (epochs, not options)


@pytest.mark.parametrize(
    "labels, classes", [([10, 9], (9, 10)), (["Yes", "no"], ("no", "Yes"))]
)
def test_classes_are_sorted_numerically_or_alphabetically(labels, classes):
    assert trace([[0], [1]], labels).start.classes == classes


@pytest.mark.parametrize(
    "command, expected, unexpected",
    [
        (
            "and",
            "Converged after 10 updates in 6 epochs; Novikoff's mistake bound is 51",
            "Not",
        ),
        (
            "and --tie 1 --rate 0.1",
            "Final weights: w = (0.2, 0.1), bias weight -0.3",
            "0000",
        ),
        ("and --rate 1/3", "w = (2/3, 1/3), bias weight -2/3", "0.3"),
        ("and --margin 0 --summary", "w = (3, 2), bias weight -4", "activation"),
        ("and --weights -1 -1/2", "Initial weights: w = (-1, -0.5)", "mistake bound"),
        ("and --bias-weight -1", "Converged", "mistake bound"),
        ("and --margin 1", "Converged", "mistake bound"),
        ("and --bias 2", "Converged", "mistake bound"),
        ("and --epochs 2", "separable.\nThe epoch limit", "Not linearly"),
        ("and --bias 0", "without --bias 0", "--epochs"),
        (
            "xor --bias 0",
            "Not linearly separable, through the origin or otherwise",
            "--bias 0",
        ),
        ("and --weights 0", "w = (2, 1), bias weight -2", "Not"),
        ("or --classes 1.0 0", "Positive class: 0", "Not"),
        ("and --tie 1", "Positive class: 1; negative: 0; on a tie: 1", "Not"),
        ("and --classes 1 0", "Positive class: 0; negative: 1; on a tie: 1", "Not"),
        ("and --fixed-bias", "without --bias 0 or --fixed-bias", "--epochs"),
        ("or --fixed-bias", "Converged", "mistake bound"),
        ("and --rate 1/1234567890123", "rate ~8.1e-13", "/"),
        ("and --rate 1e99", "w = (~2e+99, ~1e+99)", "00000"),
        ("xor --shuffle", "in 100 epochs.", "cycle"),
        ("xor", "try fit --kernel", "--epochs"),
        (
            "xor --margin 0",
            "Accuracy on the training rows: 50.0% (2 of 4)",
            "mistake bound",
        ),
        (
            "xor",
            "no hyperplane separates these rows:\n  row 1: (0, 0), label 0\n  row 2",
            "mistake bound",
        ),
        (
            "xor --margin 0",
            "Misclassified rows: 2 of 4\n  row 2: (0, 1), label 1\n  row 3",
            "mistake bound",
        ),
    ],
)
def test_command_output_matches_the_run(cli, root, command, expected, unexpected):
    gate, *options = command.split()
    output = cli("trace", root / f"data/gates/{gate}.csv", *options)
    assert expected in output and unexpected not in output


def test_table_has_a_line_per_step(cli, root):
    lines = cli("trace", root / "data/gates/and.csv").splitlines()
    steps = [line.split() for line in lines if line[:5].strip().isdigit()]
    assert len(steps) == 24 and sum("update" in step for step in steps) == 10
    assert steps[3] == "1 1 1 1 0 0 (1, 1) 1 <- update".split()


def test_mit_6036_averaged(cli, write):
    output = cli(
        "trace",
        write("2 5 +1\n3 2 -1\n9 6 +1\n12 5 -1"),
        "--margin",
        0,
        "--keep",
        "average",
    )
    assert "Averaged weights: w = (-22.1925, 34.06), bias weight -2.1725" in output


def test_multiclass_trace_lists_classes_and_weights(cli, write):
    path = write("kind,x,junk\nb,1,5\nA,-1,5\nc,9,5")
    output = cli(
        "trace", path, "--label", "KIND", "--features", 2, "--weights", -1, 0, 1
    )
    assert (
        "A, b, c" in output
        and "w = ((-1), (0), (1))" in output
        and "mistake bound" not in output
    )
    assert "one of" in cli(
        "trace", path, "--label", 1, "--classes", "a", "z", fails=True
    )


def test_summary_has_the_weights_after_each_epoch(cli, root):
    output = cli("trace", root / "data/gates/and.csv", "--summary", "--csv")
    assert output.split("\n")[1:] == [
        "1,1,1,1,1",
        "2,3,2,1,0",
        "3,3,2,1,-1",
        "4,2,2,2,-1",
        "5,1,2,1,-2",
        "6,0,2,1,-2",
        "",
    ]


def test_printed_trace_matches_the_command(cli, root):
    run = trace(SQUARE, [0, 0, 0, 1], shuffle=True, seed=3)
    assert str(run) in cli(
        "trace", root / "data/gates/and.csv", "--shuffle", "--seed", 3
    )
    assert str(run) != str(trace(SQUARE, [0, 0, 0, 1], shuffle=True))
    for step, line in zip(run.steps, list(run.table())[1:]):
        assert line.split()[1:4] == [*map(str, step.sample), str(step.label)]


def test_csv_has_one_number_per_cell(cli, write):
    output = cli("trace", write("=a,b,y\n1/4,0,p\n0,-1,q\n1,1,r"), "--csv")
    rows = list(csv.DictReader(output.splitlines()))
    assert rows[0]["'=a"] == "0.25" and rows[1]["guess"] == "p"
    assert (
        rows[1]["weight 2 after (q)"] == "-1" and rows[1]["weight 2 after (p)"] == "1"
    )
    assert rows[1]["bias weight after (q)"] == "1" and None not in rows[1]
    assert [row["update"] for row in rows[:2]] == ["", "<- update"]


def test_classes_option_filters_both_files(cli, write):
    train = write("x,kind\n1,a\n-1,b\n5,c\n6,c\n")
    test = write("kind,x\na,3\nb,2\nb,-3\nc,0\n", "test.csv")
    output = cli("trace", train, "--classes", "b", "a", "--test", test)
    assert (
        "Excluded 2 rows of other" in output
        and "test.csv: Excluded 1 row of other" in output
    )
    assert "test.csv: 66.7% (2 of 3)" in output
    test = write("kind,x\nd,0\n", "test.csv")
    assert "'d' is not one of" in cli("trace", train, "--test", test, fails=True)


def test_test_file_is_scored_exactly(cli, write):
    path = write("0.1,0.2,0\n1.5,1,1\n")  # floats would put 0.1 + 0.2 above 0.3
    output = cli(
        "trace", path, "--test", path, "--weights", 1, 1, "--bias-weight", -0.3
    )
    assert "table.csv: 100.0%" in output


@pytest.mark.parametrize("minus", ["-", "\N{MINUS SIGN}"])
def test_plus_is_the_positive_class(minus):
    assert trace([[0], [1]], ["+", minus]).start.classes == (minus, "+")


def test_long_run_is_summarized_by_default(cli, write):
    rng = random.Random(0)
    rows = [[rng.randrange(9) for _ in range(30)] + [i % 2] for i in range(300)]
    path = write("\n".join(",".join(map(str, row)) for row in rows))
    brief = cli("trace", path, "--epochs", 2)
    assert len(brief) < 3000 and "24 more" in brief and "--steps" in brief
    whole = cli("trace", path, "--epochs", 2, "--steps")
    assert whole.count("\n") > 600 and "24 more" not in whole
    assert cli("trace", path, "--epochs", 2, "--csv").count("\n") == 601
    assert "activation" in cli("trace", path, "--epochs", 1)


def test_plots_are_written_only_on_request(cli, root, tmp_path):
    cli("trace", root / "data/gates/or.csv")
    assert list(tmp_path.iterdir()) == []
    cli("trace", root / "data/gates/or.csv", "--out", "pictures")
    names = sorted(path.name for path in (tmp_path / "pictures").iterdir())
    assert names == [
        f"or.{x}.svg" for x in "boundary errors history steps trail".split()
    ]
    cli(
        "trace",
        root / "data/gates/or.csv",
        "--out",
        ".",
        "--test",
        root / "data/gates/and.csv",
    )
    assert ">test<" in (tmp_path / "or.errors.svg").read_text()


def test_only_numbers_over_12_characters_are_rounded():
    assert format_exact(Fraction("1.2345678901")) == "1.2345678901"
    assert format_exact(Fraction("-1.2345678901")) == "~-1.23457"


def test_jupyter_displays_the_printed_text():
    run, shown = trace(SQUARE, [0, 0, 0, 1]), []
    run._repr_pretty_(SimpleNamespace(text=shown.append), False)
    assert shown == [str(run)]


def test_wide_characters_are_aligned():
    run = trace(SQUARE, ["いいえ", "いいえ", "いいえ", "好"], names=["密度", "ＡＢ"])
    lines = [line.removesuffix("  <- update") for line in run.table()]
    assert len({len(line.encode("gbk")) for line in lines}) == 1  # two bytes if wide


@pytest.mark.parametrize(
    "rows, options, final",
    [
        ("2,3,-1", "-1 +1 --weights 1 1", "(-1, -2), bias weight -1"),
        (
            "1,2,C\n2,0,A",
            "A B C --weights 0 0 1 1 0 1 --bias 0",
            "((2, 0), (0, -1), (-1, 3))",
        ),
        ("1,0,a", "a b c --tie 1", "((1, 0), (0, 0), (-1, 0)), bias weight (1, 0, -1)"),
        ("1,0,a", "a b c --weights 0", "((0, 0), (0, 0), (0, 0))"),
        ("x1,x2,y\n1,2,1\n2,0,1", "0 1", "(1, 2), bias weight 1"),
        ("1,2,0\n2,0,0", "0 1", "(0, 0), bias weight 0"),
        ("label,a,b\n1,0,1\n0,1,1", "0 1", "(-1, 0), bias weight 0"),
    ],
)
def test_exam_questions(cli, write, rows, options, final):
    output = cli("trace", write(rows), "--epochs", 1, "--classes", *options.split())
    assert f"Final weights: w = {final}" in output


@pytest.mark.parametrize("rows", ["2,3,-1", "1,0,a", "1,2,1\n2,0,1", "x,label\n1,0"])
def test_single_class_error_names_the_classes_option(cli, write, rows):
    message = cli("trace", write(rows), fails=True)
    assert "--classes" in message and "continuous" not in message


@pytest.mark.parametrize("classes", ["ham spma", "ham", "ham spam HAM"])
def test_misspelled_classes_are_rejected(cli, write, classes):
    path = write("1,ham\n2,spam\n")
    assert "class" in cli("trace", path, "--classes", *classes.split(), fails=True)


def test_unlabelled_rows_are_predicted_exactly(cli, write):
    path = write("a,b,y\n0,0,no\n1,1,yes\n")
    new = write("b,a\n0.1,0.2\n?,1\n0.2,0.2\n", "table.trail.svg")  # 0.1 + 0.2 is a tie
    options = ["--weights", 1, 1, "--bias-weight", -0.3, "--predict", new]
    output = cli("trace", path, *options)
    assert output.endswith(
        "row 1: no\n  row 2: none, for a missing value\n  row 3: yes\n"
    )
    assert "would replace" in cli("trace", path, *options, "--out", ".", fails=True)
    assert "not allowed" in cli("trace", path, *options, "--csv", fails=True)


@pytest.mark.parametrize("options", [[], ["--bias", 0]])
@pytest.mark.parametrize("third", "bc")
def test_conflicting_labels_are_reported(cli, write, options, third):
    output = cli("trace", write(f"1.5,a\n2,{third}\n1.50,b\n"), *options)
    assert output.endswith(
        "misclassified:\n  row 1: (1.5), label a\n  row 3: (1.5), label b\n"
    )
    assert "kernel" not in output


def test_multiclass_non_convergence_gets_a_suggestion(cli, write):
    path = write("1,a\n4,a\n2,b\n3,c\n")
    output = cli("trace", path)
    assert "try --shuffle" in output and "--classes A B" in output
    output = cli("trace", path, "--shuffle")
    assert "try --shuffle" not in output and "--epochs" in output
    assert "Not linearly separable" in cli("trace", path, "--classes", "a", "b")


def test_float32_is_read_by_its_digits(np, frames):
    rows = [[0.1, 0.2], [1.5, 1]]  # 0.1 + 0.2 - 0.3 is a tie
    array = np.array(rows, np.float32)
    frame = frames.DataFrame({"a": array[:, 0], "b": [0.2, 1.0]})
    for samples in array, list(array), [list(row) for row in array], frame:
        weights = np.ones(2, np.float32)
        run = trace(samples, [0, 1], weights=weights, bias_weight=np.float32(-0.3))
        assert run.samples[0] == [Fraction(1, 10), Fraction(1, 5)]
        assert run.perceptron.history.updates == [0]
        assert run.predict_all(samples) == [0, 1]


def test_printed_trace_ends_with_the_diagnosis_of_the_command(cli, root):
    run = trace(SQUARE, [0, 1, 1, 0])
    assert cli("trace", root / "data/gates/xor.csv").endswith(f"{run}\n")
    assert "Not linearly separable" in str(run)
    assert str(run).startswith("\n".join(run.table()) + "\n\nFinal weights")


@pytest.mark.parametrize("options", [{"bias": 0}, {"fixed_bias": True}])
@pytest.mark.parametrize("tie, rows", [(0, ["2", "3", "4"]), (1, ["1"])])
def test_diagnosis_without_a_bias_is_through_the_origin(options, tie, rows):
    run = trace(SQUARE, [0, 0, 0, 1], tie=tie, **options)
    text = "\n".join(run.diagnose_convergence())
    assert text.startswith("Not linearly separable through the origin")
    assert re.findall(r"row (\d)", text) == rows and "shuffle" not in text


def test_separable_through_the_origin_needs_no_bias():
    run = trace([[2, 3], [2, 1]], [1, 0], bias=0, epochs=1)
    text = "\n".join(run.diagnose_convergence())
    assert "are linearly separable through the origin" in text and "--bias" not in text


@pytest.mark.parametrize("options", [{"epochs": 1}, {"margin": 0}])
def test_run_without_mistakes_gets_no_suggestion(options):
    run = trace(SQUARE, [0, 1, 1, 1], bias=0, **options)
    assert not run.perceptron.history.converged and run.wrong == []
    assert "No row is misclassified" in str(run) and "--" not in str(run)


@pytest.mark.parametrize("seed", range(150))
def test_scaled_integers_match_fraction_arithmetic(seed):
    rng = random.Random(seed)
    units = [1, Fraction(1, 3), Fraction(1, 10), Fraction(7, 60), 10**140]
    units += [Fraction(1, 10**140), Fraction(1, 3**330)]
    units = rng.sample(units, 2)

    def draw_numbers(count, low=-3):
        return [rng.randint(low, 3) * rng.choice(units) for _ in range(count)]

    class_count = rng.choice([2, 2, 3, 4])
    rows = [draw_numbers(2) for _ in range(rng.randint(2, 6))]
    labels = [rng.randrange(class_count) for _ in rows]
    weights = [draw_numbers(2) for _ in range(class_count)]
    options = {
        "classes": class_count,
        "weights": weights if class_count > 2 else weights[0],
        "bias": draw_numbers(1)[0],
        "bias_weight": draw_numbers(1)[0],
        "fixed_bias": rng.random() < 0.2,
        "learning_rate": draw_numbers(1, low=1)[0],
        "tie": rng.randrange(2),
        "margin": rng.choice([None, 0, *draw_numbers(1, low=1)]),
    }
    keep = rng.choice(["last", "average", "best"])
    loop_options = {"epochs": 5, "shuffle": rng.random() < 0.5, "seed": seed}
    loop_options["restart"] = keep != "average" and rng.random() < 0.3
    run = trace(rows, labels, keep=keep, **options, **loop_options)

    expected_steps = list(Perceptron(2, **options).steps(rows, labels, **loop_options))
    assert list(run.steps) == expected_steps and run.steps == expected_steps
    assert (
        run.steps[::-2] == expected_steps[::-2] and run.steps[-1] == expected_steps[-1]
    )
    p = Perceptron(2, **options)
    assert p.train(rows, labels, keep=keep, **loop_options) == run.perceptron.history
    for name in "weights", "bias_weight", "bias", "learning_rate", "margin":
        assert getattr(run.perceptron, name) == getattr(p, name)
    assert run.wrong == [i for i, x in enumerate(rows) if p.predict(x) != labels[i]]


def test_initial_weights_may_be_any_ordered_iterable():
    run = trace(SQUARE, [0, 0, 0, 1], weights={"a": 0.1, "b": 0.2}.values())
    assert run.start.weights == [Fraction(1, 10), Fraction(1, 5)]


@pytest.mark.parametrize(
    "text, options, expected_message",
    [
        ("text,label\ngood film,1\nbad film,0\n", [], '"Bag of words" in README'),
        ("1,2,a\n3,4,b\n", ["--weights", -2, -2, 0], "length 2, got 3.*--bias-weight"),
        ("1,a\n2,b\n3,c\n", ["--weights", 1, 2], "length 3, got 2.*--bias-weight"),
        ("x,y\n1.5,2.5\n2.5,3.5\n", [], "--label.*add a label column"),
    ],
)
def test_error_names_its_remedy(cli, write, text, options, expected_message):
    assert re.search(expected_message, cli("trace", write(text), *options, fails=True))


@pytest.mark.parametrize("features", ["1,2", "1,2,3"])
def test_missing_boundary_plot_is_explained(cli, write, features):
    argv = "trace", write("1,2,3,a\n4,5,7,b\n"), "--features", features, "--out", "."
    assert ("needs two features" in cli(*argv)) == (features == "1,2,3")


def test_csv_output_notes_exclusions_on_stderr(cli, write):
    path = write("x,label\n1,a\n?,a\n-1,b\n")
    note = "Excluded 1 row with a missing value: line 3"
    assert cli("trace", path, "--csv", note=note).startswith("epoch,x,label")


@pytest.mark.parametrize(
    "labels, options, has_margin, has_bound",
    [
        ([0, 0, 0, 1], {}, True, True),
        ([0, 0, 0, 1], {"epochs": 2}, True, True),
        ([0, 0, 0, 1], {"weights": [1, 1], "epochs": 1}, True, False),
        ([0, 0, 0, 1], {"classes": 3}, True, False),
        ([0, 1, 1, 0], {}, False, False),
        ([0, 1, 1, 2], {}, False, False),
        ([1, 1, 1, 1], {"classes": 2}, False, False),
    ],
)
def test_margin_and_bound_are_printed_if_they_exist(
    labels, options, has_margin, has_bound
):
    text = str(trace(SQUARE, labels, **options))
    margins = re.findall("Geometric margin.*: (.*)", text)
    assert margins == [f"{17**-0.5:.4f}"] * has_margin
    assert re.findall(r"mistake bound is (\d+)", text) == ["51"] * has_bound
