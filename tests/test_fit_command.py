"""`fit` and `predict` on the command line."""

import gc
import io
import json
import os
import random
import signal
import subprocess
import sys
from contextlib import redirect_stdout

import pytest

import main
from perceptrons import evaluate, fit, load_model, read_data


def make_noisy_csv(count, width=2):
    rng, names = random.Random(0), [f"f{i}" for i in range(width)]
    labels = ["no" if i % 3 else "yes" for i in range(count)]
    rows = ([*(str(rng.gauss(len(kind), 1)) for _ in names), kind] for kind in labels)
    return "\n".join(map(",".join, [[*names, "kind"], *rows]))


@pytest.mark.parametrize(
    "count, options, method, scored",
    [
        (19, [], "own training rows", 19),
        (20, [], "5-fold", 20),
        (1000, [], "5-fold", 1000),
        (1001, [], "20% holdout", 200),
        (12, ["--folds", 3], "3-fold", 12),
        (60, ["--holdout", 0.5], "50% holdout", 30),
        (60, ["--test", "table.csv"], "table.csv", 60),
    ],
)
def test_evaluation_method_depends_on_size_and_options(
    cli, write, tmp_path, count, options, method, scored
):
    report = json.loads(cli("fit", write(make_noisy_csv(count)), "--json", *options))
    assert method in report["method"] and (report["rows"], report["scored"]) == (
        count,
        scored,
    )
    assert (report["label"], report["features"]) == ("kind", ["f0", "f1"])
    assert report["classes"] == ["no", "yes"]
    unseen = "did not train on" in (tmp_path / "graphs/table.boundary.svg").read_text()
    assert unseen == ("holdout" in method)


def test_report_matches_known_counts(cli, write):
    train = write("id,x,kind\n1,0,a\n2,1,a\n3,2,a\n4,3,?\n5,10,b\n6,11,b\n")
    output = cli(
        "fit", train, "--test", write("kind,x\na,0\nb,0\nb,1\nb,11\n", "test.csv")
    )
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert lines[1:3] == [
        "Label: kind, with 2 classes: a (3), b (2)",
        "Features (1): x",
    ]
    assert "id (row numbers" in output and "missing value: line 5" in output
    assert (
        "Accuracy: 50.0% (2 of 4)" in output
        and "Baseline: 25.0%, by always predicting a" in output
    )
    assert "a 1 0 33.3% 100.0%" in lines and "b 2 1 100.0% 33.3%" in lines


def test_noise_scores_at_chance(cli, write):
    rng = random.Random(0)
    rows = (
        f"{i},{','.join(str(rng.random()) for _ in range(80))},{i // 30}"
        for i in range(60)
    )
    path = write("\n".join([f"id,{','.join(f'f{i}' for i in range(80))},label", *rows]))
    assert json.loads(cli("fit", path, "--json"))["accuracy"] < 0.7


@pytest.mark.parametrize(
    "width, plots", [(2, ["boundary", "history"]), (3, ["history"])]
)
def test_saved_model_is_trained_on_every_row(cli, write, tmp_path, width, plots):
    path = write(make_noisy_csv(50, width))
    cli("fit", path, "--holdout", 0.5, "--save", "m.json", "--seed", 4)
    data = read_data(path)
    p = fit(data.samples, data.labels, seed=4)
    assert load_model(tmp_path / "m.json").weights == p.weights
    assert cli("predict", "m.json", path).split() == list(map(p.predict, data.samples))
    assert sorted(os.listdir(tmp_path / "graphs")) == [
        f"table.{name}.svg" for name in plots
    ]


@pytest.mark.parametrize(
    "low, high, printed",
    [
        ("-1", "+1", ["-1", "+1"]),
        ("-", "+", ["-", "+"]),
        ("0.000", "1.000", ["0", "1"]),
        ("=A1", "-2+3", ["'=A1", "'-2+3"]),
        ("é", "\x1b[2J", ["é", r"\x1b[2J"]),
    ],
)
def test_predictions_are_one_escaped_line_per_row(cli, write, low, high, printed):
    assert "\x1b" not in cli(
        "fit", write(f"x,kind\n0,{low}\n9,{high}\n"), "--save", "m.json"
    )
    output = cli("predict", "m.json", write("X,note\n0,a\n,b\n9,c\n"), note="1 row")
    assert output.splitlines() == [printed[0], '""', printed[1]]


@pytest.mark.parametrize(
    "options",
    [
        ["--save", "./table.csv"],
        ["--save", "link.csv"],
        ["--save", "table.history.svg", "--test", "table.history.svg"],
        ["--out", ".", "--test", "table.history.svg"],
        ["--save", "graphs/table.history.svg"],
    ],
)
def test_no_output_replaces_an_input(cli, write, tmp_path, options):
    paths = write(make_noisy_csv(9)), write(make_noisy_csv(9), "table.history.svg")
    os.link(paths[0], tmp_path / "link.csv")
    assert "would replace" in cli("fit", "table.csv", *options, fails=True)
    assert {path.read_text() for path in paths} == {make_noisy_csv(9)}


@pytest.mark.parametrize(
    "argv, expected_message",
    [
        ("fit absent.csv", "absent.csv: No such file"),
        ("fit table.csv --encoding nonsense", "nonsense"),
        ("fit table.csv --folds 0", "folds must be an integer >= 2, got 0"),
        ("fit table.csv --holdout nan", "holdout"),
        ("fit table.csv --folds 2 --holdout .5", "not allowed"),
        ("fit table.csv --save absent/m.json", "absent/m.json: No such file"),
        ("fit table.csv --out table.csv", "table.csv"),
        ("predict table.csv table.csv", "not a model file"),
        ("trace table.csv --rate 1/0", "--rate"),
        ("fitt table.csv", "fitt"),
        ("fit table.csv --header perhaps", "--header"),
        ("fit table.csv --ignore nothing", "no column 'nothing'"),
        ("trace table.csv --rate 1e99999999", "limited to 40 characters"),
        ("trace table.csv --weights 1e-5000 1", "exponent to 2 digits"),
        ("trace table.csv --bias 0 --bias-weight -1", "--bias-weight would do nothing"),
        ("trace table.csv --restart --keep average", "restart"),
        ("generate big --points 1000000000", "at most 5,000,000"),
        ("generate big --sets 1000000000", "at most 10,000"),
    ],
)
def test_invalid_arguments_are_reported(cli, write, argv, expected_message):
    write(make_noisy_csv(9))
    assert expected_message in cli(*argv.split(), fails=True)


def test_save_replaces_only_a_model(cli, write):
    other = write("my notes", "other.csv")
    assert "not a model" in cli(
        "fit", write(make_noisy_csv(9)), "--save", other, fails=True
    )
    assert other.read_text() == "my notes"
    for seed in 0, 1:
        assert "m.json" in cli("fit", "table.csv", "--save", "m.json", "--seed", seed)


def test_files_without_inode_numbers_are_distinguished(cli, write, root):
    wrapper_source = f"""
import os, runpy, sys
sys.path.insert(0, {str(root)!r})
stat = os.stat
def no_inode(*args, **more):
    mode, _, *rest = stat(*args, **more)
    return os.stat_result([mode, 0, *rest])
os.stat = no_inode
runpy.run_module("main", run_name="__main__")"""
    wrapper = write(wrapper_source, "drive.py")
    train, test = write(make_noisy_csv(9)), write(make_noisy_csv(6), "test.csv")
    for _ in range(2):  # the second time, the plots exist
        report = json.loads(cli("fit", train, "--test", test, "--json", main=wrapper))
        assert report["scored"] == 6
    assert "would replace" in cli(
        "fit", train, "--save", train, main=wrapper, fails=True
    )


def make_mixed_csv(count):
    lines = ["age,town,note,label"]
    for i in range(count):
        age = "" if i % 7 == 0 else 20 + i * 7 % 31
        mood = "superb" if i % 2 else "awful"
        lines.append(
            f"{age},{'ABC'[i % 3]},item {i} is {mood},{'yes' if i % 2 else 'no'}"
        )
    return "\n".join(lines)


@pytest.mark.parametrize("options", [[], ["--kernel"]])
def test_mixed_table_is_fitted_and_predicted(cli, write, options):
    output = cli("fit", write(make_mixed_csv(60)), "--save", "m.json", *options)
    assert "Read 60 rows" in output and "Accuracy: 100.0% (60 of 60)" in output
    assert "missing values imputed: age" in output
    assert "one-hot encoded: town (3)" in output and "bag of words: note (4)" in output
    new = write("note,age,town\nSUPERB!,,Z\n,,\nan awful one,30,\n", "new.csv")
    assert cli("predict", "m.json", new, note="1 row").split() == ["yes", '""', "no"]
    assert "line 2, column 2" in cli(
        "predict", "m.json", write("note,age,town\na,old,A\n"), fails=True
    )


def test_report_shows_the_learned_weights(cli, write):
    output = cli("fit", write(make_mixed_csv(60)))
    assert "  yes: note:superb (" in output and "  no: note:awful (" in output
    report = json.loads(cli("fit", write(make_noisy_csv(60)), "--json"))
    data = read_data(write(make_noisy_csv(60)))
    p = fit(data.samples, data.labels, names=["f0", "f1"])
    assert (report["weights"], report["weight_names"]) == (p.weights, ["f0", "f1"])
    assert f"Learned: yes if {p.formula()} > 0, else no" in cli("fit", "table.csv")


def test_report_counts_duplicates(cli, write):
    header, *rows = make_noisy_csv(30).splitlines()
    path = write("\n".join([header, *rows, *rows[:7]]))
    first, second, meaning = (
        cli("fit", path).split("Duplicate rows: 7\n")[1].splitlines()[:3]
    )
    report = json.loads(cli("fit", path, "--json"))
    assert f"{report['accuracy']:.1%}" in first and "ungrouped" in first
    assert (
        f"{report['accuracy_on_unseen']:.1%}" in second
        and "duplicates grouped" in second
    )
    assert "new rows" in meaning and "copies" in meaning
    test = write("\n".join([header, *rows[:3], "1,2,no", "1,2,no"]), "test.csv")
    output = cli("fit", path, "--test", test)
    assert "Duplicate rows: 7\n" in output and "also training rows: 3\n" in output
    assert output.count("Accuracy") == 1
    assert "also training rows: 37\n" in cli("fit", path, "--test", path)
    assert "Duplicate rows" not in cli("fit", write(make_noisy_csv(30)))


@pytest.mark.parametrize("count", [10, 60, 1100])
def test_report_includes_the_evaluation(cli, write, count):
    data = read_data(path := write(make_noisy_csv(count)), as_is=True)
    output = cli("fit", path, "--seed", 3)
    assert f"\n{evaluate(data.samples, data.labels, seed=3)}\n" in output
    assert "standard perceptron rule" in output and "trace runs" in output


@pytest.mark.parametrize("json_option", [[], ["--json"]])
@pytest.mark.parametrize(
    "save, output", [("absent/m.json", "g"), ("m.json", "table.csv/g")]
)
def test_failed_write_still_prints_scores(
    root, write, tmp_path, json_option, save, output
):
    argv = [
        sys.executable,
        root / "main.py",
        "fit",
        write(make_noisy_csv(30)),
        *json_option,
    ]
    argv += ["--save", save, "--out", output]
    process = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 1 and process.stderr.startswith("error: ")
    assert "accuracy" in process.stdout.lower()
    assert (tmp_path / save).exists() == (save in process.stdout) == (save == "m.json")


def test_wide_table_has_a_short_report(cli, write):
    assert len(cli("fit", write(make_noisy_csv(30, 500)))) < 1200


def test_kernel_is_suggested_for_nonlinear_data(cli, write):
    rows = [(x, y) for x in range(-4, 5) for y in range(-4, 5)]
    path = write("\n".join(f"{x},{y},{int(x * x + y * y < 9)}" for x, y in rows))
    assert "--kernel" in cli("fit", path)
    assert "--kernel" not in cli("fit", write(make_noisy_csv(60), "easy.csv"))
    assert json.loads(cli("fit", path, "--kernel", "--json"))["accuracy"] > 0.85


def test_kernel_rejects_a_large_file(cli, write):
    message = cli("fit", write(make_noisy_csv(10_001)), "--kernel", fails=True)
    assert "at most 10,000 samples, got 10,001" in message


def test_codes_stay_text_in_any_holdout(cli, write):
    rows = (f"{'3+' if i < 5 else i % 3},{i % 2}" for i in range(40))
    output = cli("fit", write("children,label\n" + "\n".join(rows)), "--holdout", 0.7)
    assert "one-hot encoded: children" in output


@pytest.mark.skipif(os.name != "posix", reason="needs signals, pipes and terminals")
class TestInterruptions:
    @pytest.fixture
    def start(self, root, write, tmp_path):
        def start_fit(*options, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
            command = [
                sys.executable,
                "-u",
                root / "main.py",
                "fit",
                write(make_noisy_csv(900)),
                *options,
            ]
            return subprocess.Popen(
                command,
                cwd=tmp_path,
                stdout=stdout,
                stderr=stderr,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

        return start_fit

    def test_ctrl_c_exits_silently(self, start):
        process = start("--folds", "900")
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)

    def test_closed_pipe_exits_silently_with_the_model_saved(self, start, tmp_path):
        read_fd, write_fd = os.pipe()
        os.close(read_fd)
        process = start("--save", "m.json", stdout=write_fd)
        os.close(write_fd)
        assert (process.communicate()[1], process.returncode) == (b"", 141)
        assert load_model(tmp_path / "m.json").classes == ("no", "yes")

    @pytest.mark.parametrize("command", ["", "predict m.json table.csv"])
    def test_closed_stdout_is_an_error(self, root, tmp_path, command):
        line = f'"$0" "$1" {command} >&-'
        argv = ["sh", "-c", line, sys.executable, root / "main.py"]
        process = subprocess.run(argv, cwd=tmp_path, capture_output=True)
        assert process.returncode == 1
        assert process.stderr == b"error: the standard output is closed\n"

    def test_terminal_shows_progress(self, start):
        master_fd, terminal = os.openpty()
        start("--folds", "2", stderr=terminal).communicate()
        shown = os.read(master_fd, 4096)
        assert b"Fold: 1 of 2" in shown and b"\x1b" not in shown
        os.close(master_fd)
        os.close(terminal)


@pytest.mark.parametrize(
    "command", ["predict m.json table.csv", "trace table.csv --csv"]
)
def test_main_runs_inside_a_notebook(cli, write, tmp_path, monkeypatch, command):
    cli("fit", write(make_noisy_csv(9)), "--save", "m.json")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["main.py", *command.split()])
    frozen_count = gc.get_freeze_count()
    with redirect_stdout(io.StringIO()) as output:  # which has no buffer
        assert main.main() == 0
    assert output.getvalue() == cli(*command.split())
    assert gc.isenabled() and gc.get_freeze_count() == frozen_count


def test_balanced_is_suggested_for_a_missed_minority_class(cli, write):
    rng = random.Random(0)
    labels = [int(i % 25 == 0) for i in range(400)]
    path = write("".join(f"{rng.gauss(1.5 * y, 1)},{y}\n" for y in labels))
    output = cli("fit", path)
    assert "--balanced" in output and "--kernel" not in output
    assert "fit --" not in cli("fit", path, "--balanced")
    assert json.loads(cli("fit", path, "--balanced", "--json"))["recall"]["1"] > 0.5


def test_perfect_score_gets_no_suggestion(cli, write):
    test = write("x,label\n0.5,a\n", "test.csv")
    output = cli("fit", write("x,label\n0,a\n1,a\n9,b\n"), "--test", test)
    assert "(1 of 1)" in output and "fit --" not in output
