"""Inputs and models from NumPy, SciPy and scikit-learn."""

from types import SimpleNamespace

import pytest

from perceptrons import (
    KernelPerceptron,
    Perceptron,
    confusion_matrix,
    evaluate,
    fit,
    generate_data,
    load_model,
    plot_boundary,
    plot_overview,
    save_model,
    trace,
)

ROWS = [[0, 9], [1, 8], [8, 1], [9, 0]]
LABELS = [0, 0, 1, 1]


def list_models():
    texts = [["a", "u"], ["a", "v"], ["b", "u"], ["b", "v"]]
    return [
        Perceptron(2),
        Perceptron(["a", "b"], 3),
        KernelPerceptron(2),
        fit(ROWS, LABELS),
        fit(ROWS, LABELS, names=["a", "b"], kernel=True),
        fit(texts, LABELS, names=["a", "b"]),
    ]


@pytest.mark.parametrize("row_count", [1, 2, 4])
def test_predict_on_a_matrix_names_predict_all(np, frames, row_count):
    array = np.array(ROWS[:row_count])
    frame = frames.DataFrame({"a": array[:, 0], "b": array[:, 1]})
    for model in list_models():
        for matrix in ROWS[:row_count], array, list(array), frame:
            with pytest.raises(ValueError, match="predict_all"):
                model.predict(matrix)


@pytest.mark.parametrize("format_name", ["csr", "dok"])
def test_sparse_matrix_error_names_toarray(sklearn, format_name):
    from scipy.sparse import csr_matrix

    matrix = csr_matrix(ROWS, dtype="float32").asformat(format_name)
    calls = [
        lambda x, f=f: f(x, LABELS) for f in (fit, evaluate, trace, Perceptron(2).train)
    ]
    calls += [model.predict for model in list_models()]
    for call in calls:
        with pytest.raises(ValueError, match=r"\.toarray\(\)"):
            call(matrix)


def test_label_column_is_flattened(np, frames):
    expected = fit(ROWS, LABELS).weights
    for labels in np.array(LABELS)[:, None], frames.DataFrame({"y": LABELS}):
        assert fit(ROWS, labels).weights == expected
        assert Perceptron(2).train(ROWS, labels).converged
        assert confusion_matrix(labels, LABELS)[1] == {0: 0, 1: 2}


def test_numpy_boolean_classes_are_saved(np, tmp_path):
    save_model(fit(ROWS, list(np.array(LABELS) == 1)), tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").predict([9, 0]) is True


@pytest.fixture
def noisy_data():
    return generate_data(90, spread=(4, 4), seed=0)[:2]


def test_evaluate_takes_a_sklearn_classifier(sklearn, frames, noisy_data):
    from sklearn.ensemble import RandomForestClassifier

    def make_forest():
        return RandomForestClassifier(3, max_depth=1, random_state=0)

    rows, labels = noisy_data
    frame = frames.DataFrame(dict(zip("xy", zip(*rows))))
    expected = make_forest().fit(rows[:60], labels[:60]).predict(rows[60:]).tolist()
    fitted = make_forest().fit(rows, labels[::-1])
    for train in lambda *data: make_forest().fit(*data), make_forest(), fitted:
        for samples, test in (rows, rows[60:]), (frame, frame[["y", "x"]][60:]):
            options = {"train": train, "test": (test, labels[60:])}
            assert (
                evaluate(samples[:60], labels[:60], **options).predictions == expected
            )
        assert evaluate(rows, labels, train=train).scored == 90


def test_plots_take_a_sklearn_classifier(sklearn, frames, noisy_data):
    from sklearn.linear_model import LogisticRegression

    rows, labels = noisy_data
    frame = frames.DataFrame(dict(zip("xy", zip(*rows))))
    classifier = LogisticRegression().fit(rows, labels)
    wrapper = SimpleNamespace(predict=lambda row: classifier.predict([row])[0])
    expected = plot_boundary(wrapper, rows, labels)
    assert plot_boundary(classifier, rows, labels) == expected
    reordered = LogisticRegression().fit(frame[["y", "x"]], labels)
    assert plot_boundary(reordered, frame, labels) == expected
    models = {"ours": fit(rows, labels), "logistic": classifier}
    assert ">logistic<" in plot_overview(models, rows, labels)


def test_estimator_gets_arrays_if_they_were_passed(sklearn, np, frames, noisy_data):
    from sklearn.base import BaseEstimator

    class NearestMean(BaseEstimator):
        def fit(self, X, y):
            self.means_ = np.array([X[y == label].mean(axis=0) for label in (0, 1)])
            return self

        def predict(self, X):
            assert X.shape[1] == 2
            return ((X[:, None] - self.means_) ** 2).sum(axis=2).argmin(axis=1)

    X, y = map(np.array, noisy_data)
    model = NearestMean().fit(X, y)
    for train in NearestMean(), lambda *data: NearestMean().fit(*data):
        result = evaluate(X, y, train=train, test=(X, y))
        assert result.predictions == model.predict(X).tolist()
        assert evaluate(X, y, train=train).scored == 90
    error_count = sum(model.predict(X) != y)
    for table in X, frames.DataFrame(X):
        assert f"misclassified ({error_count})" in plot_boundary(model, table, y)
