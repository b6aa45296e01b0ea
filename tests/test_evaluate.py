"""`evaluate`, for `fit` and for a custom training function."""

import random
from collections import Counter
from types import SimpleNamespace

import pytest

from perceptrons import Perceptron, cross_validate, evaluate, fit, split

RNG = random.Random(0)
LABELS = ["no" if i % 3 else "yes" for i in range(60)]
ROWS = [[RNG.gauss(len(label), 1), RNG.random()] for label in LABELS]


def make_trainer(predict):
    return lambda samples, labels: SimpleNamespace(predict=predict)


def test_metrics_match_a_naive_count():
    def predict_by_threshold(row):
        return "yes" if row[0] > 2.5 else "no"

    result = evaluate(ROWS, LABELS, train=make_trainer(predict_by_threshold))
    pairs = Counter(zip(LABELS, map(predict_by_threshold, ROWS)))
    true_positives, false_negatives = pairs["yes", "yes"], pairs["yes", "no"]
    assert result.confusion["yes"] == {"no": false_negatives, "yes": true_positives}
    assert result.accuracy == (true_positives + pairs["no", "no"]) / 60
    assert result.recall["yes"] == true_positives / 20
    assert result.precision["yes"] == true_positives / (
        true_positives + pairs["no", "yes"]
    )
    assert (result.baseline, result.commonest) == (40 / 60, "no")
    assert repr(result) == str(result) and f"({result.correct} of 60)" in str(result)


def test_default_trainer_is_fit():
    assert evaluate(ROWS, LABELS, seed=2).predictions == cross_validate(
        ROWS, LABELS, seed=2
    )
    train, test = split(ROWS, LABELS, holdout=0.5)
    for result in evaluate(ROWS, LABELS, holdout=0.5), evaluate(*train, test=test):
        assert result.model.weights == fit(*train).weights
        assert (result.accuracy, result.scored) == (fit(*train).accuracy(*test), 30)


def test_custom_trainer_gets_original_rows_without_test_rows():
    sizes, progress_calls = [], []

    def train_custom(samples, labels):
        known = {id(row): label for row, label in zip(samples, labels)}
        assert known.items() < dict(zip(map(id, ROWS), LABELS)).items()
        sizes.append(len(known))
        return SimpleNamespace(predict=lambda row: known.get(id(row), "no"))

    result = evaluate(
        ROWS,
        LABELS,
        train=train_custom,
        folds=3,
        progress=lambda *x: progress_calls.append(x),
    )
    assert sizes == [40] * 3 and progress_calls == [(1, 3), (2, 3), (3, 3)]
    assert result.predictions == ["no"] * 60 and result.model is None


def test_custom_trainer_accepts_sparse_samples():
    def train_custom(samples, labels):
        p = Perceptron(32, weights=0)
        p.train(samples, labels)
        return p

    rows = [{i % 2: 1, i + 2: 0.01} for i in range(30)]
    assert evaluate(rows, [0, 1] * 15, train=train_custom).accuracy == 1


@pytest.mark.parametrize(
    "options", [{}, {"folds": 2}, {"test": (ROWS[:3], ["no", None, "yes"])}]
)
def test_unlabelled_row_is_not_scored(options):
    result = evaluate(ROWS[:12], LABELS[:5] + [None] * 7, **options)
    assert (result.scored, result.commonest) == (2 if "test" in options else 5, "no")


@pytest.mark.parametrize(
    "options, expected_message",
    [
        ({"folds": 3, "holdout": 0.2}, "folds, holdout"),
        ({"folds": 3, "test": (ROWS, LABELS)}, "holdout and test"),
        ({"train": fit, "kernel": True}, "train and kernel"),
        ({"train": lambda *_: None}, "must return a model.*None"),
        ({"train": make_trainer(lambda row: 0.7)}, "returns a label"),
        ({"train": make_trainer(lambda row: None)}, "label.*not None"),
        ({"test": (ROWS, LABELS[1:])}, "60 labels"),
        ({"test": ([], [])}, "rows to score"),
    ],
)
def test_invalid_arguments_are_rejected(options, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        evaluate(ROWS, LABELS, **options)


def test_unknown_test_class_is_a_mistake_below_half_the_rows():
    train = make_trainer(lambda row: "no")
    result = evaluate(ROWS, LABELS, train=train, test=(ROWS[:3], ["no", "no", "new"]))
    assert (result.correct, result.scored) == (2, 3)
    with pytest.raises(ValueError, match="over half the test labels.*'new'"):
        evaluate(ROWS, LABELS, train=train, test=(ROWS[:2], ["no", "new"]))


def test_invalid_trainer_error_names_the_valid_forms(sklearn):
    from sklearn.linear_model import LogisticRegression

    for train in Perceptron(2), LogisticRegression, LogisticRegression().fit:
        with pytest.raises(ValueError, match="must be a function.*estimator instance"):
            evaluate(ROWS, LABELS, train=train)
