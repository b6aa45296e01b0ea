"""Samples as {name: value}, such as word counts."""

import random
from collections import Counter
from fractions import Fraction

import pytest

from perceptrons import (
    KernelPerceptron,
    Perceptron,
    gaussian_kernel,
    load_model,
    polynomial_kernel,
    save_model,
    separability,
    trace,
)

TEXTS = ["good good film", "bad film", "good plot", "bad bad plot"]
COUNTS = [Counter(text.split()) for text in TEXTS]
LABELS = [1, 0, 1, 0]
NAMES = ["bad", "film", "good", "plot"]
ROWS = [[counts[name] for name in NAMES] for counts in COUNTS]
STANDARD = {"weights": 0, "bias": 1, "learning_rate": 1}


class Delegating(Perceptron):
    def learn(self, sample, label):
        assert any(sample is counts for counts in COUNTS)
        super().learn(sample, label)


@pytest.mark.parametrize("model_type", [Perceptron, Delegating])
@pytest.mark.parametrize(
    "keep, eighths", [("last", [-8, 0, 16, 0, 0]), ("average", [-7, 1, 16, 0, 1])]
)
def test_reviews_match_the_worked_example(model_type, keep, eighths):
    p = model_type(NAMES, **STANDARD)
    assert p.train(COUNTS, LABELS, keep=keep, epochs=2).updates == [2, 0]
    for model in p, trace(COUNTS, LABELS, keep=keep, epochs=2).perceptron:
        assert model.feature_names == NAMES
        assert [*model.weights, model.bias_weight] == [Fraction(n, 8) for n in eighths]


def test_absent_name_is_zero_and_unknown_name_is_ignored():
    p = Perceptron(["a", ("b", "c")], weights=[2, 3], bias=0)
    assert p.activate({("b", "c"): 5, "new": "anything", 0: 7}) == 15
    assert (p.activate({}), p.activate([1, 1])) == (0, 5)
    assert Perceptron(["a", "b"], weights=[2, -3]).formula() == "2*a - 3*b + 0"


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize(
    "kernel",
    [None, gaussian_kernel(2), lambda x, z: polynomial_kernel(2)(x, z)],
)
def test_kernel_perceptron_matches_dense_samples(kernel, class_count):
    labels = [1, 0, class_count - 1, 0]
    named = KernelPerceptron(NAMES, class_count, kernel=kernel)
    dense = KernelPerceptron(4, class_count, kernel=kernel)
    assert named.train(COUNTS, labels) == dense.train(ROWS, labels)
    assert named.activate({"bad": 1}) == pytest.approx(dense.activate([1, 0, 0, 0]))
    assert named.remembered[0] == {"good": 2, "film": 1}


@pytest.mark.parametrize("model_type", [Perceptron, KernelPerceptron])
def test_names_survive_saving_and_loading(tmp_path, model_type):
    p = model_type(NAMES)
    p.train(COUNTS, LABELS)
    for _ in range(2):
        expected = p.activate({"good": 3, "new": 1})
        save_model(p, tmp_path / "m.json")
        p = load_model(tmp_path / "m.json")
        assert (p.feature_names, p.activate({"good": 3, "new": 1})) == (NAMES, expected)


def test_trace_and_separability_take_names_from_keys():
    run = trace(COUNTS, LABELS, learning_rate=0.1)
    assert str(run) == str(trace(ROWS, LABELS, learning_rate=0.1, names=NAMES))
    assert run.predict_all([{"good": 0.1, "bad": 0.2, "new": 9}, {"good": 1}]) == [0, 1]
    assert trace(COUNTS, LABELS, names=["good", "bad"]).samples[0] == [2, 0]
    assert separability(COUNTS, LABELS) == separability(ROWS, LABELS)


def test_weight_list_requires_names_for_unsorted_keys():
    samples = [{"win": 1, "game": 0}, {"win": 0, "game": 1}]
    with pytest.raises(ValueError, match=r"weights.*names=\['win', 'game'\]"):
        trace(samples, [1, 0], weights=[5, 0])
    run = trace(samples, [1, 0], weights=[5, 0], names=["win", "game"])
    assert run.steps[0].activation == 5
    assert trace(samples, [1, 0], weights=0).names == ["game", "win"]
    assert trace([{"a": 1}, {"b": 1}], [1, 0], weights=[5, 0]).steps[0].activation == 5


@pytest.mark.parametrize("model_type", [Perceptron, KernelPerceptron, Delegating])
def test_training_requires_a_sample_with_a_known_name(model_type):
    with pytest.raises(ValueError, match=r"no sample has .* names \[1, 2\]"):
        model_type(range(1, 3)).train([{"1": 0.5}, {"2": 1}], [0, 1])
    assert Perceptron([1, 2]).train([{"1": 0.5}, {2: 1}], [0, 1]).converged


def test_random_counts_match_a_dict_loop():
    rng = random.Random(0)
    names = [f"w{i}" for i in range(30)]
    samples = [Counter(rng.choices(names, k=5)) for _ in range(50)]
    labels = rng.choices([0, 1], k=50)
    expected = dict.fromkeys(names, 0)
    for sample, label in zip(samples * 3, labels * 3):
        error = label - (sum(expected[name] * n for name, n in sample.items()) > 0)
        for name, n in sample.items():
            expected[name] += error * n
    p = Perceptron(names, **STANDARD | {"bias": 0})
    p.train(samples, labels, epochs=3)
    assert dict(zip(p.feature_names, p.weights)) == expected


@pytest.mark.parametrize(
    "call, expected_message",
    [
        (lambda: Perceptron(["a", "b", "a"]), "inputs.*'a'"),
        (lambda: Perceptron([0.5, 1.5]), "inputs.*0.5"),
        (lambda: Perceptron({"a", "b"}), "inputs must be a list"),
        (lambda: Perceptron([]), "inputs.*got 0"),
        (lambda: Perceptron(["a"]).predict({"a": "x"}), "feature 'a'.*'x'"),
        (lambda: save_model(Perceptron([("a", "b")]), ""), "feature name.*'a', 'b'"),
        (lambda: trace(COUNTS, LABELS, names=["x", "y"]), "nonzero.*x, y"),
        (lambda: trace([{i: 1} for i in range(3000)], [0, 1] * 1500), "9000000"),
    ],
)
def test_invalid_names_are_rejected(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()


def test_series_of_mappings_is_read_as_a_list(pd):
    series = pd.Series(COUNTS)
    assert str(trace(series, LABELS)) == str(trace(COUNTS, LABELS))
    assert trace(COUNTS, LABELS).predict_all(series) == LABELS
    assert separability(series, LABELS) == separability(ROWS, LABELS)


def test_numpy_integers_are_feature_names(np, tmp_path):
    names = list(np.array([3, 7]))
    save_model(Perceptron(names, weights=[2, 5]), tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").activate({names[1]: 1}) == 5
    assert trace([{names[0]: 1}, {names[1]: 1}], [0, 1]).names == ["3", "7"]
