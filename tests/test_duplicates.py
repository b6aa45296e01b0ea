"""Grouped and ungrouped splits of duplicate rows."""

import itertools
import operator
import random

import pytest

from perceptrons import cross_validate, evaluate, read_data, split


def compute_accuracy(rows, labels, **options):
    predictions = cross_validate(rows, labels, **options)
    return sum(map(operator.eq, predictions, labels)) / len(labels)


def make_texts(rng):
    tokens = [f"w{i}" for i in range(300)]
    return [" ".join(rng.sample(tokens, 8)) for _ in range(50)]


def test_recurring_categories_get_both_scores():
    shops = random.Random(0).choices(range(12), k=600)
    result = evaluate(
        [f"the shop {chr(97 + i)}" for i in shops], [i % 3 for i in shops]
    )
    assert result.accuracy == 1 and result.accuracy_on_unseen < 0.4
    assert (result.repeated_rows, result.correct) == (588, 600)


def test_duplicated_noise_gets_both_scores():
    rng = random.Random(0)
    rows = [rng.choices([0, 1], k=40) for _ in range(100)] * 4
    labels = rng.choices("ab", k=100) * 4
    result = evaluate(rows, labels, kernel=True)
    assert result.accuracy > 0.95 and 0.35 < result.accuracy_on_unseen < 0.65
    assert result.accuracy == compute_accuracy(
        rows, labels, kernel=True, together=False
    )
    assert result.accuracy_on_unseen == compute_accuracy(
        rows, labels, kernel=True, together=True
    )


@pytest.mark.parametrize("duplicate_count, scores", [(0, 1), (5, 1), (6, 2)])
@pytest.mark.parametrize("options", [{}, {"holdout": 0.3}])
def test_second_score_requires_over_a_tenth_duplicates(
    duplicate_count, scores, options
):
    rows = [[i % (50 - duplicate_count)] for i in range(50)]
    result = evaluate(rows, [x > 20 for [x] in rows], **options)
    assert str(result).count("Accuracy") == scores
    assert (result.accuracy_on_unseen is None) == (scores == 1)
    assert ("duplicates grouped" in str(result)) == (duplicate_count > 0)


@pytest.mark.parametrize(
    "rows, options, expected_message",
    [
        ([[1]] * 30, {}, "2 or more distinct rows"),
        ([[0], [1]] * 15, {"holdout": 0.2}, "holdout=0.2"),
    ],
)
def test_failed_second_score_reports_the_reason(rows, options, expected_message):
    result = evaluate(rows, [0, 1] * 15, **options)
    assert result.accuracy_on_unseen is None and expected_message in str(result)


@pytest.mark.parametrize("function", [split, cross_validate])
def test_duplicate_majority_requires_together_argument(function):
    rows, labels = [[i % 20] for i in range(41)], [i % 2 for i in range(41)]
    half = rows[:40], labels[:40]
    assert function(*half) == function(*half, together=True)
    with pytest.raises(ValueError, match="21 of 41.*together=True.*together=False"):
        function(rows, labels)
    with pytest.raises(ValueError, match="together.*'no'"):
        function(rows, labels, together="no")


def test_ungrouped_duplicates_split_as_distinct_rows():
    rows, labels = list(itertools.product([0, 1], repeat=2)) * 10, [0, 1] * 20
    _, (numbers, _) = split([[i] for i in range(40)], labels)
    assert split(rows, labels, together=False)[1][0] == [rows[i] for [i] in numbers]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("order", [1, -1])
def test_holdout_fraction_counts_rows(seed, order):
    rows = ([[0, 0, 0]] * 600 + [[i, 1, 1] for i in range(400)])[::order]
    labels = ([0] * 640 + [1] * 360)[::order]
    train, test = split(rows, labels, together=True, seed=seed)
    assert len(test[0]) == 200 and [0, 0, 0] not in test[0]


@pytest.mark.parametrize("holdout, rows", [(0.01, 10), (0.24, 20), (0.26, 30)])
def test_holdout_size_is_nearest_that_groups_allow(holdout, rows):
    table = [[i] for i in range(10)] * 10
    _, (_, test_labels) = split(table, [0, 1] * 50, holdout=holdout, together=True)
    assert len(test_labels) == rows


@pytest.mark.parametrize("seed", range(30))
def test_split_keeps_groups_rows_and_classes(seed):
    rng = random.Random(seed)
    rows = rng.choices(make_texts(rng), k=150)
    labels = rng.choices(["a", "b", None], [5, 5, 1], k=147) + ["x", "y", "z"]
    train, test = split(rows, labels, holdout=0.5, together=True, seed=seed)
    assert set(train[0]).isdisjoint(test[0]) and 50 < len(test[0]) < 75
    assert set(train[1]) == set("abxyz")
    kept = sorted(pair for pair in zip(rows, labels) if pair[1])
    assert sorted(zip(train[0] + test[0], train[1] + test[1])) == kept


def test_groups_are_stratified_by_majority_label():
    rows = make_texts(random.Random(0))
    labels = ["c"] * 50 + (["a"] * 40 + ["b"] * 10) * 2
    for seed in range(5):
        _, (_, test_labels) = split(rows * 3, labels, together=True, seed=seed)
        assert sorted(test_labels) == ["a"] * 16 + ["b"] * 4 + ["c"] * 10


def test_duplicates_are_compared_after_normalization():
    rows = [["Good film", "2024-01-01", 1], ["good  film.", "2024-01-02", "1.0"]]
    assert evaluate(rows, [0, 1]).repeated_rows == 1


def test_leave_one_out_works_with_duplicates():
    rows = [[i, i * 7 % 22] for i in range(22)] * 2
    assert compute_accuracy(rows, [row[0] > 11 for row in rows], folds=44) > 0.8


def test_folds_group_duplicates_with_declared_categories(write):
    # Declared as categories, 1kg and 2kg would be rejected as numbers with a unit.
    rows = [
        f"'{text}',{i % 2 + 1}kg,{i // 25}\n"
        for i, text in enumerate(make_texts(random.Random(0)))
    ]
    top = "@attribute t string\n@attribute w {1kg,2kg}\n@attribute c {0,1}\n@data\n"
    data = read_data(write(top + "".join(rows) * 4), as_is=True)
    assert compute_accuracy(data.samples, data.labels, together=True) < 0.7


def test_non_tabular_duplicates_are_grouped():
    train, test = split([{i: 1} for i in range(10)] * 2, [0, 1] * 10)
    assert len(test[0]) == 4 and not any(row in train[0] for row in test[0])
