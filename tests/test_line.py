"""The lesson of learning a line."""

import math
import random
import re
import statistics

import pytest

from perceptrons import feedforward, known_answer, learn_line, my_perceptron, plot_line


def test_lesson_functions_match_worked_examples():
    assert [my_perceptron(1, 0, 0.5, -0.5, theta) for theta in (0, -0.5, -1)] == [
        1,
        0,
        0,
    ]
    assert [known_answer(2, 1, 0.5, y) for y in (3, 2, 1)] == [1, 0, 0]
    assert [feedforward(0.7, 3, 0.5, 0.5, wb) for wb in (0.5, -2)] == [1, 0]


@pytest.mark.parametrize("slope, intercept", [(2, 1), (-1, 0.5)])
def test_median_estimate_is_the_true_line(slope, intercept):
    lessons = [learn_line(slope, intercept, seed=seed) for seed in range(40)]
    assert {len(lesson.slopes) for lesson in lessons} == {2000}
    assert statistics.median(x.slopes[-1] for x in lessons) == pytest.approx(
        slope, abs=0.1
    )
    assert statistics.median(x.intercepts[-1] for x in lessons) == pytest.approx(
        intercept, abs=0.1
    )


def test_vertical_estimate_is_nan_and_is_not_drawn():
    rng = random.Random(1)
    _, y = rng.gauss(0, 1), rng.gauss(0, 1)
    # The first point is misclassified, and at this rate its update takes wy to 0.
    lesson = learn_line(
        0, -9 if y < 0 else 9, learning_rate=0.5 / abs(y), steps=1, seed=1
    )
    assert math.isnan(lesson.slopes[0])
    assert "nan" not in plot_line(lesson)


def test_line_command_prints_and_plots_the_estimate(cli, tmp_path):
    lesson = learn_line(-1, 0.5, learning_rate=0.02, steps=500, seed=3)
    output = cli(
        *"line --slope -1 --intercept .5 --rate .02 --steps 500 --seed 3".split()
    )
    assert output.splitlines()[2].split() == [
        "slope",
        "-1.000",
        f"{lesson.slopes[-1]:.3f}",
    ]
    svg = (tmp_path / "graphs/line.svg").read_text()
    paths = re.findall(r'd="([^"]*)" fill="none" stroke="(.*?)"', svg)
    counts = {colour: steps.count("M") for steps, colour in paths}
    assert counts == {
        "#ff8080": len(set(lesson.slopes[99::100])),
        "black": 1,
        "blue": 1,
    }
    assert "at most 5,000,000" in cli("line", "--steps", 10**10, fails=True)
    assert "steps" in cli("line", "--steps", 0, fails=True)


def test_no_negative_zero_is_shown(cli):
    assert "-0.000" not in cli("line", "--slope", "-0.0001", "--intercept", "-0")
    lesson = learn_line(-0.0, -0.0)._replace(slopes=[-0.0], intercepts=[-0.0])
    assert "-" not in repr(lesson)
