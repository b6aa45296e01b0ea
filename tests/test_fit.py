"""`fit`, `split`, `cross_validate` and `confusion_matrix`."""

import itertools
import operator
import random
from collections import Counter

import pytest

from perceptrons import (
    Perceptron,
    confusion_matrix,
    cross_validate,
    evaluate,
    fit,
    split,
)


def make_blobs(count, seed, centres=((0, 0), (3, 0), (0, 3))):
    rng, labels = random.Random(seed), [i % len(centres) for i in range(count)]
    return [[rng.gauss(c, 1) for c in centres[label]] for label in labels], labels


def test_accuracy_is_close_to_bayes_optimal():
    p, (rows, labels) = fit(*make_blobs(600, 0)), make_blobs(6000, 1)
    nearest_centre = Perceptron(
        2, 3, weights=[[0, 0], [3, 0], [0, 3]], bias=1.5, bias_weight=[0, -3, -3]
    )
    assert isinstance(p, Perceptron) and p.history.updates
    assert p.accuracy(rows, labels) > nearest_centre.accuracy(rows, labels) - 0.01


def test_margin_does_not_suppress_a_rare_class():
    rng = random.Random(0)
    rows = [[rng.gauss(0, 1) for _ in range(30)] for _ in range(15_000)]
    labels = [sum(row) > 11 for row in rows]  # about one row in 45
    p = fit(rows[:10_000], labels[:10_000])
    rare = [row for row, label in zip(rows[10_000:], labels[10_000:]) if label]
    assert p.accuracy(rare, [True] * len(rare)) > 0.6


@pytest.mark.parametrize(
    "unit, offset", [(1e-9, 0), (1e9, 0), (1, 1e9), (1e-120, 0), (1e120, 0)]
)
def test_units_offsets_and_constant_features_change_no_prediction(unit, offset):
    rows, labels = make_blobs(300, 0)
    transformed = [[x * unit + offset, y, 0.1] for x, y in rows]
    reference, other = fit(rows, labels), fit(transformed, labels)
    assert list(map(other.predict, transformed)) == list(map(reference.predict, rows))


@pytest.mark.parametrize("width", [1, 2, 3, 4, 6])
def test_threshold_gate_is_fitted_exactly(width):
    rows = list(itertools.product([0, 1], repeat=width))
    for threshold, seed in itertools.product(range(1, width + 1), range(3)):
        labels = [sum(row) >= threshold for row in rows]
        assert fit(rows, labels, seed=seed).accuracy(rows, labels) == 1


def test_small_separable_table_is_fitted_exactly():
    rng = random.Random(0)
    for _ in range(200):
        truth = Perceptron(
            2, 3, weights=[[rng.randint(-3, 3) for _ in "xy"] for _ in range(3)]
        )
        rows = [
            [rng.randint(-9, 9), rng.randint(-9, 9)] for _ in range(rng.randint(4, 19))
        ]
        labels = list(map(truth.predict, rows))
        if len(set(labels)) > 1:
            assert fit(rows, labels).accuracy(rows, labels) == 1


def test_arrays_and_frames_are_duck_typed():
    class Array:
        def __init__(self, values):
            self.tolist = lambda: values

    class Frame:
        def __init__(self, values):
            self.to_numpy = lambda: Array(values)

    rows, labels = make_blobs(30, 0)
    expected = fit(rows, labels).weights
    assert fit(Frame(rows), Array(labels)).weights == expected
    assert fit(map(Array, rows), tuple(labels)).weights == expected
    assert fit(rows, labels, seed=1).weights != expected


@pytest.mark.parametrize(
    "labels", [["a", "a"], [0, None], [0, float("nan")], [[0, 1], [1, 0]], [0]]
)
def test_invalid_labels_are_rejected(labels):
    with pytest.raises(ValueError, match="label"):
        fit([[0], [1]], labels)


def test_split_is_a_stratified_partition():
    rows, labels = [[i] for i in range(101)], ["rare"] + ["a"] * 70 + ["b"] * 30
    train, test = split(rows, labels, holdout=0.3)
    assert sorted(zip(train[0] + test[0], train[1] + test[1])) == list(
        zip(rows, labels)
    )
    assert Counter(test[1]) == {"a": 21, "b": 9}
    assert split(rows, labels, holdout=0.3, seed=1) != (train, test)
    assert set(split(rows, labels, holdout=0.999)[0][1]) == {"rare", "a", "b"}


@pytest.mark.parametrize("kernel", [False, True])
def test_cross_validation_does_not_leak_test_rows(kernel):
    # Each row has a feature of its own, so only a leak can predict its label.
    rows = [[int(i == j) for j in range(40)] for i in range(40)]
    labels = ["a"] * 25 + ["b"] * 15
    assert fit(rows, labels, kernel=kernel).accuracy(rows, labels) == 1
    predictions = cross_validate(rows, labels, kernel=kernel)
    assert sum(map(operator.eq, predictions, labels)) <= 25


def test_folds_are_shuffled():
    # Without shuffling, all the rows of a category would be in one fold.
    rows = [[f"{label}{i % 5}"] for label in "ab" for i in range(50)]
    labels = [row[0][0] for row in rows]
    assert cross_validate(rows, labels, together=False) == labels


def test_singleton_class_is_misclassified():
    assert cross_validate([[i] for i in range(10)], ["a"] * 9 + ["b"])[-1] == "a"


@pytest.mark.parametrize(
    "function, options",
    [(split, {"holdout": x}) for x in (0, 1, 0.01)]
    + [(cross_validate, {"folds": k}) for k in (1, 7)],
)
def test_invalid_holdout_and_folds_are_rejected(function, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        function(*make_blobs(6, 0), **options)


def test_confusion_matrix_is_indexed_by_true_class_first():
    assert confusion_matrix([1, 1, 1], [1, 2, 2]) == {1: {1: 1, 2: 2}, 2: {1: 0, 2: 0}}
    with pytest.raises(ValueError, match="3 predictions, got 2"):
        confusion_matrix([1, 1, 1], [1, 2])


@pytest.mark.parametrize("kernel", [False, True])
@pytest.mark.parametrize("outlier", [-999, 1e12])
@pytest.mark.parametrize("count", [30, 200, 3000])
def test_single_outlier_does_not_reduce_accuracy(kernel, outlier, count):
    rows, labels = make_blobs(min(count, 200) if kernel else count, 0, [(0, 0), (6, 0)])
    rows[7][0] = outlier
    p = fit(rows, labels, kernel=kernel)
    assert p.accuracy(*make_blobs(300, 1, [(0, 0), (6, 0)])) > 0.95


@pytest.mark.parametrize("common_value, rare", [(0, 1), (0, 40), (5, 6)])
def test_rare_binary_feature_is_not_clipped(common_value, rare):
    rng = random.Random(0)
    labels = [i % 100 == 0 for i in range(500)]
    rows = [[rng.gauss(0, 1), rare if label else common_value] for label in labels]
    assert fit(rows, labels).predict_all([[0, rare], [0, common_value]]) == [
        True,
        False,
    ]


def test_nearly_constant_features_are_not_amplified():
    def make_table(seed):
        rng = random.Random(seed)
        labels = [i % 2 for i in range(150)]
        sparse_features = [
            [7 * (rng.random() < 0.015) for _ in range(300)] for _ in labels
        ]
        return [
            [rng.gauss(4 * y, 1), *x] for x, y in zip(sparse_features, labels)
        ], labels

    assert fit(*make_table(0)).accuracy(*make_table(1)) > 0.83  # standard scaling: 0.77


@pytest.mark.parametrize("centres", [[(0, 0), (4, 0)], [(0, 0), (4, 0), (0, 4)]])
@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_further_training_preserves_accuracy(centres, unit):
    rows, labels = make_blobs(300, 0, centres)
    rows = [[x * unit, 1000 + 50 * y] for x, y in rows]
    p = fit(rows, labels)
    before, weights = p.accuracy(rows, labels), p.weights
    for step in p.steps(rows, labels, epochs=1):
        assert not step.updated or p.accuracy(rows, labels) > before - 0.03
    assert p.weights != weights


@pytest.mark.parametrize("function", [fit, cross_validate])
def test_continuous_labels_are_rejected(function):
    rows, _ = make_blobs(60, 0)
    with pytest.raises(ValueError, match="label is continuous: 60"):
        function(rows, [x + y for x, y in rows])


def test_binary_feature_scale_is_independent_of_frequency():
    rows = [[i % 2, i % 20 == 0] for i in range(100)]
    common, rare = fit(rows, [0, 1] * 50).encoder.scaler.factors
    assert rare == common


def test_feature_importance_is_independent_of_units():
    rows, labels = make_blobs(200, 0, [(0, 0), (4, 0)])
    p = fit([[1e6 * x, y] for x, y in rows], labels, names=["signal", "noise"])
    assert abs(p.weights[0]) < abs(p.weights[1])
    assert [name for name, _ in p.encoder.strongest(p.weights)] == ["signal", "noise"]


def make_imbalanced(count, seed):
    rng = random.Random(seed)
    labels = [int(i % 25 == 0) for i in range(count)]
    return [[rng.gauss(1.5 * y, 1), rng.gauss(0, 1)] for y in labels], labels


@pytest.mark.parametrize("kernel", [False, True])
def test_balanced_class_weight_finds_the_minority_class(kernel):
    training_set, test = make_imbalanced(500, 0), make_imbalanced(1000, 1)
    default = evaluate(*training_set, test=test, kernel=kernel)
    balanced = evaluate(
        *training_set, test=test, kernel=kernel, class_weight="balanced"
    )
    assert default.recall[1] < 0.3 < 0.5 < balanced.recall[1]
    assert balanced.balanced_accuracy == (balanced.recall[0] + balanced.recall[1]) / 2
    assert balanced.balanced_accuracy > default.balanced_accuracy + 0.05


def test_balanced_updates_are_scaled_by_inverse_class_frequency(monkeypatch):
    changes = set()
    update = Perceptron.update

    def record_update(self, sample, change):
        changes.add(change)
        update(self, sample, change)

    monkeypatch.setattr(Perceptron, "update", record_update)
    cross_validate(*make_imbalanced(500, 0), class_weight="balanced")
    assert changes == {400 / (2 * 16), -400 / (2 * 384)}


def test_unknown_class_weight_is_rejected():
    with pytest.raises(ValueError, match="class_weight.*'auto'"):
        fit([[0], [1]], [0, 1], class_weight="auto")
