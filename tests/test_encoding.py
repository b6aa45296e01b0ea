"""Feature encoding: categories, missing values, free text, arrays and frames."""

import itertools
import math
import random
import tracemalloc
from datetime import date, timedelta

import pytest

from perceptrons import (
    Perceptron,
    confusion_matrix,
    cross_validate,
    evaluate,
    fit,
    load_model,
    plot_boundary,
    plot_overview,
    plot_points,
    plot_trail,
    read_data,
    save_model,
    split,
    trace,
)


def get_features(p, row):
    """Return the nonzero features of `row`, by name."""
    sample = p.encoder.encode(row)
    entries = sample.items() if isinstance(sample, dict) else enumerate(sample)
    return {p.encoder.feature_names[i]: value for i, value in entries if value}


def test_categories_are_one_hot_and_unseen_ones_are_zero():
    p = fit(
        [["New York"], ["new york "], ["Rome"], ["Rome"], [None], ["Rome"]],
        [0, 0, 1, 1, 0, 1],
    )
    assert p.encoder.feature_names == ["x1=?", "x1=new york", "x1=rome"]
    assert get_features(p, ["ROME"]) == {"x1=rome": 1}
    assert get_features(p, [math.nan]) == {"x1=?": 1}
    assert get_features(p, ["York"]) == {}


def test_free_text_keeps_tokens_that_occur_in_two_rows():
    notes = [
        "Good, good phone",
        "a GOOD case",
        "don't buy buy",
        "Don’t! Bad case",
        "很好",
        "好的",
    ]
    p = fit([[note] for note in notes], [1, 1, 0, 0, 1, 1], names=["t"])
    assert p.encoder.feature_names == ["t:case", "t:don't", "t:good", "t:好"]
    assert get_features(p, ["good good news"]) == {"t:good": 1}


@pytest.mark.parametrize("missing_marker", [None, math.nan, "", "NA"])
def test_missing_value_is_imputed_and_indicated(missing_marker):
    p = fit([[1, True], [missing_marker, False], [5, True]], [0, 1, 0])
    assert get_features(p, [missing_marker, True]) == {
        "x1": 3,
        "x1 missing": 1,
        "x2": 1,
    }
    assert get_features(p, [9, missing_marker]) == {"x1": 9, "x2": pytest.approx(2 / 3)}


@pytest.mark.parametrize("labels", [[0, 0, 1], [0, 1, 2]])
def test_numeric_model_is_linear_and_imputes_missing_values(labels):
    p = fit([[1, 10], [2, 50], [9, 30]], labels)
    assert isinstance(p, Perceptron) and p.inputs == 2
    linear_model = Perceptron(
        2, p.classes, weights=p.weights, bias=1, bias_weight=p.bias_weight
    )
    assert (
        p.activate([7, None]) == p.activate([7, 30]) == linear_model.activate([7, 30])
    )


def test_numbers_given_as_text_are_numbers():
    assert fit([["1.5"], [" 7"]], [0, 1]).weights == fit([[1.5], [7]], [0, 1]).weights


def test_numeric_category_is_independent_of_spelling():
    p = fit([[0], ["1"], [2.0], ["3+"]] * 5, [0, 0, 1, 1] * 5)
    assert get_features(p, [2]) == get_features(p, ["2.0"]) == {"x1=2": 1}


def test_only_a_missing_label_excludes_a_row():
    rows = [[1], [2], [500], [8], [9], [None]]
    labels = ["a", "a", math.nan, "b", "b", "b"]
    assert get_features(fit(rows, labels), [None])["x1"] == 5
    predictions = cross_validate(rows, labels, folds=2)
    assert [guess is None for guess in predictions] == [False] * 2 + [True] + [
        False
    ] * 3
    assert list(confusion_matrix(labels, predictions)) == ["a", "b"]
    train, test = split(rows, labels, holdout=0.4)
    assert len(train[0] + test[0]) == 5


@pytest.mark.parametrize(
    "rows, expected_message",
    [
        ([[1.5], ["12.3x"], [2]], "x1 is numeric, but '12.3x'"),
        ([["54 kg"], ["60 kg"], ["70 kg"]], "'54 kg'"),
        ([[1], [math.inf], [2]], "x1.*finite"),
        ([[1], [[2]], [3]], "not lists"),
        ([[1], [2, 3], [4]], r"samples\[1\] must have length 1"),
        ([["a b"], ["c d"], ["e f"]], "nothing to learn"),
    ],
)
def test_invalid_table_is_rejected(rows, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        fit(rows, [0, 1, 0])


@pytest.mark.parametrize(
    "row, expected_message",
    [
        (["tall", "a"], "size needs a.* number"),
        ([1], "length 2"),
        ({"size": 1}, "'kind'"),
    ],
)
def test_invalid_row_is_rejected(row, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        fit([[1, "a"], [2, "b"]], [0, 1], names=["size", "kind"]).predict(row)


@pytest.mark.parametrize("kernel", [False, True])
def test_sparse_table_with_an_offset_column_is_learned(kernel):
    def make_table(seed):
        rng = random.Random(seed)
        labels = [i % 2 for i in range(200)]
        counts = [[3 * (rng.random() < 0.02) for _ in range(60)] for _ in labels]
        return [
            [rng.gauss(2000 + 6 * y, 1), *x] for x, y in zip(counts, labels)
        ], labels

    assert fit(*make_table(0), kernel=kernel).accuracy(*make_table(1)) > 0.9


def test_memory_for_text_is_linear_in_tokens():
    rows = [
        [f"w{i} w{i + 1} w{i + 2} {'good' if i % 2 else 'bad'}"] for i in range(2000)
    ]
    tracemalloc.start()
    p = fit(rows, [i % 2 for i in range(2000)])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert p.inputs > 2000 and peak < 8 * 2000 * 2000 / 4
    assert p.predict_all([["so good"], ["so bad"]]) == [1, 0]


@pytest.mark.parametrize(
    "text, tokens",
    [
        ("मेरा बेटा।", ["बेटा", "मेरा"]),
        ("நல்ல படம்", ["நல்ல", "படம்"]),
        ("ভালো ছবি", ["ছবি", "ভালো"]),
        ("ดี มาก", ["ดี", "มา", "มาก", "าก"]),
        ("so👍🏽good ❤️it’s, (ok)", ["good", "it's", "ok", "so", "❤", "👍"]),
    ],
)
def test_tokenizer_keeps_combining_marks_and_emoji(text, tokens):
    p = fit([f"{text} a", f"{text} b"], [0, 1])
    assert p.encoder.feature_names == [f"x1:{word}" for word in tokens]


def test_hindi_vowels_distinguish_classes():
    texts = ["मेरा बेटा", "तेरा बेटा", "मेरी बेटी", "तेरी बेटी"]
    assert fit(texts, list("mmff")).predict_all(texts) == list("mmff")


def test_thai_without_spaces_is_learned():
    texts = ["หนังดีมาก", "อาหารดีมาก", "หนังแย่สุด", "อาหารแย่สุด"]
    p = fit([f"{text} {i}" for i, text in enumerate(texts)], [1, 1, 0, 0])
    assert p.predict_all(["เพลงดีมาก", "เพลงแย่สุด"]) == [1, 0]


def test_list_of_strings_is_a_one_column_table(tmp_path):
    texts = ["good film", "good show", "bad film", "bad show", None]
    p = fit(texts, [1, 1, 0, 0, 0])
    save_model(p, tmp_path / "m.json")
    for model in p, load_model(tmp_path / "m.json"):
        assert model.predict_all(["so good", "so bad"]) == [1, 0]
        assert model.predict("so good") == model.predict(["so good"]) == 1
        with pytest.raises(ValueError, match="list"):
            model.predict_all("so good")
    texts = [f"{mood} item {i}" for i in range(10) for mood in ("bad", "good")]
    assert cross_validate(texts, [0, 1] * 10) == [0, 1] * 10


def test_outlier_does_not_distort_imputation():
    rows = [[None if i % 10 == 3 else i % 100] for i in range(200)]
    labels = [i % 100 >= 50 for i in range(200)]
    rows[99] = [999999]
    p = fit(rows, labels)
    assert 45 < get_features(p, [None])["x1"] < 55 and p.accuracy(rows, labels) > 0.9
    assert get_features(fit([[x or 0] for [x] in rows], labels), [None])["x1"] < 55


def test_dict_is_matched_by_name():
    p = fit([[1, 9], [9, 1]], [0, 1])
    assert p.predict({"x1": 1, "x2": 9}) == p.predict({"x2": 9, "x1": 1}) == 0
    for row in {"a": 1, "b": 9}, {"0": 1, "1": 9}:
        with pytest.raises(ValueError, match="'x1'"):
            p.predict(row)


def test_dates_in_a_list_are_excluded():
    rows = [[date(2024, 1, 1 + i), f"2024-02-{i + 10}", i % 3] for i in range(9)]
    assert fit(rows, [0] * 4 + [1] * 5).encoder.feature_names == ["x3"]


@pytest.mark.parametrize(
    "wrap", [list, tuple, lambda row: row, lambda row: dict(enumerate(row))]
)
def test_numpy_small_integers_do_not_overflow(np, wrap):
    row = wrap(np.array([200, 100], dtype=np.uint8))
    p = Perceptron(2, weights=[2, 0], bias=0, learning_rate=2)
    assert p.activate(row) == 400
    p.learn(row, 0)
    assert p.weights == [-398, -200]
    assert Perceptron(2, 3, weights=2, bias=0).activate(row) == [600] * 3


def test_numpy_arrays_and_seeds_are_accepted(np):
    rows, labels = (
        np.array([[0, 200], [250, 9], [255, 0]], np.uint8),
        np.array([0, 1, 1]),
    )
    expected = fit(rows.tolist(), labels.tolist(), seed=1).weights
    assert fit(rows, labels, seed=np.int64(1)).weights == expected
    assert fit(list(map(list, rows)), list(labels), seed=1).weights == expected
    assert Perceptron(2, seed=np.int64(1)).weights == Perceptron(2, seed=1).weights
    with pytest.raises(ValueError, match="predict_all"):
        Perceptron(2).predict(rows)


@pytest.mark.parametrize("kernel", [False, True])
def test_frame_columns_are_matched_by_name(pd, tmp_path, kernel):
    frame = pd.DataFrame({"a": [0, 1, 8, 9] * 3, "b": [9, 8, 1, 0] * 3})
    labels = pd.Series(["no", "no", "yes", "yes"] * 3)
    train, test = split(frame, labels, together=False)
    fitted = fit(*train, kernel=kernel)
    save_model(fitted, tmp_path / "m.json")
    other = frame[["b", "a"]].assign(extra="x")
    for p in fitted, load_model(tmp_path / "m.json"):
        assert p.accuracy(other, labels) == p.accuracy(*test) == 1
        assert p.predict(other.iloc[0]) == "no"
        assert "misclassified (0)" in plot_boundary(
            p, other, labels, names=frame.columns
        )
        assert p.accuracy(pd.DataFrame(frame.to_numpy()), labels) == 1
        with pytest.raises(ValueError, match="column 'a'"):
            p.predict_all(frame.rename(columns={"a": "c"}))


def test_frame_categories_may_be_numbers(pd):
    frame = pd.DataFrame({"c": pd.Categorical([1, 2, 3] * 10)})
    labels = [0, 1, 0] * 10
    train, test = split(frame, labels, together=False)
    assert fit(*train).accuracy(*test) == 1
    assert cross_validate(frame, labels, together=False) == labels


@pytest.mark.parametrize("unit", ["ns", "s"])
def test_frame_dates_are_excluded(pd, tmp_path, unit):
    days = pd.date_range("2024-01-01", periods=60, unit=unit)
    frame = pd.DataFrame({"day": days, "x": [i * 37 % 41 for i in range(60)]})
    labels = [0] * 30 + [1] * 30
    p = fit(frame, labels)
    assert p.encoder.feature_names == ["x"]
    save_model(p, tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").predict_all(frame) == p.predict_all(frame)
    with pytest.raises(ValueError, match="nothing to learn"):
        fit(frame[["day"]], labels)


def test_pandas_extension_dtypes_are_accepted(pd):
    frame = pd.DataFrame(
        {
            "age": pd.array([1, None, 5], dtype="Int64"),
            "town": pd.Categorical(["x", None, "y"]),
            "member": pd.array([True, False, None], dtype="boolean"),
        }
    )
    p = fit(frame, pd.array(["a", "b", None], dtype="string"))
    assert get_features(p, frame.iloc[1]) == {"age": 1, "age missing": 1, "town=?": 1}
    assert Perceptron(3, weights=1).formula(frame.columns).startswith("1*age + 1*town")


def test_trace_and_plots_use_frame_names(pd):
    frame = pd.DataFrame({"age": [0, 1, 8, 9], "pay": [9, 8, 1, 0]})
    labels = [0, 0, 1, 1]
    run = trace(frame, labels)
    assert run.names == ["age", "pay"]
    for plot in (
        plot_points(frame, labels),
        plot_boundary(run.perceptron, frame, labels),
        plot_overview({"a": run.perceptron}, frame, labels),
        plot_trail(run),
        plot_boundary(fit(frame, labels), frame[["pay", "age"]], labels),
    ):
        assert plot.index(">age<") < plot.index(">pay<")
    assert trace(pd.DataFrame(frame.to_numpy()), labels).names == ["x1", "x2"]


@pytest.mark.parametrize(
    "name, values, is_id",
    [
        ("Id", range(60), True),
        ("Unnamed: 0", range(60), True),
        ("patient_id", range(60), True),
        ("NO", range(60), True),
        ("index", [*range(46), *range(14)], True),
        ("index", [*range(20)] * 3, True),
        ("No", [*range(59), 0], True),
        ("index", [i % 6 for i in range(60)], False),
        ("store_id", [i % 3 for i in range(60)], False),
        ("NO", [i * 7 % 30 for i in range(60)], False),
        ("index", [i * 7 % 60 + 0.5 for i in range(60)], False),
    ],
)
def test_frame_excludes_the_same_ids_as_a_file(frames, write, name, values, is_id):
    noise = [i * 37 % 41 + 0.5 for i in range(60)]
    labels = [0] * 30 + [1] * 30
    frame = frames.DataFrame({name: values, "x": noise})
    p = fit(frame, labels)
    rows = "".join(f"{i},{x},{y}\n" for i, x, y in zip(values, noise, labels))
    data = read_data(write(f"{name},x,label\n{rows}"), as_is=True)
    assert p.encoder.feature_names == data.feature_names == [name, "x"][is_id:]
    assert p.predict_all(frame[data.feature_names]) == p.predict_all(frame)
    assert (f"Excluded columns: {name} (" in str(evaluate(frame, labels))) == is_id
    assert fit(frame, labels, names=frame.columns).inputs == 2


@pytest.mark.parametrize("function", [fit, evaluate, cross_validate])
def test_sequential_frame_column_is_ambiguous(frames, function):
    frame = frames.DataFrame({"X": range(1, 31), "x": [0.5, 1.5] * 15})
    with pytest.raises(ValueError, match="'X' is sequential.*names="):
        function(frame, [0, 1] * 15)
    assert function(frame, [0, 1] * 15, names=frame.columns)


def test_integer_labels_stay_integers_with_a_missing_value(pd, pl):
    given = [0, None, 1, 1]
    for labels in pd.Series(given, dtype="Int64"), pd.array(given), pl.Series(given):
        assert repr(fit([[0], [5], [8], [9]], labels).classes) == "(0, 1)"


def test_split_selects_frame_rows(frames):
    frame = frames.DataFrame({"a": range(10), "b": range(10, 20)})
    labels = [0, 1] * 5
    expected = split([[i, i + 10] for i in range(10)], labels)
    for (part, part_labels), (rows, expected_labels) in zip(
        split(frame, labels), expected
    ):
        assert (part.to_numpy().tolist(), part_labels) == (rows, expected_labels)


def test_polars_dates_and_categories(pl):
    days = pl.Series([date(2024, 1, 1 + i) for i in range(30)])
    codes = pl.Series(["1", "2", "3"] * 10)
    for day in days, days.cast(pl.Datetime):
        frame = pl.DataFrame({"day": day, "x": [0.5, 1.5] * 15})
        assert fit(frame, [0, 1] * 15).encoder.feature_names == ["x"]
    for dtype in pl.Categorical, pl.Enum(["1", "2", "3"]):
        p = fit(pl.DataFrame({"c": codes.cast(dtype)}), [0, 1, 0] * 10)
        assert p.encoder.feature_names == ["c=1", "c=2", "c=3"]


def test_custom_trainer_gets_a_frame_with_all_columns(frames):
    frame = frames.DataFrame(
        {"Id": range(30), "x": [i % 2 + i / 99 for i in range(30)]}
    )

    def train_custom(part, labels):
        assert type(part) is type(frame) and list(part.columns) == ["Id", "x"]
        return fit(part[["x"]], labels)

    assert evaluate(frame, [0, 1] * 15, train=train_custom).accuracy == 1
    test = frames.DataFrame({"x": [0.0, 7.5], "Id": [50, 51]}), [0, 1]
    assert evaluate(frame, [0, 1] * 15, test=test).test_rows_in_training == 1


@pytest.mark.parametrize("unit", ["ns", "us", "ms"])
def test_duration_is_seconds_in_any_unit_and_order(np, pd, pl, unit):
    durations = [timedelta(minutes=i * 7 % 30) for i in range(30)]
    labels = [duration.seconds > 900 for duration in durations]
    columns = {
        "wait": pl.Series(durations).cast(pl.Duration(unit)),
        "day": [date(2024, 1, 1 + i) for i in range(30)],
        "flag": [i % 2 == 0 for i in range(30)],
    }
    array = np.array(durations, f"timedelta64[{unit}]")
    tables = [pl.DataFrame(dict(x)) for x in itertools.permutations(columns.items())]
    for table in [*tables, pd.DataFrame({"wait": array})]:
        p = fit(table, labels)
        assert p.accuracy(table, labels) == 1
        assert get_features(p, p.encoder.arranged(table)[1]) == {"wait": 420}
    p = fit(array[:, None], labels)
    for cell in array[1], pd.Timedelta(array[1]), durations[1]:
        assert get_features(p, [cell]) == {"x1": 420}


@pytest.mark.parametrize(
    "values", [["good film", "bad film", "good show", "bad show"], [9.0, 1.0, 8.0, 2.5]]
)
def test_series_is_a_one_column_table(frames, values):
    series = frames.Series(values[::-1] * 2)
    rows = [[value] for value in values[::-1] * 2]
    labels = [0, 1] * 4
    assert fit(series, labels).weights == fit(rows, labels).weights
    assert fit(series, labels).predict_all(series) == labels
    assert cross_validate(series, labels) == cross_validate(rows, labels)
