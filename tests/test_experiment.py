"""The ten-set experiment and its data."""

import os
import shutil
import statistics

import pytest

from perceptrons import Perceptron, generate_data, generate_sets, read_sets


def parse_table(output):
    return [line.split() for line in output.splitlines() if ".train" in line]


def test_accuracy_target_is_met_over_100_seeds():
    scores = []
    for seed in range(100):
        *sets, test = generate_sets(seed=seed).values()
        for i, data in enumerate(sets):
            p = Perceptron(2, seed=10 * seed + i)
            p.train(data.samples, data.labels)
            scores.append(p.accuracy(test.samples, test.labels))
    assert statistics.mean(scores) >= 0.99
    assert sum(score >= 0.96 for score in scores) >= 0.98 * len(scores)


@pytest.mark.parametrize("spread", [(1, 4), (0.5, 1)])
def test_clusters_have_the_documented_distribution(spread):
    data = generate_data(10_000, spread=spread, seed=0)
    assert (
        data.labels == [x > 5 for x, _ in data.samples]
        and 30 < sum(data.labels[:100]) < 70
    )
    for label, centre in enumerate([(1, 1), (9, 1)]):
        columns = list(
            zip(*(x for x, y in zip(data.samples, data.labels) if y == label))
        )
        assert len(columns[0]) == pytest.approx(5000, abs=3)
        assert list(map(statistics.fmean, columns)) == pytest.approx(centre, abs=0.2)
        assert list(map(statistics.stdev, columns)) == pytest.approx(spread, rel=0.05)


def test_generate_reproduces_shipped_files_and_overwrites_only_with_force(
    cli, root, tmp_path
):
    def read_files(directory):
        return {path.name: path.read_bytes() for path in directory.glob("*.csv")}

    cli("generate", "new")
    assert read_files(tmp_path / "new") == read_files(root / "data")
    (tmp_path / "new/set1.train.csv").unlink()
    before = read_files(tmp_path / "new")
    assert "--force" in cli("generate", "new", "--seed", 1, fails=True)
    assert read_files(tmp_path / "new") == before
    cli("generate", "new", "--seed", 1, "--force", "--points", 6, "--test-points", 8)
    assert [len(data.labels) for data in read_sets(tmp_path / "new").values()] == [
        6
    ] * 10 + [8]


def test_reported_accuracy_matches_reported_boundary(cli, root, tmp_path):
    rows, test = parse_table(cli()), read_sets(root / "data")["set.test.csv"]
    assert [row[0] for row in rows] == [f"set{i}.train.csv" for i in range(1, 11)]
    for row in rows:
        boundary = compile(" ".join(row[3:-4]), "boundary", "eval")
        predictions = [eval(boundary, {"x": x, "y": y}) > 0 for x, y in test.samples]
        correct_count = sum(
            guess == label for guess, label in zip(predictions, test.labels)
        )
        assert float(row[-1]) == pytest.approx(correct_count / 20, abs=0.06)
    assert len(os.listdir(tmp_path / "graphs")) == 21
    assert parse_table(cli("--seed", 1)) != rows


def test_missing_data_is_generated_in_memory(cli, root, tmp_path):
    for name in "main.py", "perceptrons.py":
        shutil.copy(root / name, tmp_path)
    note, rest = cli(main=tmp_path / "main.py").split("\n", 1)
    assert "in memory" in note and rest == cli()


def test_custom_data_directory_is_read(cli, write, tmp_path):
    for name in "s10.train", "S2.TRAIN", "s.test":
        write("0.5 1.5 0.000000 \n1.5 0.5 1.000000 \n", f"sets/{name}")
    write("\0", "sets/._s10.train")
    output = cli("--data", "sets", "--epochs", 1)
    assert (
        output.index("S2.TRAIN") < output.index("s10.train") and "epoch limit" in output
    )
    assert "true boundary" not in (tmp_path / "graphs/overview.svg").read_text()


@pytest.mark.parametrize(
    "names, expected_message",
    [
        ([], "No such file"),
        (["a.test"], "no training set"),
        (["a.train"], "exactly one test set"),
        (["a.train", "a.test", "b.test.csv"], "exactly one test set"),
        (["a.train", "a.train.csv", "a.test"], "two training sets are named a"),
    ],
)
def test_invalid_data_directory_is_rejected(
    cli, write, tmp_path, names, expected_message
):
    for name in names:
        write("0.5 1.5 0\n1.5 0.5 1\n", f"sets/{name}")
    assert expected_message in cli("--data", "sets", fails=True)
    assert not (tmp_path / "graphs").exists()


def test_generate_rejects_a_directory_with_other_sets(cli, tmp_path):
    cli("generate", "new", "--sets", 3)
    before = (tmp_path / "new/set1.train.csv").read_text()
    message = cli("generate", "new", "--sets", 1, "--seed", 1, "--force", fails=True)
    assert "set2.train.csv, set3.train.csv" in message
    assert (tmp_path / "new/set1.train.csv").read_text() == before


def test_plot_error_counts_match_reported_accuracy(cli, tmp_path):
    for name, *_, score in parse_table(cli()):
        svg = (tmp_path / "graphs" / name.replace("train.csv", "test.svg")).read_text()
        assert f"misclassified ({round(2000 - 20 * float(score))})" in svg


@pytest.mark.parametrize("name", ["b.train", "a.test"])
def test_class_that_the_first_set_lacks_is_rejected(cli, write, name):
    rows = "0.5 1.5 0\n1.5 0.5 1\n"
    write(rows, "sets/a.train")
    write(rows, "sets/a.test")
    write(rows + "2.5 2.5 7\n", f"sets/{name}")
    assert f"{name} has the class 7" in cli("--data", "sets", fails=True)
