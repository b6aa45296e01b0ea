"""One table gives the same predictions as a file, as lists and as a data frame."""

import csv
import random

import pytest

from perceptrons import fit, load_model, read_data, read_samples, save_model

ROW_COUNT = 40
TOKENS = ["good", "Bad", "film", "plot,", "it's", "10", "dull", "great"]


def generate_table(rng):
    """Return rows of one or more types of column, with missing values."""
    generators = [
        lambda: rng.randrange(4),
        lambda: rng.randrange(-20, 40),
        lambda: rng.choice([0.5, 1.0, 2.25]),
        lambda: round(rng.gauss(0, 9), 2),
        lambda: rng.random() < 0.5,
        lambda: rng.choice(["red", "Green", "pale blue"]),
        lambda: " ".join([*rng.choices(TOKENS, k=4), "indeed"]),
    ]
    columns = rng.sample(generators, rng.choice([1, 1, 3, 7]))
    missing_rate = rng.choice([0, 0.2])
    return [
        [None if rng.random() < missing_rate else generate() for generate in columns]
        for _ in range(ROW_COUNT)
    ]


def write_table(path, names, rows, labels, missing_marker):
    """Write the table as a spreadsheet does, with TRUE and FALSE."""

    def format_cell(value):
        if value is None:
            return missing_marker
        return str(value).upper() if isinstance(value, bool) else value

    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*names, "label"])
        for row, label in zip(rows, labels):
            writer.writerow([*map(format_cell, row), label])


def load_frames(pd, pl, path):
    """Return the features of the file at `path` in each form, by name."""
    pandas_frame = pd.read_csv(path).drop(columns="label")
    polars_frame = pl.read_csv(path, null_values=["NA", ""]).drop("label")
    tables = {
        "pandas": pandas_frame,
        "pandas nullable": pandas_frame.convert_dtypes(),
        "pandas category": pandas_frame.astype("category"),
        "polars": polars_frame,
        "polars category": polars_frame.cast(pl.String).cast(pl.Categorical),
    }
    if polars_frame.width == 1:
        tables |= {f"{form} Series": table["c0"] for form, table in tables.items()}
    return tables


@pytest.mark.parametrize("seed", range(40))
def test_each_model_predicts_the_same_from_every_form(pd, pl, tmp_path, seed):
    rng = random.Random(seed)
    rows = generate_table(rng)
    names = [f"c{i}" for i in range(len(rows[0]))]
    labels = rng.choices(["no", "yes"], k=ROW_COUNT)
    path = tmp_path / "table.csv"
    write_table(path, names, rows, labels, rng.choice(["", "NA"]))
    tables = {"lists": rows, **load_frames(pd, pl, path)}

    models = {}
    for form, categorical in ("file", []), ("file category", names):
        data = read_data(path, as_is=True, categorical=categorical)
        models[form] = fit(data.samples, data.labels, names=names), data.layout
    for form, table in tables.items():
        options = {} if hasattr(table, "columns") else {"names": names}
        models[form] = fit(table, labels, **options), None

    reference, _ = models["lists"]
    for form, (model, layout) in models.items():
        if "category" not in form:  # a declared type is another model
            assert model.weights == pytest.approx(reference.weights), form
        expected = model.predict_all(rows)
        save_model(model, tmp_path / "m.json", layout)
        loaded = load_model(tmp_path / "m.json")
        samples = read_samples(path, loaded.layout, as_is=True)
        file_rows = [sample or [None] * len(names) for sample in samples]
        for other_form, table in {"file": file_rows, **tables}.items():
            assert loaded.predict_all(table) == expected, (form, other_form)
