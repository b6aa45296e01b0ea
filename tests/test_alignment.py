"""A second table, in memory, is matched to the training table."""

from types import SimpleNamespace

import pytest

from perceptrons import (
    Data,
    KernelPerceptron,
    Perceptron,
    evaluate,
    fit,
    load_model,
    plot_boundary,
    plot_errors,
    plot_overview,
    save_model,
    trace,
)

COLUMNS = {"a": [0, 1, 8, 9], "b": [9, 8, 1, 0]}
ROWS = [list(row) for row in zip(*COLUMNS.values())]
SWAPPED = [row[::-1] for row in ROWS]
LABELS = [0, 0, 1, 1]


def train_standard(samples, labels, model_type=Perceptron):
    p = model_type(2)
    p.train(samples, labels)
    return p


def train_by_position(samples, labels):
    return SimpleNamespace(predict=lambda row: int(row[0] > row[1]))


@pytest.mark.parametrize("model_type", [Perceptron, KernelPerceptron])
def test_perceptron_matches_frames_by_name(frames, tmp_path, model_type):
    frame = frames.DataFrame(COLUMNS)
    trained = train_standard(frame, LABELS, model_type)
    save_model(trained, tmp_path / "m.json")
    reordered = frames.DataFrame(
        {"note": list("wxyz"), "B": COLUMNS["b"], "A": COLUMNS["a"]}
    )
    for p in trained, load_model(tmp_path / "m.json"):
        assert p.predict_all(reordered) == LABELS
        assert p.predict({"b": 0, "a": 9}) == p.predict({0: 9}) == 1
        assert "misclassified (0)" in plot_boundary(p, reordered, LABELS)
        assert p.train(reordered, LABELS).updates == [0]
        with pytest.raises(ValueError, match="no column 'b'"):
            p.predict_all(frames.DataFrame({"a": [1], "c": [2]}))


def test_pandas_row_is_matched_by_name(pd):
    frame = pd.DataFrame(COLUMNS)
    p = train_standard(frame, LABELS)
    assert [p.predict(row) for _, row in frame[["b", "a"]].iterrows()] == LABELS


def test_default_column_names_go_by_position(frames):
    unnamed = frames.DataFrame(frames.DataFrame(COLUMNS).to_numpy())
    for train in train_standard, fit:
        assert train(frames.DataFrame(COLUMNS), LABELS).predict_all(unnamed) == LABELS
        assert train(unnamed, LABELS).predict_all(frames.DataFrame(COLUMNS)) == LABELS


def test_trace_matches_frames_and_data_by_name(frames):
    frame = frames.DataFrame(COLUMNS)
    run = trace(frame, LABELS)
    assert run.predict_all(frame[["b", "a"]]) == LABELS
    swapped = Data(SWAPPED, LABELS, ["b", "a"])
    assert plot_errors(run, swapped) == plot_errors(run, Data(ROWS, LABELS))


def test_overview_rejects_models_with_different_column_orders(frames):
    frame = frames.DataFrame(COLUMNS)
    models = {"ab": fit(frame, LABELS), "ba": fit(frame[["b", "a"]], LABELS)}
    with pytest.raises(ValueError, match="column order"):
        plot_overview(models, frame, LABELS)


@pytest.mark.parametrize("name", ["id", "Unnamed: 0", "patient_id"])
def test_frame_id_is_never_a_feature_by_position(frames, name):
    frame = frames.DataFrame({name: [1, 2, 3, 4], "a": COLUMNS["a"]})
    with pytest.raises(ValueError, match=f"'{name}' is an id"):
        fit(ROWS, LABELS).predict_all(frame)


@pytest.mark.parametrize("train", [None, train_standard, train_by_position])
def test_evaluate_matches_data_by_name(train):
    test = Data(SWAPPED, LABELS, ["b", "a"])
    result = evaluate(ROWS, LABELS, names=["a", "b"], test=test, train=train)
    assert (result.accuracy, result.test_rows_in_training) == (1, 4)
    with pytest.raises(ValueError, match="no column 'c'"):
        evaluate(ROWS, LABELS, names=["a", "c"], test=test, train=train)


@pytest.mark.parametrize("train", [None, train_standard, train_by_position])
def test_evaluate_matches_frames_by_name(frames, train):
    frame = frames.DataFrame(COLUMNS)
    test = frame[["b", "a"]], LABELS
    assert evaluate(frame, LABELS, test=test, train=train).accuracy == 1


def test_evaluate_rejects_test_labels_of_no_training_class():
    with pytest.raises(ValueError, match=r"test labels.*\(0, 1\).*'0', '1'"):
        evaluate(ROWS, LABELS, test=(ROWS, list("0011")))


def test_evaluate_rejects_one_model_shared_by_folds():
    shared = Perceptron(2)

    def retrain(samples, labels):
        shared.train(samples, labels)
        return shared

    with pytest.raises(ValueError, match="train.*same object"):
        evaluate(ROWS, LABELS, train=retrain, folds=2)


@pytest.mark.parametrize("names", [[1, 2], [0, 1], [1, 0]])
def test_records_with_integer_keys_are_matched_by_name(names):
    rows = [[None, 9], *ROWS]
    p = fit(rows, [0, *LABELS], names=names)
    for row in rows:
        assert p.activate(dict(zip(names, row))) == p.activate(row)
        assert p.activate(p.encoder.encode(row)) == p.activate(row)
