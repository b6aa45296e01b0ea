"""Line n of `predict` belongs to row n of the file, as common tools write it."""

import csv
import io
import random
import re

import pytest

import main
from perceptrons import fit, read_data, read_samples, save_model

AND = "0,0,0\n0,1,0\n1,0,0\n1,1,1\n"
NAMED_AND = "x1,x2,label\n" + AND
REVIEWS = "good film,pos\ngood show,pos\nbad film,neg\nbad show,neg\n"
NAMED_REVIEWS = "text,label\n" + REVIEWS
SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]


def read_new_samples(write, training_text, text, **options):
    label = training_text.partition("\n")[0].count(",") + 1
    layout = read_data(write(training_text), label, as_is=True).layout
    return read_samples(write(text), layout, as_is=True, **options)


@pytest.mark.parametrize(
    "training_text, text, expected",
    [
        (AND, "id,a,b\n1,0,0\n2,0,1\n3,1,0\n4,1,1\n", SQUARE),
        (AND, ",0,1\n0,0,0\n1,0,1\n2,1,0\n3,1,1\n", SQUARE),
        (NAMED_AND, '"","V1","V2"\n"1",0,0\n"2",0,1\n', SQUARE[:2]),
        (NAMED_AND, "column_0,column_1\n0,1\n", [[0, 1]]),
        (
            AND,
            "0,1.5,2.5\n1,3.5,4.5\n2,5.5,6.5\n",
            [[1.5, 2.5], [3.5, 4.5], [5.5, 6.5]],
        ),
        (AND, "5,6,?\n", [[5, 6]]),
        (
            NAMED_REVIEWS,
            "text\ngood film\n\nbad film\n\n",
            [["good film"], None, ["bad film"]],
        ),
        (NAMED_REVIEWS, "text\n\nbad film\n", [None, ["bad film"]]),
        (
            REVIEWS,
            "good film\n@ home it was bad\nbad film\n10\n",
            [["good film"], ["@ home it was bad"], ["bad film"], ["10"]],
        ),
        (
            REVIEWS,
            'a good film but "short".\nbad film\n',
            [['a good film but "short".'], ["bad film"]],
        ),
        (REVIEWS, "# index,t\n1,ab\n2,cd\n3,ef\n", [["ab"], ["cd"], ["ef"]]),
        (REVIEWS, ",0\n0,a b\n1,c d\n2,e f\n", [["a b"], ["c d"], ["e f"]]),
        (
            "t,x,label\na,1,p\nb,2,q\n",
            "t,x\n@ home,1\n7,2\n",
            [["@ home", 1], ["7", 2]],
        ),
    ],
)
def test_each_row_is_read_in_order(write, training_text, text, expected):
    assert read_new_samples(write, training_text, text) == expected


@pytest.mark.parametrize(
    "training_text, text, expected_message",
    [
        (AND, "17,1,5\n", "column 3 is not its label"),
        (AND, "id,a\n1,0\n2,1\n", "id column 'id'"),
        (AND, "0,0,0\n1,0,1\n2,1,0\n3,1,1\n", "ambiguous.*ids"),
        (AND, "0,1\n5,3\n", "line 1.*--header"),
        (AND, "0,1,y\n5,3,1\n", "line 1.*--header"),
        ("1.5,a\n2.5,b\n", "0,5\n1,3\n2,7\n", "--separator ,.*--separator tab"),
        (REVIEWS, "review\ngood film\nbad film\n", "line 1.*--header"),
    ],
)
def test_doubtful_match_is_rejected(write, training_text, text, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        read_new_samples(write, training_text, text)


@pytest.mark.parametrize("cell", [r'"say \"hi\" now"', r'"a \"b\", c"', r'"5\""'])
def test_backslash_escaped_quote_names_r_option(write, cell):
    path = write(f'"text","label"\n"1","ok",0\n"2",{cell},1\n"3","so",0\n')
    with pytest.raises(ValueError, match='line 3: .*backslash.*qmethod="double"'):
        read_data(path, as_is=True)


def test_empty_and_unknown_rows_are_noted_on_stderr(cli, write):
    cli("fit", write(NAMED_REVIEWS), "--save", "m.json")
    path = write("text\ngood film\n\nnew words\nbad\n")
    note = r"1 row with missing values: 2\n.* 1 row had no category or token"
    lines = cli("predict", "m.json", path, note=note).splitlines()
    assert (lines[:2], lines[3:]) == (["pos", '""'], ["neg"])


def test_test_header_applies_to_the_second_file(cli, write):
    argv = "trace", write(NAMED_AND), "--predict", write("0,1\n1,1\n1,0\n0,0\n", "new")
    assert "--test-header yes or --test-header no" in cli(*argv, fails=True)
    assert "row 2: 1\n  row 3: 0\n  row 4: 0" in cli(*argv, "--test-header", "no")
    argv = "fit", write(REVIEWS), "--test", write("review,mood\n" + REVIEWS, "test")
    assert "(4 of 4)" in cli(*argv, "--header", "no", "--test-header", "yes")
    assert "misclassified: mood" in cli(*argv, "--header", "no")


@pytest.mark.parametrize("command", ["fit", "trace"])
def test_unknown_test_class_is_a_mistake_below_half_the_rows(cli, write, command):
    text = "x1,x2,label\n1,1,1\n0,0,0\n1,0,2\n"
    argv = command, write(NAMED_AND), "--out", ".", "--test"
    output = cli(*argv, write(text, "test"))
    assert "66.7% (2 of 3)" in output and "always misclassified: 2\n" in output
    message = cli(*argv, write(text + "0,1,2\n", "test"), fails=True)
    assert re.search("line 4, column 3 .*'2' .*over half the test labels", message)


def test_dimension_line_of_a_test_file_is_not_a_mistake(write):
    layout = read_data(write(AND)).layout
    with pytest.raises(ValueError, match="line 1: .* class 12.*--header"):
        read_data(write("2,2,12\n" + AND * 3), like=layout)


def test_summary_row_of_a_test_file_is_not_a_mistake(write):
    layout = read_data(write(NAMED_REVIEWS), as_is=True).layout
    with pytest.raises(ValueError, match="line 6: .*summary row"):
        read_data(write(NAMED_REVIEWS + "Total,4\n"), like=layout, as_is=True)
    data = read_data(
        write(NAMED_REVIEWS + "4,pos\nTotal,neg\n"), like=layout, as_is=True
    )
    assert data.samples[-1] == ["Total"]


def test_trace_rejects_a_test_label_that_is_no_class(cli, write):
    test = write("x1,x2,label\n0,0,-1\n0,1,-1\n1,1,1\n", "test")
    argv = "trace", write(NAMED_AND), "--classes", 0, 1, "--test", test
    assert "line 2, column 3 (label): '-1'" in cli(*argv, fails=True)


@pytest.mark.parametrize("text", ["x1,x2\n0,0\n", "x1,x2,label\n0,0,?\n", "5,5\n"])
def test_unlabelled_test_file_names_predict(cli, write, text):
    message = cli("fit", write(NAMED_AND), "--test", write(text, "test"), fails=True)
    assert re.search("no labels.*--save.*predict", message)


# --- The default output of each tool --------------------------------------------------


def format_csv(rows):
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(rows)
    return output.getvalue()


def format_pandas(names, rows, has_header, has_index):
    header = names or range(len(rows[0]))
    if has_index:
        header = ["", *header]
        rows = [[i, *row] for i, row in enumerate(rows)]
    return format_csv([header] * has_header + rows)


def format_polars(names, rows, has_header, has_index):
    header = names or [f"column_{i}" for i in range(len(rows[0]))]
    if has_index:
        header = ["index", *header]
        rows = [[i, *row] for i, row in enumerate(rows)]
    return format_csv([header] * has_header + rows).replace('\n""\n', "\n\n")


def format_numpy(names, rows, has_header, has_index):
    lines = [" ".join("nan" if x is None else f"{x:.18e}" for x in row) for row in rows]
    if names and has_header:
        lines.insert(0, "# " + " ".join(names))
    return "\n".join(lines) + "\n"


def format_r(names, rows, has_header, has_index):
    def format_cell(x):
        if isinstance(x, str):
            return '"' + x.replace('"', '""') + '"'
        return "NA" if x is None else f"{x:g}"

    header = names or [f"V{i + 1}" for i in range(len(rows[0]))]
    if has_index:
        header = ["", *header]
        rows = [[str(i), *row] for i, row in enumerate(rows, 1)]
    rows = [header] * has_header + rows
    return "".join(",".join(map(format_cell, row)) + "\n" for row in rows)


def make_rows(rng, is_numeric):
    tokens = ["good", "bad", "film,", '"so"', "it's", "10", "#1", "@", "plot"]
    makers = [
        lambda: round(rng.gauss(0, 9), 2),
        lambda: rng.randrange(-3, 9),
        lambda: rng.choice(["red", "green", "pale blue"]),
        lambda: " ".join([*rng.choices(tokens, k=rng.randint(1, 5)), "indeed"]),
    ]
    columns = rng.choices(makers[:2] if is_numeric else makers, k=rng.choice([1, 2, 4]))
    rows = [[make() for make in columns] for _ in range(40 + rng.choice([1, 5, 30]))]
    null_rate = rng.choice([0, 0.15])
    for row in rows[:39] + rows[41:-1]:  # an empty last row is not a row
        row[:] = [None if rng.random() < null_rate else x for x in row]
    return rows


def run_case(seed, directory, capsys):
    """Check one file. Return its options, and the remedy that it needed, if any."""
    rng = random.Random(seed)
    format_table = rng.choice([format_pandas, format_polars, format_numpy, format_r])
    rows = make_rows(rng, is_numeric=format_table is format_numpy)
    training_rows, new_rows = rows[:40], rows[40:]
    classes = (
        [0, 1] if format_table is format_numpy else rng.choice([[0, 1], ["n", "y"]])
    )
    labels = [classes[i % 2] for i in range(len(rows))]
    names = [f"c{i}" for i in range(len(rows[0]))]
    model = fit(training_rows, labels[:40], names=rng.choice([names, None]))
    save_model(model, directory / "m.json")
    expected = [str(model.predict(x)) if set(x) != {None} else '""' for x in new_rows]

    has_header = rng.random() < 0.7
    # Without a header, an index of one row is indistinguishable from a feature.
    has_index = rng.random() < 0.5 and (has_header or len(new_rows) > 1)
    names = rng.choice([names, None])
    if rng.random() < 0.5:
        new_rows = [[*row, label] for row, label in zip(new_rows, labels)]
        names = names and [*names, "label"]
    path = directory / "new.csv"
    path.write_text(format_table(names, new_rows, has_header, has_index), "utf-8")
    if format_table is format_numpy:
        has_header = has_header and bool(names)
    remedies = {
        "--separator ,": ["--separator", ","],
        "--separator space": ["--separator", "tab"],
        "--header yes or": ["--header", "yes" if has_header else "no"],
        "remove any ids": [],
    }
    argv = ["predict", str(directory / "m.json"), str(path)]
    used_remedies = []
    while True:
        try:
            main.run_command(argv)
            break
        except ValueError as error:
            [remedy] = [text for text in remedies if text in str(error)]
        used_remedies.append(remedy)
        argv += remedies.pop(remedy)
        if remedy == "remove any ids":
            path.write_text(format_table(names, new_rows, has_header, False), "utf-8")
    assert capsys.readouterr().out.splitlines() == expected
    options = format_table.__name__, has_header, has_index, bool(names)
    return (*options, model.encoder.has_names), used_remedies


@pytest.mark.parametrize("seed", range(400))
def test_predictions_match_the_original_rows(seed, tmp_path, capsys):
    run_case(seed, tmp_path, capsys)


@pytest.mark.parametrize("has_header", [False, True])
@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.parametrize(
    "rows", [[[1.5, 'a "b", c'], [None, None]], [["a"], [None], ["b"]]]
)
def test_formatters_match_the_real_tools(np, pd, pl, rows, has_header, has_index):
    options = None, rows, has_header, has_index
    actual = pd.DataFrame(rows).to_csv(
        header=has_header, index=has_index, lineterminator="\n"
    )
    assert actual == format_pandas(*options)
    frame = pl.DataFrame(rows, orient="row")
    frame = frame.with_row_index() if has_index else frame
    assert frame.write_csv(include_header=has_header) == format_polars(*options)
    np.savetxt(output := io.StringIO(), [[1.5, np.nan]], header="a b" * has_header)
    assert output.getvalue() == format_numpy(
        ["a", "b"], [[1.5, None]], has_header, False
    )
