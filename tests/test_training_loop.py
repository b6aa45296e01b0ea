"""The training loop: `steps`, `restart`, and subclasses that override `learn`."""

import random
import statistics
from copy import deepcopy
from fractions import Fraction

import pytest

from perceptrons import KernelPerceptron, Perceptron, trace

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
AND = [0, 0, 0, 1]
STANDARD = {"weights": 0, "bias": 1, "learning_rate": 1}


def test_steps_are_lazy_and_stop_at_convergence():
    p = Perceptron(2, **STANDARD)
    steps = p.steps(SQUARE, AND)
    assert [next(steps).row for _ in range(3)] == [0, 1, 2] and p.weights == [0, 0]
    assert next(steps) == (1, [1, 1], 1, 0, 0, True, [1, 1], 1, 3)
    assert p.weights == [1, 1]
    assert [step.epoch for step in steps] == sorted([2, 3, 4, 5, 6] * 4)
    assert p.history == ([1, 3, 3, 2, 1, 0], True)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("restart", [False, True])
def test_steps_match_train(count, restart):
    rows = [{0: 1}, {1: 1}, {0: 2, 1: 1}, {}]  # sparse
    labels = [0, 1, count - 1, 0]
    loop_options = {"epochs": 5, "shuffle": True, "restart": restart, "seed": 1}
    follower = Perceptron(2, count, **STANDARD)
    for step in list(
        Perceptron(2, count, **STANDARD).steps(rows, labels, **loop_options)
    ):
        assert step.activation == follower.activate(rows[step.row])
        assert step.guess == follower.learn(step.sample, step.label)
        assert step.weights == follower.weights
        assert step.bias_weight == follower.bias_weight
    trained = Perceptron(2, count, **STANDARD)
    trained.train(rows, labels, **loop_options)
    assert trained.weights == follower.weights


def test_caller_may_modify_the_perceptron_between_steps():
    p = Perceptron(1, **STANDARD)
    steps = p.steps([[1], [1], [1]], [1, 1, 0])
    assert next(steps).weights == [1]
    p.weights[0] = 7
    assert next(steps).weights == [7]
    p.learning_rate = 5
    assert next(steps).weights == [2]


class Mutating(Perceptron):
    def learn(self, sample, label):
        guess = self.predict(sample)
        for i, x in enumerate(sample):
            self.weights[i] += (label - guess) * x
        self.bias_weight += (label - guess) * self.bias
        return guess


class Rebuilding(Perceptron):
    def learn(self, sample, label):  # which returns no prediction
        error = label - self.predict(sample)
        self.weights = [w + error * x for w, x in zip(self.weights, sample)]
        self.bias_weight += error * self.bias


class Delegating(Perceptron):
    def learn(self, sample, label):
        return super().learn(sample, label)


class ReturningTheError(Perceptron):
    def learn(self, sample, label):
        return label - super().learn(sample, label)


RULES = [Mutating, Rebuilding, Delegating, ReturningTheError]


@pytest.mark.parametrize("model_type", RULES)
def test_step_records_the_prediction_before_the_update(model_type):
    custom = list(model_type(2, **STANDARD).steps(SQUARE, AND))
    assert custom == list(Perceptron(2, **STANDARD).steps(SQUARE, AND))


@pytest.mark.parametrize("model_type", [Perceptron, *RULES])
def test_misclassified_zero_sample_prevents_convergence(model_type):
    p = model_type(2, **STANDARD | {"bias": 0, "tie": 1})
    assert not p.train(SQUARE, [0, 1, 1, 1], epochs=5).converged


def test_assignment_between_steps_is_not_counted_as_an_update():
    p = Mutating(1, **STANDARD)
    steps = p.steps([[1], [1]], [1, 1])
    first = next(steps)
    p.weights[0] = 7
    assert (first.weights, next(steps)[5:7]) == ([1], (False, [7]))


def test_train_makes_no_extra_activate_calls():
    class Counting(Delegating):
        calls = 0

        def activate(self, sample):
            self.calls += 1
            return super().activate(sample)

    p = Counting(2, **STANDARD)
    p.train(SQUARE, AND, epochs=3)
    assert p.calls == 12


@pytest.mark.parametrize("model_type", RULES)
@pytest.mark.parametrize("keep", ["last", "average", "best"])
@pytest.mark.parametrize("labels", [AND, [0, 1, 1, 0]])
def test_overridden_learn_matches_the_standard_rule(model_type, keep, labels):
    custom, standard = model_type(2, **STANDARD), Perceptron(2, **STANDARD)
    history = custom.train(SQUARE, labels, epochs=9, keep=keep)
    assert history == standard.train(SQUARE, labels, epochs=9, keep=keep)
    assert (custom.weights, custom.bias_weight) == (
        standard.weights,
        standard.bias_weight,
    )


def test_mistake_or_weight_change_counts_as_an_update():
    class Idle(Perceptron):
        def learn(self, sample, label):
            return self.predict(sample)

    class Drifting(Perceptron):
        def learn(self, sample, label):
            self.bias_weight += 1
            return label

    assert Idle(2, **STANDARD).train(SQUARE, AND, epochs=2) == ([1, 1], False)
    assert Drifting(2, **STANDARD).train(SQUARE, AND, epochs=2) == ([4, 4], False)


def test_li_hang_example_2_1():
    run = trace([[3, 3], [4, 3], [1, 1]], [1, 1, -1], margin=0, restart=True)
    assert [step.row + 1 for step in run.steps if step.updated] == [1, 3, 3, 3, 1, 3, 3]
    assert (run.perceptron.weights, run.perceptron.bias_weight) == ([1, 1], -3)


def test_restart_makes_one_update_per_epoch():
    history = Perceptron(2).train(SQUARE, [0, 1, 1, 0], epochs=50, restart=True)
    assert history == ([1] * 50, False)


def test_fixed_threshold_matches_the_vtu_exercise():
    threshold = {"bias": -1, "bias_weight": 1, "fixed_bias": True}
    p = trace(
        SQUARE, AND, weights=[1.2, 0.6], learning_rate=0.5, **threshold
    ).perceptron
    assert p.weights == [Fraction("0.7"), Fraction("0.6")]
    assert (p.bias_weight, p.history.updates) == (1, [1, 0])


@pytest.mark.parametrize("size, updates, error", [(10, 10, 0.1), (100, 100, 0.013)])
def test_caltech_homework_1(size, updates, error):
    rng = random.Random(0)

    def sample_points(count):
        return [[rng.uniform(-1, 1), rng.uniform(-1, 1)] for _ in range(count)]

    counts, errors = [], []
    for seed in range(150):
        (a, b), (c, d) = sample_points(2)
        rows = sample_points(size + 200)
        labels = [1 if (c - a) * (y - b) > (d - b) * (x - a) else -1 for x, y in rows]
        p = Perceptron(2, (-1, 1), margin=0, **STANDARD)
        loop_options = {"epochs": 10**5, "restart": True, "shuffle": True, "seed": seed}
        counts.append(sum(p.train(rows[:size], labels[:size], **loop_options).updates))
        errors.append(1 - p.accuracy(rows[size:], labels[size:]))
    assert statistics.mean(counts) == pytest.approx(updates, rel=0.5)
    assert statistics.mean(errors) == pytest.approx(error, rel=0.3)


def test_iter_epochs_averages_and_as_in_the_worked_example():
    models = Perceptron(2, **STANDARD).iter_epochs(
        SQUARE, AND, keep="average", epochs=3
    )
    actual = [[24 * w for w in (*m.weights, m.bias_weight)] for m in models]
    assert actual == [[6, 6, 6], [18, 9, -3], [26, 10, -10]]


@pytest.mark.parametrize("keep", ["last", "average", "best"])
@pytest.mark.parametrize("model_type", [Perceptron, KernelPerceptron, Delegating])
@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("sample_count", [4, 20])
def test_iter_epochs_matches_train(keep, model_type, class_count, sample_count):
    rng = random.Random(0)
    samples = [
        {i: rng.gauss(0, 1) for i in rng.sample(range(4), 3)}
        for _ in range(sample_count)
    ]
    labels = [i % class_count for i in range(sample_count)]
    options = {"keep": keep, "shuffle": True, "seed": 1}
    start = model_type(4, class_count)

    def get_state(p):
        return p.weights, p.bias_weight, p.history, p.activate([1, 2, 3, 4])

    def train_copy(epochs):
        p = deepcopy(start)
        p.train(samples, labels, epochs=epochs, **options)
        return get_state(p)

    p = deepcopy(start)
    models = list(p.iter_epochs(samples, labels, epochs=9, **options))
    assert get_state(p) == train_copy(9) and len(models) == len(p.history.updates)
    p.train(samples, labels[::-1], epochs=2)
    for epoch, model in enumerate(models, 1):
        assert type(model) is model_type and get_state(model) == train_copy(epoch)


def test_learning_rate_may_change_between_epochs():
    p = Perceptron(1, **STANDARD)
    models = p.iter_epochs([[2], [1]], [1, 0])
    assert next(models).weights == [1]
    p.learning_rate = 10
    assert next(models).weights == [-9]


@pytest.mark.parametrize("labels", [[1, 0], [0, 1]])  # without updates, and with
@pytest.mark.parametrize("learning_rate, expected_type", [(1, Fraction), (1.0, float)])
def test_average_has_the_documented_type(labels, learning_rate, expected_type):
    p = Perceptron(1, weights=[1], bias=1, learning_rate=learning_rate)
    p.train([[1], [-1]], labels, keep="average", epochs=2)
    assert type(p.weights[0]) is type(p.bias_weight) is expected_type
