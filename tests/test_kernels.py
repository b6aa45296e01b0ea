"""The kernel perceptron, against worked examples and the primal perceptron."""

import math
import random

import pytest

from perceptrons import (
    KernelPerceptron,
    Perceptron,
    cross_validate,
    fit,
    gaussian_kernel,
    polynomial_kernel,
)

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
XOR = [0, 1, 1, 0]


def test_li_hang_example_2_2():
    p = KernelPerceptron(2, (-1, 1), margin=0)
    p.train([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    assert (p.remembered, p.alphas, p.bias_weight) == ([[3, 3], [1, 1]], [2, 5], -3)


@pytest.mark.parametrize(
    "kernel", [polynomial_kernel(2), lambda x, z: (1 + x[0] * z[0] + x[1] * z[1]) ** 2]
)
def test_xor_with_a_quadratic_kernel(kernel):
    p = KernelPerceptron(2, kernel=kernel, bias=0, margin=0)
    assert p.train(SQUARE, XOR).updates == [4, 4, 4, 4, 3, 1, 1, 0]
    assert (p.remembered, p.alphas) == (SQUARE, [7, 5, 5, 4])


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("keep", ["last", "average", "best"])
@pytest.mark.parametrize("options", [{}, {"tie": 1}, {"margin": 2}])
def test_linear_kernel_matches_the_primal_perceptron(count, keep, options):
    rng = random.Random(count)
    for seed in range(5):
        rows = [[rng.randint(-2, 2) for _ in range(3)] for _ in range(30)]
        labels = [rng.randrange(count) for _ in range(15)]
        dual = KernelPerceptron(3, count, **options)
        primal = Perceptron(3, count, weights=0, bias=1, learning_rate=1, **options)
        loop_options = {"epochs": 4, "keep": keep, "shuffle": True, "seed": seed}
        history = dual.train(rows[:15], labels, **loop_options)
        assert history == primal.train(rows[:15], labels, **loop_options)
        assert list(map(dual.activate, rows)) == list(map(primal.activate, rows))
        assert dual.predict_all(rows) == primal.predict_all(rows)
        assert sum(dual.alphas) == sum(history.updates)
        assert len(set(map(tuple, dual.remembered))) == len(dual.alphas)


@pytest.mark.parametrize("x", [[1, 0, 2], {0: 1, 2: 2}])
@pytest.mark.parametrize("z", [[0, 3, 4], {1: 3, 2: 4}])
def test_kernel_values_match_their_formulas(x, z):
    assert polynomial_kernel(3)(x, z) == 9**3
    assert gaussian_kernel(2)(x, z) == pytest.approx(math.exp(-14 / 8))


def test_support_vectors_are_copies():
    p, row = KernelPerceptron(2), [1, 2]
    p.learn(row, 1)
    row[0] = 9
    assert p.remembered == [[1, 2]]


@pytest.mark.parametrize(
    "call, expected_message",
    [
        (lambda: polynomial_kernel(0), "degree"),
        (lambda: gaussian_kernel(0), "sigma"),
        (lambda: gaussian_kernel()([1, 2], [1]), "length 2"),
        (lambda: polynomial_kernel()([1, 2], [1]), "length 2"),
        (lambda: KernelPerceptron(2, kernel="rbf"), "kernel.*'rbf'"),
        (lambda: KernelPerceptron(2).predict([1]), "length 2"),
        (lambda: KernelPerceptron(2).formula(), "formula.*remembered"),
        (lambda: KernelPerceptron(2, kernel=max).train(SQUARE, XOR), "kernel's result"),
        (lambda: polynomial_kernel(9)([1e99], [1e99]), "kernel value.*float"),
        (
            lambda: fit([[0], [1]], [0, 1], kernel=polynomial_kernel()),
            "kernel must be True or False",
        ),
        (
            lambda: fit([[0], [1]] * 5001, [0, 1] * 5001, kernel=True),
            "kernel=True.*10,000.*10,002",
        ),
    ],
)
def test_invalid_arguments_are_rejected(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()


def make_rings(count, seed, classes):
    rng = random.Random(seed)
    rows, labels = [], [i % classes for i in range(count)]
    for label in labels:
        radius, angle = rng.gauss(1 + label, 0.15), rng.uniform(0, 2 * math.pi)
        rows.append([1000 * radius * math.cos(angle), 5 + radius * math.sin(angle)])
    return rows, labels


@pytest.mark.parametrize("classes", [2, 3])
def test_fit_separates_concentric_rings_in_any_units(classes):
    p = fit(*make_rings(300, 0, classes), kernel=True)
    assert isinstance(p, KernelPerceptron)
    assert p.accuracy(*make_rings(300, 1, classes)) > 0.95
    rows, labels = make_rings(300, 0, classes)
    predictions = cross_validate(rows, labels, kernel=True)
    assert sum(map(int.__eq__, predictions, labels)) > 0.93 * 300


@pytest.mark.parametrize("rows", [SQUARE, [[a, b] for a in "ny" for b in "ny"]])
def test_fit_learns_xor(rows):
    assert fit(rows, XOR, kernel=True).predict_all(rows) == XOR


@pytest.mark.parametrize("predict_between", [False, True])
def test_alphas_do_not_depend_on_predict(predict_between):
    p = KernelPerceptron(2, 3)
    for _ in range(3):
        p.update([1, 2], 1, 0)
        if predict_between:
            p.predict([1, 2])
    assert p.alphas == [3]


def test_alphas_are_in_order_of_first_update():
    p = KernelPerceptron(1)
    for sample in [9], [4], [4]:
        p.update(sample, 1)
    assert (p.remembered, p.alphas) == ([[9], [4]], [1, 2])
