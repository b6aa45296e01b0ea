"""Categorical columns: declared by an option, a dtype or ARFF, or inferred codes."""

import json

import pytest

from perceptrons import cross_validate, evaluate, fit, load_model, read_data, save_model

GRADES = [f"{letter}{sign}" for letter in "ABCD" for sign in ("+", "", "-")] + ["F"]
CATEGORY_SETS = [["AA", "Aa", "aa"], GRADES, ["NA", "?", "x"], ["01", "1", "1.0"]]


def check_categories(samples, categories, tmp_path):
    """Check that each category is one feature: in each fold, and once reloaded."""
    labels = [i % 2 for i in range(len(categories))] * 3
    assert cross_validate(samples, labels, folds=len(labels), together=False) == labels
    model = fit(samples, labels)
    save_model(model, tmp_path / "m.json")
    for p in model, load_model(tmp_path / "m.json"):
        assert p.inputs == len(categories)
        assert p.predict_all(categories * 3) == labels


@pytest.mark.parametrize("categories", CATEGORY_SETS)
def test_categorical_option_keeps_values_verbatim(write, tmp_path, categories):
    path = write(
        "c,label\n" + "".join(f"{c},{i % 2}\n" for i, c in enumerate(categories * 3))
    )
    data = read_data(path, categorical=["c"], as_is=True)
    check_categories(data.samples, categories, tmp_path)


@pytest.mark.parametrize("categories", CATEGORY_SETS)
def test_arff_nominal_attribute_is_categorical(write, tmp_path, categories):
    quoted = [f"'{category}'" for category in categories]
    rows = "".join(f"{c},{i % 2}\n" for i, c in enumerate(quoted * 3))
    text = f"@attribute c {{{','.join(quoted)}}}\n@attribute y {{0,1}}\n@data\n{rows}"
    data = read_data(write(text), as_is=True)
    assert set(data.labels) == {0, 1}
    check_categories(data.samples, categories, tmp_path)


@pytest.mark.parametrize("categories", CATEGORY_SETS)
def test_categorical_dtype_is_categorical(pd, pl, tmp_path, categories):
    for frame in (
        pd.DataFrame({"c": pd.Categorical(categories * 3)}),
        pl.DataFrame({"c": pl.Series(categories * 3, dtype=pl.Categorical)}),
    ):
        check_categories(frame, categories, tmp_path)


def test_postal_codes_are_categories_on_the_command_line(cli, write):
    codes = ["0110", "0230", "0340", "0470"]
    rows = "".join(f"{codes[i % 4]},{i * 7 % 40}.5,{'ny'[i % 2]}\n" for i in range(40))
    path = write("district,age,label\n" + rows)
    argv = "fit", path, "--json", "--save", "m.json", "--categorical", "district"
    report = json.loads(cli(*argv))
    assert report["accuracy"] == 1 and "district=0110" in report["weight_names"]
    assert cli("predict", "m.json", write("age,district\n1,0340\n1,0470\n")) == "n\ny\n"


def test_number_matches_its_category_by_value(write):
    data = read_data(write("c,label\n7,a\n08,b\n"), categorical=[1], as_is=True)
    assert fit(data.samples, data.labels).predict_all([[7.0], [8], [7]]) == list("aba")


@pytest.mark.parametrize(
    "classes", [["4.1", "4.10", "2"], ["NA", "EU", "AS"], ["Co", "CO", "Ni"]]
)
def test_categorical_label_is_verbatim(cli, write, tmp_path, classes):
    rows = "".join(f"{i % 3 * 9 + i / 99},{classes[i % 3]}\n" for i in range(30))
    path = write(f"x,label\n{rows}5.5,\n")
    data = read_data(path, categorical=["label"])
    assert (data.labels, data.incomplete) == (classes * 10, [32])
    argv = "fit", path, "--categorical", "label", "--test", path, "--save", "m.json"
    assert "(30 of 30)" in cli(*argv)
    assert cli("predict", "m.json", path).split()[:3] == classes
    layout = load_model(tmp_path / "m.json").layout
    assert read_data(path, like=layout).labels == data.labels


@pytest.mark.parametrize(
    "values, count, feature_count",
    [
        (["AA", "Aa", "aa"], 5, 3),
        (["AA", "Aa", "aa"], 4, 1),
        (["no", "No", "yes"], 5, 2),
        (["red", "Red", "b"], 5, 2),
    ],
)
def test_only_frequent_short_codes_are_case_sensitive(
    write, values, count, feature_count
):
    rows = "".join(f"{value},{i % 2}\n" for i, value in enumerate(values * count))
    data = read_data(write("gene,label\n" + rows), as_is=True)
    for samples in data.samples, values * count:
        assert fit(samples, data.labels).inputs == feature_count


def test_label_codes_that_differ_in_case_are_ambiguous(write):
    path = write("x,label\n" + "0.5,Co\n1.5,CO\n2.5,Ni\n" * 5)
    with pytest.raises(ValueError, match="Co, CO.*--categorical"):
        read_data(path)


def test_error_cells_are_missing_values(write):
    cells = [*range(54), *["#DIV/0!", "#VALUE!"] * 3]
    labels = [i < 27 for i in range(60)]
    assert evaluate([[cell] for cell in cells], labels).accuracy > 0.9
    assert fit(["a", "b", "#REF!"], [0, 1, 1]).encoder.feature_names[0] == "x1=?"
    assert read_data(write("x,label\n1.5,a\n2.5,<NA>\n3.5,b\n")).labels == ["a", "b"]


@pytest.mark.parametrize(
    "categories, cells",
    [
        (["1.0", "2.0", ""], ["1", "+2", "NA"]),
        (["True", "False", "x"], ["TRUE", "false", "x"]),
        (["TRUE", "1,5", "NA"], [True, 1.5, None]),
    ],
)
def test_unknown_spelling_matches_its_category_by_value(write, categories, cells):
    rows = "".join(f"{category};{i}\n" for i, category in enumerate(categories))
    data = read_data(write("c;label\n" + rows * 2), categorical=["c"], as_is=True)
    encode = fit(data.samples, data.labels).encoder.encode
    assert [encode([cell]) for cell in cells * 2] == [encode(x) for x in data.samples]
    assert encode(["7"]) == {}


@pytest.mark.parametrize(
    "value_count, row_count, is_free_text",
    [(10, 10, False), (11, 11, True), (30, 60, False), (31, 60, True)],
)
def test_mostly_distinct_declared_column_is_free_text(
    write, tmp_path, value_count, row_count, is_free_text
):
    titles = ["Mr", "MRS"]
    names = [f"{titles[i % 2]} Surname{i}" for i in range(value_count)]
    names += names[:1] * (row_count - value_count)
    rows = "".join(f"{name},{name.startswith('MRS')}\n" for name in names)
    data = read_data(write("name,label\n" + rows), categorical=["name"], as_is=True)
    model = fit(data.samples, data.labels)
    save_model(model, tmp_path / "m.json", data.layout)
    assert ("surname7" in (tmp_path / "m.json").read_text().lower()) != is_free_text
    assert (model.weights == fit(names, data.labels).weights) == is_free_text


def test_arff_dates_are_excluded_whether_declared_or_not(write):
    attributes = ["year date yyyy", "day string", "x real", "label {a,b}"]
    text = "".join(f"@attribute {attribute}\n" for attribute in attributes)
    text += "@data\n2023,2023-01-31,1,a\n2024,2024-01-31,2,b\n"
    data = read_data(write(text), as_is=True)
    assert data.left_out == ["year (dates)", "day (dates)"]
