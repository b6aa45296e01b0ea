"""Separability, against exact elimination, known margins and the mistake bound."""

import math
import random
from fractions import Fraction

import pytest

from perceptrons import Perceptron, separability

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]


def is_separable(rows, labels):
    """Decide by Fourier-Motzkin elimination whether `rows` are linearly separable."""
    system = {
        tuple(Fraction(x) * (2 * y - 1) for x in (*row, 1))
        for row, y in zip(rows, labels)
    }
    for _ in range(len(rows[0]) + 1):
        above, below = (
            [[x / abs(r[0]) for x in r[1:]] for r in system if r[0] * s > 0]
            for s in (1, -1)
        )
        system = {r[1:] for r in system if r[0] == 0}
        system |= {tuple(x + y for x, y in zip(a, b)) for a in above for b in below}
    return not system


def iter_small_tables(count):
    rng = random.Random(0)
    for _ in range(count):
        size, width = rng.randint(2, 8), rng.randint(1, 3)
        rows = [[rng.randint(-2, 2) for _ in range(width)] for _ in range(size)]
        yield rows, [0, 1, *rng.choices([0, 1], k=size - 2)]


def test_and_has_its_known_margin():
    assert separability(SQUARE, [0, 0, 0, 1]) == (
        True,
        pytest.approx(17**-0.5),
        51,
        None,
    )


def test_verdicts_and_conflicts_agree_with_elimination():
    verdicts = set()
    for rows, labels in iter_small_tables(400):
        result = separability(rows, labels)
        verdicts.add(result.separable)
        assert result.separable is is_separable(rows, labels)
        if not result.separable:
            assert len(result.conflict) <= len(rows[0]) + 2
            assert not is_separable(
                *zip(*[(rows[i], labels[i]) for i in result.conflict])
            )
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    "unit, offset",
    [(1e-9, 0), (1e9, 0), (0.1, 1e9), (1 / 3, 7), (1e-60, 0), (1e60, 1e61)],
)
def test_units_and_offsets_do_not_change_the_verdict(unit, offset):
    for rows, labels in iter_small_tables(150):
        moved = [[row[0] * unit + offset, *(x * 1.1 for x in row[1:])] for row in rows]
        assert separability(moved, labels).separable is is_separable(rows, labels)


@pytest.mark.parametrize("options", [{"tie": 0}, {"tie": 1}, {"margin": 0}])
def test_updates_never_exceed_the_mistake_bound(options):
    tables = [table for table in iter_small_tables(200) if is_separable(*table)]
    assert len(tables) > 50
    for rows, labels in tables:
        p = Perceptron(
            len(rows[0]), weights=[0] * len(rows[0]), bias=1, learning_rate=1, **options
        )
        history, result = (
            p.train(rows, labels, epochs=10**5),
            separability(rows, labels),
        )
        assert history.converged and sum(history.updates) <= result.mistake_bound
        own = min(abs(p.activate(row)) for row in rows) / math.hypot(
            *p.weights, p.bias_weight
        )
        assert own <= result.margin * (1 + 1e-12)


@pytest.mark.parametrize("distance", [1e-6, 1e-13])
def test_small_margin_is_still_separable(distance):
    assert (
        separability([[0, 0], [2, 2], [1, 1 + distance]], [0, 0, 1]).separable is True
    )
    assert (
        separability(
            [[0], [1], [1 + distance], [1 + 2 * distance]], [0, 0, 1, 0]
        ).separable
        is False
    )


def test_exhausted_effort_is_undecided():
    rng = random.Random(0)
    rows = [[rng.gauss(0, 1) for _ in range(10)] for _ in range(200)]
    labels = [sum(row) > 0 for row in rows]
    assert separability(rows, labels, effort=100) == (None, None, None, None)
    assert separability(rows, labels).separable is True


@pytest.mark.parametrize("labels", [[0, 0, 0, 0], [0, 1, 2, 0]])
def test_two_classes_are_needed(labels):
    with pytest.raises(ValueError, match="2 classes"):
        separability(SQUARE, labels)
