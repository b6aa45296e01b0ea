"""What cells and columns hold, as they are read and written."""

import csv
from datetime import date, timedelta
from fractions import Fraction

import pytest
from sample_files import (
    ARFF,
    BODY,
    CLEAN,
    NUMBERS,
    SAMPLES,
    SEQUENTIAL,
    assert_matches_clean_file,
    assert_parsed,
    assert_rejected,
    format_lines,
    make_noise,
    make_table,
)

from perceptrons import Data, csv_text, fit, read_data, write_data

VARIANTS = {
    "number spellings": CLEAN.replace("-2", "\u22122.")
    .replace("0.5", ".5")
    .replace("8", "+8E0"),
    "label spellings": CLEAN.replace("8,yes", "8, YES").replace("6,no", "6,No."),
    "id column": "Id,a,b,kind\n" + format_lines("9,{},{},{}", BODY),
    "text column": "note,a,b,kind\n" + format_lines('"x;\ty,\nz",{},{},{}', BODY),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_matches_the_clean_file(write, name):
    assert_matches_clean_file(write(VARIANTS[name]))


VALID_FILES = {
    "arff": (ARFF, "the size|colour", [1.5, "pale, grey"], 2),
    "arff: quotes and comments": (
        '@relation r\n@attribute note string\n@attribute "a b" {yes,no}\n@data\n'
        "'it\\'s 5%',yes % checked\n% x,no\n\"a, b\",no\n#,no\n",
        "note",
        ["it's 5%"],
        3,
    ),
    "infinity as a category": (
        make_table(
            "car,label",
            lambda i: (
                f"{['Infinity', 'Ford', 'Kia', 'Fiat', '12e4567'][i % 5]},{i % 2}"
            ),
        ),
        "car",
        ["Infinity"],
        40,
    ),
    "points that other cells prove decimal": (
        "a;b;y\n1.200;0.5;0\n3.400;1.25;1\n",
        "a b",
        [1.2, 0.5],
        2,
    ),
    "booleans": ("a,b,y\nTrue,FALSE,True\nfalse,true,False\n", "a b", [1, 0], 2),
    "fractions": ("x1,x2,y\n1/3,0,0\n1/2,1,1\n", "x1 x2", [Fraction(1, 3), 0], 2),
    "3+": (
        make_table("n,label", lambda i: f"{i % 3 if i % 12 else '3+'},{i % 2}", 60),
        "n",
        ["3+"],
        60,
    ),
    "codes": (
        make_table("n,label", lambda i: f"{'' if i % 4 else 'PC '}{i + 100},{i % 2}"),
        "n",
        ["PC 100"],
        40,
    ),
    "ordinals": (
        make_table("n,label", lambda i: f"{['1st', '2nd', '4th'][i % 3]},{i % 2}"),
        "n",
        ["1st"],
        40,
    ),
    "example": (
        "example,x1,x2,y\n1,0,1,1\n2,1,0,1\n3,0,0,0\n4,1,1,0\n",
        "x1 x2",
        [0, 1],
        4,
    ),
    "few ids": (
        make_table("store_id,NO,label", lambda i: f"{i % 3},{make_noise(i)},{i % 2}"),
        "store_id NO",
        [0, 0.5],
        40,
    ),
    "sorted hours": (
        make_table("hours,passed", lambda i: f"{i},{i // 20}"),
        "hours",
        [0],
        40,
    ),
    "dates": (
        make_table("day,x,label", lambda i: f"20{i + 10}-01-02,1.5,{i // 20}"),
        "x",
        [1.5],
        40,
    ),
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_valid_file_is_parsed(write, name):
    assert_parsed(write, *VALID_FILES[name])


INVALID_FILES = [  # (text, as_is, expected_message)
    (CLEAN.replace("3.25", "3.2x"), False, r"line 3, column 1 \(a\): '3.2x'"),
    (CLEAN.replace("3.25", "1_000"), False, "line 3, column 1"),
    (CLEAN.replace("3.25", "1e999"), False, "line 3, column 1.*finite"),
    (CLEAN.replace(",4,", ",-inf,"), False, "line 3, column 2.*finite"),
    ("1.5,0\n2.5,1\n3.5,l\n4.5,0\n", False, "line 3, column 2: 'l' is not a number"),
    ("1.5,a\n2.5,A\n3.5,b\n", False, "line 2.*only in case"),
    ("1,234\ta\n2,500\tb\n", False, "line 1, column 1.*ambiguous"),
    ("1.234;2,5;a\n950;3,5;b\n", False, "ambiguous"),
    ("1.200;30;a\n2.500;41;b\n", False, "line 1, column 1.*ambiguous"),
    ("950;70.5;a\n1.200;80.5;b\n", False, "line 2, column 1: '1.200' is ambiguous"),
    ("950\t70,5\ta\n1,200\t80,5\tb\n", False, "line 2, column 1: '1,200' is ambiguous"),
    ("1.5;30;a\n2,5;41;b\n", False, "line 2, column 1.*ambiguous"),
    ("x,y,kind\n1,12%,a\n2,15%,b\n", False, "line 2, column 2.*12%"),
    ("x,label\n1,\n2,NA\n", False, "missing value, most often in label"),
    (
        make_table("n,x,kind", lambda i: f"{i + 1},1.5,{i // 15}", 30),
        False,
        "'n' is sequential.*--features",
    ),
    (
        "pay;age;label\n950;30;0\n1.200;41;1\n2.500;38;1\n",
        True,
        "line 3.*'1.200' is ambiguous",
    ),
    (
        make_table("w,x,label", lambda i: f"{make_noise(i)} kg,1,{i % 2}"),
        True,
        "line 2.*unit.*--ignore",
    ),
    (
        make_table("w,x,label", lambda i: f"{i % 3}kg,1,{i % 2}"),
        True,
        "line 2.*unit.*--ignore",
    ),
    (
        make_table("w,label", lambda i: f'"{i * 100:,}.5",{i % 2}'),
        True,
        "line 12.*'1,000.5'",
    ),
    (
        make_table("w,label", lambda i: f"{make_noise(i) if i % 5 else '-'},{i % 2}"),
        True,
        "line 2.*write NA",
    ),
    ("a,b,label\n" + NUMBERS + "12.3x,1,0\n", True, "line 42.*'12.3x'"),
    (SEQUENTIAL, True, "'day' is sequential.*--ignore.*--features"),
]


@pytest.mark.parametrize(
    "text, as_is, expected_message", INVALID_FILES, ids=[x[-1] for x in INVALID_FILES]
)
def test_invalid_file_is_rejected_with_a_remedy(write, text, as_is, expected_message):
    assert_rejected(write(text), as_is, expected_message)


@pytest.mark.parametrize("space", ["\n", "\r\n", "\t", "\u2028"])
def test_line_break_is_written_as_a_space(tmp_path, space):
    text = f"a{space}b"
    data = Data([[text], ["c"]], [text, "d"], [f"{text}c"], "label")
    write_data(data, tmp_path / "out.csv")
    back = read_data(tmp_path / "out.csv", as_is=True)
    assert back[:3] == ([["a b"], ["c"]], ["a b", "d"], ["a bc"])


def test_exclusions_are_reported(write):
    rows = "0,NA,p,0\n1,2,q,1\n\n2,?,r,0\n3,4,,0.0\n4,5,s,\n5,nan,t,1\n6,7,u,+1"
    data = read_data(write("Title\nindex,a,note,label\n" + rows))
    assert data[:4] == ([[2], [4], [7]], [1, 0, 1], ["a"], "label")
    assert data.left_out == ["index (row numbers or ids)", "note (text)"]
    assert data.incomplete == [3, 6, 8, 9]
    assert {type(label) for label in data.labels} == {int}
    assert read_data(write("NA,NA,no\n" + BODY)).incomplete == [1]


def test_late_non_float_cell_keeps_earlier_rows(write):
    data = read_data(write(CLEAN + BODY * 100 + "?,1,no\n\u22121,1,no"))
    assert (data.samples, data.incomplete) == (SAMPLES * 101 + [[-1, 1]], [406])


def test_written_data_round_trips_with_formulas_escaped(tmp_path):
    labels = ["=1+1", "@x", "-a", "+", "-", -1, 'say "a,b"', "é"]
    data = Data([[i / 7, 1e-9] for i in range(8)], labels, ["a", "b"], "label")
    write_data(data, path := tmp_path / "out.csv")
    assert read_data(path)[:4] == data[:4]
    cells = [line.split(",")[2] for line in path.read_text("utf-8").splitlines()[1:7]]
    assert cells == ["'=1+1", "'@x", "'-a", "+", "-", "-1"]


@pytest.mark.parametrize("row", [["x;=1+1"], [1, "x;=1+1;y"], [1, "x; @y"]])
@pytest.mark.parametrize("separator", ",;")
def test_no_delimiter_exposes_a_formula(tmp_path, row, separator):
    [cells] = csv.reader([csv_text([row])], delimiter=separator)
    assert not any(cell.lstrip().startswith(("=", "@")) for cell in cells)
    write_data(Data([[1], [2]], [row[-1], "b"], ["a"]), tmp_path / "out.csv")
    assert read_data(tmp_path / "out.csv").labels == [row[-1], "b"]


@pytest.mark.parametrize(
    "missing_marker",
    ["", "NA", "N/A", "#N/A", "NaN", "null", "NULL", "?", "#DIV/0!", "#VALUE!", "<NA>"],
)
def test_each_missing_marker_is_recognized(write, missing_marker):
    path = write(CLEAN.replace("3.25", missing_marker))
    assert read_data(path).incomplete == [3]
    assert read_data(path, as_is=True).samples[1] == [None, 4]


@pytest.mark.parametrize(
    "column_name",
    [
        "patient_id",
        "PassengerId",
        "User ID",
        "sl.no",
        "nr",
        "Row",
        "No.",
        "Unnamed: 0",
        "ＩＤ",
        "Ｎｏ",
        "",
        "index",
    ],
)
def test_ids_are_excluded_and_reported(write, column_name):
    text = make_table(
        f"{column_name},noise,label", lambda i: f"{i + 100},{make_noise(i)},{i // 20}"
    )
    data = read_data(write(text), as_is=True)
    assert data.feature_names == ["noise"]
    assert data.left_out == [f"{column_name or 'column 1'} (row numbers or ids)"]


@pytest.mark.parametrize(
    "count, number",
    [
        (10, lambda i: i + 1),
        (17, lambda i: i + 1),
        (40, lambda i: 500 - 3 * i),
        (40, lambda i: i * 7 % 40),
        (40, lambda i: max(i, 1)),
        (40, lambda i: 20240101 + i // 2),
        (40, lambda i: "" if i == 7 else i),
    ],
)
def test_sequential_column_is_ambiguous(write, count, number):
    path = write(
        make_table(
            "seq,size,kind",
            lambda i: f"{number(i)},{make_noise(i)},{2 * i // count}",
            count,
        )
    )
    for as_is in True, False:
        with pytest.raises(ValueError, match="'seq'.*--ignore.*--features"):
            read_data(path, as_is=as_is)


@pytest.mark.parametrize(
    "form",
    ["%d-%b-%Y", '"%b %d, %Y"', "%Y-%m", "%d %B %Y", "%Y-%m-%d", "%m/%d/%y %H:%M"],
)
def test_date_column_with_a_text_cell_is_excluded(write, form):
    def format_row(i):
        day = (date(2020, 1, 1) + timedelta(35 * i)).strftime(form)
        return f"{'unknown' if i == 3 else day},{make_noise(i)},{i // 20}"

    data = read_data(write(make_table("day,x,label", format_row)), as_is=True)
    assert data.left_out == ["day (dates)"]


@pytest.mark.parametrize(
    "word", ["may", "Mark 2", "10-19", "10-May", "2019-20", "1.2.3"]
)
def test_date_like_text_is_kept(write, word):
    assert read_data(write(f"a,label\n{word},0\n{word},1\n"), as_is=True).samples[
        0
    ] == [word]


@pytest.mark.parametrize("labels", ["ab", "01"])
def test_unique_label_without_features_is_excluded(write, labels):
    rows = make_table("", lambda i: f"1.5,{make_noise(i)},{labels[i % 2]}")
    data = read_data(write(f"x,y,kind\n,,class\n{rows},,{labels[0]}"), as_is=True)
    assert (len(set(data.labels)), len(data.labels), data.incomplete) == (2, 41, [2])


def test_arff_nominal_numbers_are_categories_only_with_as_is(write):
    path = write(
        "@attribute colour {1,2,3}\n@attribute c {a,b}\n@data\n1,a\n2,b\n3,a\n"
    )
    assert read_data(path).samples == [[1], [2], [3]]
    data = read_data(path, as_is=True)
    assert fit(data.samples, data.labels).encoder.feature_names == [
        "x1=1",
        "x1=2",
        "x1=3",
    ]


@pytest.mark.parametrize("classes", ["NA EU AS", "Aa aa bb", "A a null"])
def test_arff_declared_values_are_verbatim(cli, write, classes):
    values = classes.split()
    top = "".join(f"@attribute {x} {{{','.join(values)}}}\n" for x in "ab")
    rows = "".join(f"{i}.5,{value},{value}\n" for i, value in enumerate(values * 2))
    path = write(f"@attribute x real\n{top}@data\n{rows}9,?,?\n")
    data = read_data(path, as_is=True)
    assert data.labels == [text for _, text in data.samples] == values * 2
    assert data.incomplete == [11]
    assert read_data(path, like=data.layout, as_is=True).labels == data.labels
    cli("fit", path, "--save", "m.json")
    assert set(cli("predict", "m.json", path).split()) <= set(values)
    assert "Excluded 2 rows of other" in cli("trace", path, "--classes", *values[1:])


def test_arff_empty_value_is_missing_even_if_declared(write):
    top = "@attribute a {'',u}\n@attribute c {'',p,q}\n@data\n"
    data = read_data(write(top + "'',p\nu,q\nu,p\nu,''\n"), as_is=True)
    assert data[:2] == ([[None], ["u"], ["u"]], ["p", "q", "p"])


def test_boolean_labels_keep_their_spelling(write):
    assert read_data(write("x,y\n1.5,True\n2.5,False\n")).labels == ["True", "False"]


@pytest.mark.parametrize("prefix", ["\ufeff=", " \ufeff@", "＝", "＋", "－", "＠"])
def test_disguised_formula_is_escaped(tmp_path, prefix):
    assert csv_text([[f"{prefix}A1"]]) == f"'{prefix}A1\n"
    write_data(Data([[1], [2]], [f"{prefix}A1", "b"], ["a"]), tmp_path / "out.csv")
    assert read_data(tmp_path / "out.csv").labels[0] == f"{prefix}A1".strip()
