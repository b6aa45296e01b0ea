"""Plots, checked by reading the geometry back out of the SVG."""

import math
import random
import re
from collections import defaultdict
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from perceptrons import (
    Data,
    History,
    KernelPerceptron,
    Perceptron,
    fit,
    gaussian_kernel,
    learn_line,
    plot_boundary,
    plot_curves,
    plot_errors,
    plot_history,
    plot_line,
    plot_overview,
    plot_points,
    plot_steps,
    plot_trail,
    trace,
)

SVG = "{http://www.w3.org/2000/svg}"
SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
BLUE, ORANGE = "#0072b2", "#e69f00"
UNITS = ((0, 5200), (0, 4000))  # limits under which data coordinates equal pixels


def get_texts(plot):
    return [node.text for node in ElementTree.fromstring(plot).iter(SVG + "text")]


def get_plot_area(plot):
    *_, frame = ElementTree.fromstring(plot)
    return frame.find(SVG + "g")


def parse_path(node):
    """Return the vertices of each subpath."""
    return [
        [(int(x), int(y)) for x, y in re.findall(r"(-?\d+),(-?\d+)", part)]
        for part in node.get("d").split("M")[1:]
    ]


def parse_geometry(parent):
    """Return markers and regions by colour, and lines. Error markers are "none"."""
    markers, regions, lines = {}, defaultdict(list), []
    for node in parent:
        if node.tag == SVG + "g" and node.get("fill") and len(node):
            starts = (re.match(r"M(\d+) (\d+)", path.get("d")) for path in node)
            markers[node.get("fill")] = [(int(m[1]), int(m[2])) for m in starts]
        elif node.tag == SVG + "path" and node.get("stroke"):
            lines += parse_path(node)
        elif node.tag == SVG + "path" and node.get("d"):
            regions[node.get("fill")] += parse_path(node)
    return markers, regions, lines


def iter_edges(vertices):
    return zip(vertices, vertices[1:] + vertices[:1])


def contains_point(point, vertices):
    """Return True if `point` is in the convex polygon, allowing for rounding."""
    x, y = point
    return compute_area(vertices) and all(
        (c - a) * (y - b) - (d - b) * (x - a) >= -2 * (abs(c - a) + abs(d - b))
        for (a, b), (c, d) in iter_edges(vertices)
    )


def compute_area(vertices):
    return abs(sum(a * d - b * c for (a, b), (c, d) in iter_edges(vertices))) / 2


def check_sides(p, rows):
    plot = plot_boundary(p, rows, p.predict_all(rows))
    markers, regions, _ = parse_geometry(get_plot_area(plot))
    assert not re.search("nan|inf", plot)
    assert sum(map(len, markers.values())) == len(rows) and "none" not in markers
    for colour, points in markers.items():
        assert all(contains_point(point, *regions[colour]) for point in points)
        assert all(0 < x < 5200 and 0 < y < 4000 for x, y in points)
    covered = sum(compute_area(vertices) for [vertices] in regions.values())
    assert covered == pytest.approx(5200 * 4000, rel=0.002)  # so none overlap


@pytest.mark.parametrize("classes", [2, 3, 6])
@pytest.mark.parametrize("unit, offset", [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e9)])
def test_each_point_is_drawn_in_the_region_of_its_prediction(classes, unit, offset):
    rng = random.Random(classes)
    rows = [[rng.gauss(0, 1), rng.gauss(0, 1)] for _ in range(150)]
    truth = Perceptron(2, classes, seed=1)
    moved = [[x * unit + offset for x in row] for row in rows]
    check_sides(truth, rows)
    check_sides(fit(moved, truth.predict_all(rows)), moved)


@pytest.mark.parametrize("rows", [SQUARE, [[0, 0]], [[1e9, 1e-9]], [[3, 0], [3, 1]]])
@pytest.mark.parametrize(
    "options",
    [
        {"weights": [1, 0], "bias_weight": -0.3},
        {"weights": [0, -1], "bias_weight": 0.3},
        {"weights": [1, 1], "bias_weight": 1e6},
        {"weights": [0, 0], "tie": 0},
        {"weights": [0, 0], "tie": 1},
        {"weights": [[0, 0]] * 3, "classes": 3},
        {"weights": [[0, 0]] * 3, "classes": 3, "tie": 1},
        {"weights": [[0, 0], [1, 1], [1, 1]], "classes": 3, "bias_weight": [0, -1, -1]},
    ],
)
def test_degenerate_boundaries_and_samples(options, rows):
    check_sides(Perceptron(2, **{"bias": 1.5} | options), rows)


def test_linear_boundary_is_exact_and_has_its_equation():
    p = Perceptron(2, weights=[2, 1], bias=1, bias_weight=-6000)
    plot = plot_boundary(p, [[100, 100], [9000, 0]], [0, 1], limits=UNITS)
    markers, _, [line] = parse_geometry(get_plot_area(plot))
    assert sorted(line) == [(1000, 0), (3000, 4000)]
    assert markers == {BLUE: [(100, 3900)]}  # the other row is out of view
    assert "2*x + 1*y - 6000 = 0" in get_texts(plot)
    _, _, lines = parse_geometry(
        get_plot_area(plot_overview({"p": p}, SQUARE, [0] * 4, limits=UNITS))
    )
    assert lines == [line]


def test_no_shape_relies_on_clipping():
    lesson = learn_line()
    plot = plot_line(lesson)
    _, _, lines = parse_geometry(get_plot_area(plot))
    assert (
        plot.count("<svg") == 1 and len(lines) == len(set(lesson.slopes[99::100])) + 2
    )
    for ends in lines:
        assert len(ends) == 2
        assert all(0 <= x <= 5200 and 0 <= y <= 4000 for x, y in ends)


class Circle:
    def predict(self, sample):
        return "in" if math.dist(sample, (2000, 2000)) < 1500 else "out"


class CircularPerceptron(Perceptron):
    def activate(self, sample):
        return math.dist(sample, (2000, 2000)) - 1500


@pytest.mark.parametrize("model", [Circle(), CircularPerceptron(2, ("in", "out"))])
def test_marching_squares_approximates_a_circle(model):
    plot = plot_boundary(model, [[2000, 2000], [0, 0]], ["in", "out"], limits=UNITS)
    _, regions, lines = parse_geometry(get_plot_area(plot))
    radii = [math.dist(end, (2000, 2000)) for line in lines for end in line]
    assert 1492 < min(radii) and max(radii) < 1508
    length = sum(math.dist(*line) for line in lines)
    assert length == pytest.approx(2 * math.pi * 1500, rel=0.01)
    assert sum(map(compute_area, regions[BLUE])) == pytest.approx(
        math.pi * 1500**2, rel=0.01
    )
    assert sum(map(compute_area, regions[BLUE] + regions[ORANGE])) == 5200 * 4000
    assert not any("= 0" in text for text in get_texts(plot))


def test_complex_kernel_boundary_has_a_bounded_size():
    rng = random.Random(0)
    rows = [[rng.random(), rng.random()] for _ in range(250)]
    labels = rng.choices(range(3), k=250)
    p = KernelPerceptron(2, 3, kernel=gaussian_kernel(0.03))
    p.train(rows, labels, epochs=3)
    assert len(p.remembered) > 150 and len(plot_boundary(p, rows, labels)) < 300_000


def test_ticks_match_marker_positions():
    rows = [[0, 0], [20, 0.3], [50, 1]]
    plot = plot_boundary(Perceptron(2, weights=0), rows, [0, 0, 1])
    ticks = {n.text: n for n in ElementTree.fromstring(plot).iter(SVG + "text")}
    markers, _, _ = parse_geometry(get_plot_area(plot))
    x, y = markers[BLUE][1]
    assert x == float(ticks["20"].get("x"))
    assert float(ticks["0.4"].get("y")) < y < float(ticks["0.2"].get("y"))
    assert markers["none"] == markers[ORANGE] and "misclassified (1)" in ticks


def test_small_table_has_extra_padding():
    markers, _, _ = parse_geometry(
        get_plot_area(plot_boundary(Perceptron(2, weights=0), SQUARE, [0] * 4))
    )
    assert all(800 < x < 4400 and 600 < y < 3400 for x, y in markers[BLUE])


def test_user_text_is_escaped():
    user_texts = "<script>&", "a\0\x1b\ufffe\udc80"
    p = Perceptron(2, user_texts)
    plot = plot_boundary(
        p, SQUARE, user_texts * 2, title=user_texts[0], names=user_texts
    )
    assert get_texts(plot).count("<script>&") == 3
    assert get_texts(plot).count(r"a\x00\x1b\ufffe\udc80") == 2
    assert plot._repr_svg_() == plot and not re.search("<style| id=", plot)


def test_large_plot_is_downsampled_and_keeps_outliers():
    rng = random.Random(0)
    rows = [[rng.random(), rng.random()] for _ in range(100_000)]
    rows[500] = [1.2, 1.2]
    labels = rng.choices(range(5), k=len(rows))
    plot = plot_boundary(Perceptron(2, 5, seed=0), rows, labels)
    markers, _, _ = parse_geometry(get_plot_area(plot))
    assert 20 < len(markers.pop("none")) <= 150
    points = [point for group in markers.values() for point in group]
    assert len(plot) < 1_000_000 and any(x > 4800 and y < 400 for x, y in points)
    assert len({(x // 200, y // 200) for x, y in points}) > 300


def parse_curves(plot):
    _, _, lines = parse_geometry(get_plot_area(plot))
    return lines


@pytest.mark.parametrize("updates", [[0], [3, 1, 0], [5, 9] * 500])
def test_history_has_a_point_per_epoch_and_integer_ticks(updates):
    plot = plot_history(History(updates, False))
    assert [len(curve) for curve in parse_curves(plot)] == [len(updates)]
    user_texts = {text for text in get_texts(plot) if not text.isdigit()}
    assert user_texts == {"Updates per epoch", "epoch", "updates"}


def test_curves_pass_through_their_ticks_in_order():
    history = plot_history(History([4, 1, 0], True))
    both = plot_curves({"a": [4, 1, 0], "b": [-2, 0.5]}, names=("update", "error"))
    assert {"a", "b", "update", "error"} <= set(get_texts(both))
    for plot in history, both:
        nodes = list(ElementTree.fromstring(plot).iter(SVG + "text"))
        xs = {n.text: n.get("x") for n in nodes if n.get("text-anchor") == "middle"}
        ys = {n.text: n.get("y") for n in nodes if n.get("text-anchor") == "end"}
        for (x, y), step, value in zip(parse_curves(plot)[0], "123", "410"):
            assert x == float(xs[step])
            assert y + 40 == pytest.approx(float(ys[value]))
    assert len(parse_curves(both)[1]) == 2


def read_curve_values(plot):
    """Return each curve's points in data coordinates, derived from the ticks."""
    nodes = list(ElementTree.fromstring(plot).iter(SVG + "text"))

    def make_scale(anchor, name, shift):
        ticks = [n for n in nodes if n.get("text-anchor") == anchor]
        (a, low), *_, (b, high) = [
            (float(n.get(name)) - shift, float(n.text))
            for n in ticks
            if n.text[0].isdigit()
        ]
        return lambda at: low + (at - a) / (b - a) * (high - low)

    to_x, to_y = make_scale("middle", "x", 0), make_scale("end", "y", 40)
    return [{round(to_x(x)): to_y(y) for x, y in curve} for curve in parse_curves(plot)]


@pytest.mark.parametrize("count, epochs", [(20, 7), (600, 7), (20, 250)])
def test_plot_errors_matches_a_naive_error_rate(count, epochs):
    rng = random.Random(0)
    rows = [[rng.randint(-9, 9), rng.randint(-9, 9)] for _ in range(count + 30)]
    labels = [int(x + rng.gauss(0, 9) > y) for x, y in rows]
    parts = Data(rows[30:], labels[30:]), Data(rows[:30], labels[:30])
    run = trace(*parts[0][:2], epochs=epochs, restart=True, shuffle=True)
    ends = {step.epoch: step for step in run.steps}
    drawn = read_curve_values(plot_errors(run, parts[1]))
    assert len(drawn) == 2
    for curve, part in zip(drawn, parts):
        assert (min(curve), max(curve), len(curve)) == (1, epochs, min(epochs, 100))
        for epoch, error in curve.items():
            (a, b), c = ends[epoch].weights, ends[epoch].bias_weight
            is_misclassified = [
                (a * x + b * y + c > 0) != z for (x, y), z in zip(*part[:2])
            ]
            assert error == pytest.approx(
                sum(is_misclassified) / len(is_misclassified), abs=0.002
            )


def test_plot_errors_is_exact_for_a_small_table():
    rows = [[0.1, 0.2], [1.5, 1]]  # floats would put 0.1 + 0.2 above 0.3
    run = trace(rows, [0, 1], weights=[1, 1], bias_weight=-0.3)
    assert read_curve_values(plot_errors(run)) == [{1: pytest.approx(0, abs=0.002)}]


@pytest.mark.parametrize(
    "predict",
    [
        lambda row: 1 / (2 + row[0]),
        lambda row: [0.5, 0.5],
        lambda rows: [x > y for x, y in rows],
    ],
)
def test_predictor_must_return_a_label_for_one_sample(predict):
    model = SimpleNamespace(predict=predict)
    with pytest.raises(ValueError, match="predict.*one sample.*labels"):
        plot_boundary(model, SQUARE, [0, 0, 0, 1])
    with pytest.raises(ValueError, match="predict.*one sample.*labels"):
        plot_overview({"a": Perceptron(2), "b": model}, SQUARE, [0, 0, 0, 1])


def get_frames(plot):
    return [group for group in get_plot_area(plot) if group.get("display")]


def test_animation_has_a_frame_per_update():
    run = trace([[3, 3], [4, 3], [1, 1]], [1, 1, -1], margin=0, restart=True)
    plot = plot_steps(run)
    shown = get_frames(plot)
    assert [frame.get("display") for frame in shown] == ["none"] * 8 + ["inline"]
    times = [frame[0].get("keyTimes").split(";")[1:] for frame in shown]
    assert [end for _, end in times] == [start for start, _ in times[1:]] + ["1.0000"]
    assert "<script" not in plot and plot.count('repeatCount="indefinite"') == 9
    markers, _, _ = parse_geometry(get_plot_area(plot))
    first, third = markers[ORANGE][0], markers[BLUE][0]
    updates = [parse_geometry(frame) for frame in shown[1:-1]]
    marked = [frame_markers["none"][0] for frame_markers, _, _ in updates]
    assert marked == [first, third, third, third, first, third, third]
    # The fourth update leaves w = (0, 0), which has no boundary.
    assert [len(lines) for _, _, lines in updates] == [1, 1, 1, 0, 1, 1, 1]
    assert len({tuple(lines[0]) for _, _, lines in updates if lines}) >= 5
    assert "Update 2 (epoch 2, row 3): w = (2, 2), bias weight 0" in get_texts(plot)
    assert shown[-1][-1].text == "End, after 7 updates: w = (1, 1), bias weight -3"


def test_long_animation_is_downsampled():
    rng = random.Random(0)
    rows = [[rng.randrange(999), rng.randrange(999)] for _ in range(9000)]
    plot = plot_steps(trace(rows, rng.choices(range(7), k=9000), epochs=1))
    assert len(plot.encode()) < 1_000_000 and 50 < len(get_frames(plot)) <= 122


def test_plot_points_draws_only_markers():
    labels = ["a", "b", "c", "a"]
    plot = plot_points(SQUARE, labels, limits=((-1, 3), (-1, 3)))
    markers, regions, lines = parse_geometry(get_plot_area(plot))
    assert markers[BLUE] == [(1300, 3000), (2600, 2000)] and len(markers) == 3
    assert not regions and not lines and {"a", "b", "c"} < set(get_texts(plot))


def parse_trail(plot):
    """Return the lightness, width and ends of each line, and the annotations."""
    paths = [node for node in get_plot_area(plot) if node.get("fill") == "none"]
    shades = [int(re.search(r"\d+", path.get("stroke"))[0]) for path in paths]
    widths = [int(path.get("stroke-width")) for path in paths]
    annotations = {
        int(node.text): (int(node.get("x")), int(node.get("y")) - 35)
        for node in get_plot_area(plot)
        if node.get("text-anchor")
    }
    return shades, widths, list(map(parse_path, paths)), annotations


def test_trail_annotates_each_epoch_boundary():
    plot = plot_trail(trace(SQUARE, [0, 0, 0, 1]), limits=((-2, 2), (-2, 2)))
    shades, widths, lines, annotations = parse_trail(plot)
    assert shades == sorted(set(shades), reverse=True) and len(shades) == 7
    assert widths[-1] > 2 * max(widths[:-1])
    assert lines[0] == [] and "No boundary in view at epoch 0" in get_texts(plot)
    expected_weights = [
        (1, 1, 1),
        (2, 1, 0),
        (2, 1, -1),
        (2, 2, -1),
        (2, 1, -2),
        (2, 1, -2),
    ]
    for epoch, (a, b, c) in enumerate(expected_weights, 1):
        [ends] = lines[epoch]
        for x, y in [*ends, annotations[epoch]]:
            activation = a * (x / 1300 - 2) + b * (2 - y / 1000) + c
            assert activation == pytest.approx(0, abs=0.01)
    assert (
        math.dist(annotations[5], annotations[6]) > 200
    )  # though their lines are the same


def test_long_trail_is_sampled_evenly():
    rng = random.Random(0)
    rows = [[rng.randint(-9, 9), rng.randint(-9, 9)] for _ in range(40)]
    run = trace(rows, rng.choices(range(3), k=40), epochs=97)
    *_, annotations = parse_trail(plot_trail(run))
    assert list(annotations) == list(range(1, 98, 4))


RUN = trace(SQUARE, [0, 0, 0, 1])


@pytest.mark.parametrize(
    "call, expected_message",
    [
        (lambda: plot_boundary(Perceptron(3), [[1, 2, 3]], [0]), "2 features, got 3"),
        (lambda: plot_steps(trace([[0], [1]], [0, 1])), "2 features, got 1"),
        (lambda: plot_boundary(RUN, SQUARE, [0] * 4), "run.perceptron"),
        (lambda: plot_history(RUN), "history.*History"),
        (lambda: plot_steps(RUN.perceptron), "run.*Trace"),
        (lambda: plot_trail(RUN.perceptron), "run.*Trace"),
        (lambda: plot_points([[1, 2, 3]], [0]), "2 features, got 3"),
        (lambda: plot_line(RUN), "lesson.*LineLesson"),
        (lambda: plot_overview([RUN.perceptron], SQUARE, [0] * 4), "perceptrons.*dict"),
        (lambda: plot_curves([1, 2]), "series.*dict"),
        (lambda: plot_curves({"a": [1, math.nan]}), "'a'.*finite"),
        (lambda: plot_steps(RUN, limits=(0, 1)), "limits"),
        (lambda: plot_steps(RUN, limits=((1, 0), (0, 1))), r"limits.*\(1, 0\)"),
    ],
)
def test_invalid_arguments_are_rejected(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()


def test_save_rejects_other_extensions(tmp_path):
    with pytest.raises(ValueError, match="path.*svg.*picture.png"):
        plot_steps(RUN).save(tmp_path / "picture.png")
    assert list(tmp_path.iterdir()) == []
