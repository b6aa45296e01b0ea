"""`update`, and custom update rules that are built on it."""

import gc
import math
import random
import tracemalloc
from copy import copy
from fractions import Fraction

import pytest

from perceptrons import KernelPerceptron, Perceptron, fit

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
STANDARD = {"weights": 0, "bias": 1, "learning_rate": 1}


@pytest.mark.parametrize("sample", [[0, 4], {1: 4}])
@pytest.mark.parametrize("fixed, bias_weight", [(False, -6), (True, 0)])
def test_update_adds_the_change_times_the_sample_and_the_bias(
    sample, fixed, bias_weight
):
    p = Perceptron(2, weights=1, bias=2, bias_weight=0, fixed_bias=fixed)
    p.update(sample, -3)
    assert (p.weights, p.bias_weight) == ([1, -11], bias_weight)
    p = Perceptron(2, ["a", "b", 0], weights=1, bias=2, bias_weight=0, fixed_bias=fixed)
    p.update(sample, -3, 0)
    assert (p.weights, p.bias_weight) == (
        [[1, 1], [1, 1], [1, -11]],
        [0, 0, bias_weight],
    )


@pytest.mark.parametrize(
    "count, arguments, expected_message",
    [
        (2, ([1, 2], 1, 0), "update.*label, got 0"),
        (3, ([1, 2], 1), "label.*got None"),
        (3, ([1, 2], 1, 7), "label.*got 7"),
        (2, ([1], 1), "length 2"),
        (2, ([1, 2], math.nan), "change"),
        (2, ([1, 2], "1"), "change"),
    ],
)
@pytest.mark.parametrize("model_type", [Perceptron, KernelPerceptron])
def test_invalid_update_changes_no_weight(
    model_type, count, arguments, expected_message
):
    p = model_type(2, count)
    before = repr((p.weights, p.bias_weight))
    with pytest.raises(ValueError, match=expected_message):
        p.update(*arguments)
    assert repr((p.weights, p.bias_weight)) == before


def test_kernel_update_changes_one_dual_weight():
    p = KernelPerceptron(2)
    for sample, change in ([1, 2], 3), ([0, 1], -1), ([1, 2], 2), ([5, 5], 0):
        p.update(sample, change)
    assert (p.remembered, p.weights, p.alphas) == ([[1, 2], [0, 1]], [5, -1], [2, 1])


class Adaline(Perceptron):
    def learn(self, sample, label):
        self.update(sample, self.learning_rate * (label - self.activate(sample)))


class OneVsRest(Perceptron):
    def learn(self, sample, label):
        for unit, activation in zip(self.classes, self.activate(sample)):
            self.update(sample, (unit == label) - (activation > 0), unit)


class KernelOneVsRest(KernelPerceptron):
    learn = OneVsRest.learn


class Shrinking(Perceptron):
    def update(self, sample, change):
        self.weights = [Fraction(w) / 2 for w in self.weights]
        super().update(sample, change)


class PartlyAssigning(Perceptron):
    def learn(self, sample, label):
        self.weights[0] += (sample + [1])[-1]  # a sample is still the caller's list
        return super().learn(sample, label)


def test_adaline_on_or():
    p = Adaline(2, (-1, 1), weights=0.1, bias=1, bias_weight=0.1, learning_rate=0.1)
    p.train([[1, 1], [1, -1], [-1, 1], [-1, -1]], [1, 1, 1, -1], epochs=1)
    assert [*p.weights, p.bias_weight] == pytest.approx([0.26213, 0.27873, 0.24387])


def test_batch_rule_on_and():
    p, rounds = Perceptron(2, (-1, 1), **STANDARD), 0
    rows = list(zip(SQUARE, [-1, -1, -1, 1]))
    while misclassified := [(x, y) for x, y in rows if y * p.activate(x) <= 0]:
        rounds += 1
        assert rounds < 100
        for x, y in misclassified:
            p.update(x, y)
    assert (rounds, p.weights, p.bias_weight) == (9, [2, 2], -3)


def test_one_vs_rest_rule_matches_worked_example():
    rows = [[2, 0], [0, 2], [-2, -2]]
    p, dual = OneVsRest(2, 3, **STANDARD), KernelOneVsRest(2, 3)
    assert p.train(rows, [0, 1, 2]) == dual.train(rows, [0, 1, 2]) == ([3, 1, 0], True)
    assert (p.weights, p.bias_weight) == ([[2, -2], [-2, 2], [-2, -2]], [0, 0, 1])
    assert dual.activate([3, 1]) == p.activate([3, 1])
    assert dual.alphas == [2, 2, 1]  # the calls of `update` with a nonzero change


@pytest.mark.parametrize(
    "model_type, count",
    [(Adaline, 2), (OneVsRest, 3), (Shrinking, 2), (PartlyAssigning, 2)],
)
def test_custom_rule_steps_and_average_match_a_naive_loop(model_type, count):
    def flatten_weights(p):
        if count == 2:
            return [*p.weights, p.bias_weight]
        return sum(p.weights, p.bias_weight)

    rng = random.Random(0)
    rows = [[rng.randint(-2, 2), rng.randint(-2, 2)] for _ in range(12)]
    labels = [i % count for i in range(12)]
    options = STANDARD | {"learning_rate": Fraction(1, 8)}
    naive_model, stepped, averaged = (model_type(2, count, **options) for _ in range(3))
    step_weights = []
    for sample, label in zip(rows * 3, labels * 3):
        naive_model.learn(sample, label)
        step_weights.append(flatten_weights(naive_model))
    assert (
        list(map(flatten_weights, stepped.steps(rows, labels, epochs=3)))
        == step_weights
    )
    averaged.train(rows, labels, epochs=3, keep="average")
    assert flatten_weights(averaged) == [
        Fraction(sum(column), 36) for column in zip(*step_weights)
    ]


@pytest.mark.parametrize("keep", ["last", "average", "best"])
def test_overridden_activate_gets_the_original_samples(keep):
    class Checking(Perceptron):
        def activate(self, sample):
            assert any(sample is row for row in SQUARE)
            return super().activate(sample)

    assert Checking(2, **STANDARD).train(SQUARE, [0, 0, 0, 1], keep=keep).converged


def test_step_holds_the_original_sample():
    texts = [["red"], ["blue"]]
    for p, rows in (Perceptron(1), [[1], {0: 2}]), (fit(texts, [0, 1]), texts):
        assert all(step.sample is rows[step.row] for step in p.steps(rows, [0, 1]))


@pytest.mark.parametrize("keep", ["average", "best"])
def test_training_frees_its_rows_without_the_cycle_collector(keep):
    gc.collect()
    gc.disable()  # as main.py does
    try:
        Perceptron(2).train(SQUARE, [0, 0, 0, 1], keep=keep)
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_abandoned_training_loop_does_not_leak_memory():
    p = Perceptron(2, **STANDARD)
    steps = p.steps(SQUARE, [0, 1, 1, 0])
    next(steps)
    tracemalloc.start()
    for i in range(5000):
        p.learn([1, 1], i % 2)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 10_000


@pytest.mark.parametrize("low", [-1, 0, -1.0, False])
@pytest.mark.parametrize("classes", [(-1, 1), (0, 1), ("no", "yes")])
def test_custom_step_may_return_zero_or_minus_one(low, classes):
    class Sign(Perceptron):
        def step(self, activation):
            return 1 if activation > 0 else low

    p = Sign(2, classes, **STANDARD)
    labels = [classes[i] for i in (0, 0, 0, 1)]
    assert p.train(SQUARE, labels) == ([1, 3, 3, 2, 1, 0], True)
    assert p.predict_all(SQUARE) == labels


@pytest.mark.parametrize("output", [0.7, 2, -2, None, "yes"])
def test_other_step_outputs_are_rejected(output):
    p = type("Odd", (Perceptron,), {"step": lambda self, _: output})(2)
    for call in p.predict, lambda x: p.learn(x, 1):
        with pytest.raises(ValueError, match=f"step must.*got {output!r}"):
            call([1, 1])


@pytest.mark.parametrize("keep", ["last", "average", "best"])
@pytest.mark.parametrize("rate", [1, 0.5])
@pytest.mark.parametrize("labels", [[0, 0, 0, 1], [0, 1, 1, 2]])
def test_custom_rule_may_assign_arrays(np, labels, rate, keep):
    class Vectorized(Perceptron):
        def learn(self, sample, label):
            super().learn(sample, label)
            self.weights = np.array(self.weights)
            self.bias_weight = np.array(self.bias_weight)[()]

    def train_model(model_type):
        p = model_type(2, len(set(labels)), **STANDARD | {"learning_rate": rate})
        steps = [step.weights for step in copy(p).steps(SQUARE, labels)]
        history = p.train(SQUARE, labels, keep=keep)
        return steps, history, np.array(p.weights).tolist(), p.predict_all(SQUARE)

    assert train_model(Vectorized) == train_model(Perceptron)
