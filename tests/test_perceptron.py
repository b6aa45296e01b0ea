"""The learning rule, against worked examples and a naive perceptron."""

import itertools
import math
import random
import re
from copy import copy, deepcopy
from fractions import Fraction
from types import MappingProxyType

import pytest

from perceptrons import KernelPerceptron, Perceptron, fit, gaussian_kernel, trace

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
AND, XOR = [0, 0, 0, 1], [0, 1, 1, 0]


def make_perceptron(classes=2, **options):
    return Perceptron(
        2, classes, **{"weights": [0, 0], "bias": 1, "learning_rate": 1, **options}
    )


def train_naive(rows, labels, start, *, bias, rate, tie, margin, keep, orders):
    """Train a naive reference. A row of `start` ends with its bias weight."""
    rows = [[*row, bias] for row in rows]

    def compute_scores(weights, x):
        sums = [sum(w * v for w, v in zip(row, x)) for row in weights]
        return [0, *sums] if len(weights) == 1 else sums

    def predict_class(weights, x):
        s = compute_scores(weights, x)
        return find_argmax(s, range(len(s)))

    def find_argmax(s, among):
        return max(among, key=lambda k: (s[k], k if tie else -k))

    weights, step_weights, updates = start, [], []
    for order in orders:
        updates.append(0)
        for x, y in ((rows[i], labels[i]) for i in order):
            s = compute_scores(weights, x)
            competitor = find_argmax(s, set(range(len(s))) - {y})
            if predict_class(weights, x) != y or (
                margin is not None and s[y] - s[competitor] <= margin
            ):
                signs = [(k == y) - (k == competitor) for k in range(len(s))][
                    -len(weights) :
                ]
                weights = [
                    [w + d * rate * v for w, v in zip(r, x)]
                    for r, d in zip(weights, signs)
                ]
                updates[-1] += 1
            step_weights.append(weights)
    if keep == "average":
        weights = [
            [Fraction(sum(c), len(c)) for c in zip(*r)] for r in zip(*step_weights)
        ]
    elif keep == "best":
        weights = max(
            [start, *step_weights],
            key=lambda w: sum(predict_class(w, x) == y for x, y in zip(rows, labels)),
        )
    return weights, updates[: updates.index(0) + 1] if 0 in updates else updates


OPTIONS = (
    [2, 3],
    [0, 1],
    [None, 0, 2],
    ["last", "average", "best"],
    [0, 1, Fraction(3, 2)],
    [0, 1],
)


@pytest.mark.parametrize(
    "count, tie, margin, keep, bias, shuffle", list(itertools.product(*OPTIONS))
)
def test_every_option_matches_a_naive_perceptron_exactly(
    count, tie, margin, keep, bias, shuffle
):
    rng = random.Random(repr((count, tie, margin, keep, bias, shuffle)))
    for seed in range(4):
        rows = [
            [rng.randint(-2, 2) for _ in range(3)] for _ in range(rng.randint(1, 7))
        ]
        labels = [rng.randrange(count) for _ in rows]
        start = [
            [rng.randint(-1, 1) for _ in range(4)]
            for _ in range(count if count > 2 else 1)
        ]
        rate = rng.choice([1, Fraction(1, 10)])
        order, orders, shuffler = list(range(len(rows))), [], random.Random(seed)
        for _ in range(6):
            if shuffle:
                shuffler.shuffle(order)
            orders.append(order[:])
        shared = {"bias": bias, "tie": tie, "margin": margin}
        expected, updates = train_naive(
            rows, labels, start, rate=rate, keep=keep, orders=orders, **shared
        )

        weights, biases = [row[:-1] for row in start], [row[-1] for row in start]
        shared |= {
            "weights": weights if count > 2 else weights[0],
            "bias_weight": biases,
        }
        shared |= {"classes": count, "learning_rate": rate}
        models = [Perceptron(3, **shared)]
        models[0].train(rows, labels, epochs=6, keep=keep, shuffle=shuffle, seed=seed)
        loop_options = {"epochs": 6, "keep": keep, "shuffle": shuffle, "seed": seed}
        models.append(trace(rows, labels, **loop_options, **shared).perceptron)
        models.append(Perceptron(3, **shared))
        sparse = [{i: x for i, x in enumerate(row) if x} for row in rows]
        models[-1].train(sparse, labels, **loop_options)
        for p in models:
            actual = (
                zip(p.weights, p.bias_weight)
                if count > 2
                else [(p.weights, p.bias_weight)]
            )
            assert [[*row, b] for row, b in actual] == expected
            assert p.history == (updates, updates[-1] == 0)


@pytest.mark.parametrize(
    "options, weights, bias_weight, updates",
    [
        ({"tie": 0}, [2, 1], -2, [1, 3, 3, 2, 1, 0]),
        ({"tie": 1}, [2, 1], -3, [2, 3, 3, 2, 1, 0]),
        ({"margin": 0}, [3, 2], -4, [2, 3, 3, 2, 2, 3, 2, 1, 0]),
    ],
)
@pytest.mark.parametrize("classes", [(0, 1), (-1, 1), ("no", "yes"), (1, 0)])
def test_and_gate_is_independent_of_label_names(
    options, weights, bias_weight, updates, classes
):
    p = make_perceptron(classes, **options)
    assert p.train(SQUARE, [classes[i] for i in AND]) == (updates, True)
    assert (p.weights, p.bias_weight, p.bias) == (weights, bias_weight, 1)


def test_xor_weights_cycle():
    p = make_perceptron(margin=0)
    assert p.train(SQUARE, XOR, epochs=5) == ([4] * 5, False)
    assert (p.weights, p.bias_weight) == ([0, 0], 0)


def test_hagan_chapter_4():
    p = make_perceptron(weights=[1, -0.8], bias=0, tie=1)
    for row, label, after in (
        ([1, 2], 1, [2, 1.2]),
        ([-1, 2], 0, [3, -0.8]),
        ([0, -1], 0, [3, 0.2]),
    ):
        assert p.learn(row, label) != label
        assert p.weights == pytest.approx(after)


@pytest.mark.parametrize("number_type", [int, float])
@pytest.mark.parametrize(
    "keep, expected", [("last", [-24, 37, -3]), ("average", [-22.1925, 34.06, -2.1725])]
)
def test_mit_6036_homework_2(number_type, keep, expected):
    rows = [list(map(number_type, row)) for row in [(2, 5), (3, 2), (9, 6), (12, 5)]]
    p = make_perceptron((-1, 1), margin=0)
    p.train(rows, [1, -1, 1, -1], epochs=100, keep=keep)
    assert [*p.weights, p.bias_weight] == pytest.approx(expected)
    assert isinstance(p.weights[0], float) == (number_type is float)


def test_defaults_and_one_update():
    models = [Perceptron(2, seed=seed) for seed in range(200)]
    weights, biases = (
        [w for p in models for w in p.weights],
        [p.bias_weight for p in models],
    )
    assert 0 <= min(weights) < 0.1 and 2.9 < max(weights) <= 3
    assert 0 <= min(biases) < 0.1 and 0.9 < max(biases) <= 1
    p = Perceptron(2, weights=[1, 2], bias=1.5, bias_weight=0.5)
    assert p.activate([3, 4]) == 11.75
    assert p.learn([3, 4], 1) == 1 and p.weights == [1, 2]
    assert p.learn([3, 4], 0) == 1
    assert [*p.weights, p.bias_weight, p.bias] == pytest.approx(
        [-1.55, -1.4, -0.775, 1.5]
    )


@pytest.mark.parametrize("count", [2, 3])
def test_start_is_the_range_of_random_initial_weights(count):
    def sample_values(name, **options):
        models = [Perceptron(1, count, seed=s, **options) for s in range(200)]
        text = str([getattr(p, name) for p in models])
        return list(map(float, re.findall(r"[-\d.e]+", text)))

    for name in "weights", "bias_weight":
        values = sample_values(name, start=(-5, -4))
        assert -5 <= min(values) < -4.9 and -4.1 < max(values) <= -4
    assert set(sample_values("bias_weight", start=(-5, -4), bias_weight=7)) == {7}
    assert set(sample_values("bias_weight", start=(-5, -4), weights=1)) == {0}
    assert set(sample_values("weights", start=(-5, -4), weights=1)) == {1}


def test_arguments_and_global_rng_are_not_mutated():
    rows, labels, start, state = (
        [row[:] for row in SQUARE],
        AND[:],
        [0, 0],
        random.getstate(),
    )
    Perceptron(2).train(rows, labels, shuffle=True)
    make_perceptron(weights=start).train(rows, labels, shuffle=True, seed=1)
    assert (rows, labels, start, random.getstate()) == (SQUARE, AND, [0, 0], state)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    "sample, label, expected_message",
    [
        ([1], 0, "length 2, got 1"),
        ([1, 2, 3], 0, "length 2, got 3"),
        ([1, math.nan], 0, "finite.*nan"),
        ([-math.inf, 1], 0, "finite.*inf"),
        ([1, "2"], 0, "number.*'2'"),
        ([1, None], 0, "number.*None"),
        ([1, 10**400], 0, "finite"),
        ("12", 0, "must be a list"),
        ({1, 2}, 0, "must be a list"),
        (frozenset({1, 2}), 0, "must be a list"),
        ({0: 1, 2: 2}, 0, "index.*at most 1, got 2"),
        ({-1: 1}, 0, "index.*>= 0, got -1"),
        ({"a": 1}, 0, "index.*'a'"),
        ({1.0: 1}, 0, "index.*integer.*1\\.0"),
        ({0: math.nan}, 0, "finite"),
        ([[1, 2], [3, 4]], 0, "predict_all"),
        ([1, 2], 7, "label.*got 7"),
        ([1, 2], [0], "label"),
    ],
)
def test_invalid_sample_is_rejected_before_any_update(
    count, sample, label, expected_message
):
    p, reference = Perceptron(2, count, seed=0), Perceptron(2, count, seed=0)
    with pytest.raises(ValueError, match=expected_message):
        p.learn(sample, label)
    for method in p.train, p.accuracy:
        with pytest.raises(ValueError, match=expected_message):
            method([*SQUARE, sample], [*AND, label])
    assert (p.weights, p.bias_weight) == (reference.weights, reference.bias_weight)


@pytest.mark.parametrize(
    "call, expected_message",
    [
        (lambda: make_perceptron().train([], []), "at least 1 sample"),
        (lambda: make_perceptron().train(SQUARE, [0, 1]), "4 labels, got 2"),
        (lambda: make_perceptron().train(SQUARE, AND, epochs=0), "epochs"),
        (lambda: make_perceptron().train(SQUARE, AND, keep="first"), "keep"),
        (
            lambda: make_perceptron(weights=[1e200, 1e200]).predict([1e140, -1e140]),
            "activation.*float",
        ),
        (lambda: make_perceptron(weights=[1]), "length 2"),
        (lambda: make_perceptron(3), "weights.*3 rows"),
        (lambda: make_perceptron(learning_rate=0), "learning_rate"),
        (lambda: make_perceptron(margin=-1), "margin"),
        (lambda: make_perceptron(tie=-1), "tie"),
        (lambda: make_perceptron(bias=math.nan), "bias"),
        (lambda: Perceptron(2, start=(1, -1)), "start.*low, high"),
        (lambda: Perceptron(2, start=1), "start"),
        (lambda: Perceptron(0), "inputs"),
        (lambda: Perceptron(2, seed=[1]), "seed"),
        (lambda: make_perceptron().steps(SQUARE, [0, 1]), "4 labels"),
        (
            lambda: make_perceptron().train(SQUARE, AND, restart=True, keep="average"),
            "restart",
        ),
        (lambda: Perceptron(2, 1), r"classes.*\[0\]"),
        (lambda: Perceptron(2, ["a", "a"]), r"classes.*\['a', 'a'\]"),
    ],
)
def test_invalid_options_are_rejected(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("model_type", [Perceptron, KernelPerceptron])
@pytest.mark.parametrize("samples", [[[1, 0], [0, 2]], [{0: 1}, {1: 2}]])
def test_training_does_not_mutate_earlier_weights(samples, model_type, count):
    p = model_type(2, count, margin=99)
    recorded = []

    def record_weights(*_):
        recorded.append((p.weights, deepcopy(p.weights)))

    for sample, label in zip(samples * 2, [0, 1, 0, 1]):
        record_weights()
        clone = copy(p)
        expected = clone.activate([3, 4])
        p.learn(sample, label)
        assert clone.activate([3, 4]) == expected != p.activate([3, 4])
    record_weights()
    p.train(samples, [0, 1], epochs=2, progress=record_weights)
    for _ in p.steps(samples, [0, 1], epochs=2):
        record_weights()
    assert all(weights == snapshot for weights, snapshot in recorded)


def test_copy_shares_no_weight_vector():
    p = Perceptron(2, 3, weights=0)
    copy(p).weights[0][0] = 7
    assert p.weights[0] == [0, 0]


def test_zero_weights_for_any_number_of_classes():
    assert Perceptron(2, weights=0).weights == [0, 0]
    p = Perceptron(2, 3, weights=0, learning_rate=1)
    assert (p.weights, p.bias_weight) == ([[0, 0]] * 3, [0, 0, 0])
    p.learn({1: 5}, 2)
    assert p.weights == [[0, -5], [0, 0], [0, 5]]


@pytest.mark.parametrize("count", [2, 3])
def test_predict_all_matches_predict(count):
    rng = random.Random(0)
    rows = [[rng.randint(-2, 2), rng.randint(-2, 2)] for _ in range(60)]
    p = Perceptron(2, count, weights=0, bias=2, tie=1)
    p.train(rows, [2 if count > 2 and y > 0 else int(x > 0) for x, y in rows], epochs=9)
    assert p.predict_all(iter(rows)) == [p.predict(row) for row in rows]
    assert len(set(p.predict_all(rows))) == count and p.predict_all([]) == []


@pytest.mark.parametrize("method", ["activate", "step", "predict"])
def test_predict_all_uses_overridden_methods(method):
    always_one = type("AlwaysOne", (Perceptron,), {method: lambda self, _: 1})
    assert always_one(2, weights=0).predict_all(SQUARE) == [1, 1, 1, 1]


@pytest.mark.parametrize("tie, sign", [(0, ">"), (1, ">=")])
def test_repr_shows_the_decision_rule(tie, sign):
    p = make_perceptron(("no", "yes"), weights=[2, -1], bias=2, bias_weight=-3, tie=tie)
    assert repr(p) == f"<Perceptron: 'yes' if 2*x1 - 1*x2 - 6 {sign} 0, else 'no'>"


@pytest.mark.parametrize("count", [2, 3])
def test_fixed_bias_is_not_updated(count):
    p = Perceptron(2, count, weights=0, bias=1, bias_weight=3, fixed_bias=True)
    before = p.bias_weight
    assert sum(p.train(SQUARE, XOR, epochs=4, keep="average").updates) > 0
    assert p.bias_weight == before


@pytest.mark.parametrize("mapping", [dict, frozendict, MappingProxyType])
def test_any_mapping_is_read_by_its_values(mapping):
    sample = mapping({0: -5, 1: -7})
    assert Perceptron(2, weights=[1, 1]).activate(sample) == -12
    assert gaussian_kernel()(mapping({1: 2}), [0, 2]) == 1
    model = fit([[1, 9], [9, 1]], [0, 1])
    assert model.activate(sample) == model.activate([-5, -7])
    with pytest.raises(ValueError, match="weights must be a list"):
        Perceptron(2, weights=sample)


def test_dict_keys_are_accepted_as_an_ordered_list():
    assert Perceptron(1, {"b": 0, "a": 1}.keys()).classes == ("b", "a")


def test_formula_has_no_negative_zero():
    p = Perceptron(2, weights=[-0.0, 1], bias=-1.0, bias_weight=0)
    assert p.formula() == "0*x1 + 1*x2 + 0"


@pytest.mark.parametrize(
    "make", [Perceptron, lambda *_, **more: trace(SQUARE, AND, **more).start]
)
@pytest.mark.parametrize("bias", [-1.5, 1.5, -1])
def test_ambiguous_bias_is_rejected(make, bias):
    with pytest.raises(ValueError, match=f"bias=1, bias_weight={bias}.*bias_weight=0"):
        make(2, weights=[0, 1], bias=bias)
    assert make(2, weights=[1, 1], bias=bias, bias_weight=0).activate([0, 0]) == 0
    assert make(2, weights=[0, 0], bias=bias).bias == bias
    assert make(2, bias=bias).bias == bias


@pytest.mark.parametrize("count, bias_weight", [(2, -1.5), (3, [0, 0, 1])])
def test_initial_bias_weight_requires_bias(count, bias_weight):
    with pytest.raises(ValueError, match=r"bias=1;.*bias=1\.5"):
        Perceptron(2, count, weights=1, bias_weight=bias_weight)
    assert Perceptron(2, count, weights=1, bias_weight=0).bias == 1.5
    assert Perceptron(2, count, bias_weight=bias_weight).bias == 1.5


def test_and_gate_from_given_weights():
    gate = Perceptron(2, weights=[1, 1], bias=1, bias_weight=-1.5)
    assert gate.predict_all(SQUARE) == AND
    with pytest.raises(ValueError, match="bias_weight"):
        Perceptron(1, 3, weights=[[0], [0], [1]], bias=2)


def test_unknown_label_error_names_the_classes_parameter():
    with pytest.raises(ValueError, match="got -1.*classes="):
        Perceptron(2).train(SQUARE, [-1, -1, -1, 1])


@pytest.mark.parametrize("weights", [None, 0])
def test_invalid_seed_is_rejected_with_any_weights(weights):
    with pytest.raises(ValueError, match=r"seed must be an integer, got \[1\]"):
        Perceptron(2, weights=weights, seed=[1])
