"""Rule 3: the first row is the header, or is data, or is ambiguous."""

import pytest
from sample_files import (
    BODY,
    CLEAN,
    NUMBERED_HEADER,
    NUMBERS,
    YEARS,
    assert_matches_clean_file,
    assert_parsed,
    assert_rejected,
    format_lines,
    make_noise,
    make_table,
)

from perceptrons import read_data

VARIANTS = {
    "no header": BODY,
    "years as column names": "2019,2020,Class\n" + BODY,
    "sodium as a column name": "Na,Mg,kind\n" + BODY,
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_matches_the_clean_file(write, name):
    assert_matches_clean_file(write(VARIANTS[name]))


VALID_FILES = {
    "a class called target": (
        "u,other\nv,target\nu,target\nv,other\n",
        None,
        ["u"],
        4,
        2,
    ),
    "numpy over a blank line": ("# label,a\n\n0,5\n1,6\n", "a", [5], 2),
    "numpy": (
        make_table("# label,a,b", lambda i: f"{i % 2},85,{i % 3}"),
        "a b",
        [85, 0],
        40,
    ),
    "numpy with spaces": (
        make_table("# a b label", lambda i: f"85 63 {i % 2}"),
        "a b",
        [85, 63],
        40,
    ),
    "numpy under comments": (
        "# By me, today\n#\n# a,b,c\n" + NUMBERS,
        "a b",
        [0.5, 0],
        40,
    ),
    "a column name like a comment": (
        "% fat,x,label\n" + NUMBERS,
        "% fat|x",
        [0.5, 0],
        40,
    ),
    "a singleton last class": ("0,0,0\n0,1,0\n1,0,0\n1,1,1\n", None, [0, 0], 4),
    "another case first": (
        "Fine,YES\n" + "bad,no\nfine,yes\n" * 2,
        None,
        ["Fine"],
        5,
        2,
    ),
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_valid_file_is_parsed(write, name):
    assert_parsed(write, *VALID_FILES[name])


INVALID_FILES = [  # (text, as_is, expected_message)
    (CLEAN + CLEAN, False, "line 6: this line repeats the header"),
    ("1.x,2,no\n" + BODY, False, "line 1, column 1"),
    ("one,two,no\n" + BODY, False, "line 1, column 1"),
    ("a,b,kind\noops,oh,dear\n" + BODY, False, "lines 1 and 2"),
    ("a,b,yes\n" + BODY, False, "line 1, column 1.*--header yes"),
    ("2019,2020,kind\n" + BODY * 5, False, "line 1.*header"),
    ("a,b,class\n1.5,2,class\n3.5,4,other\n", True, "line 1.*--header yes or"),
    ("1.5,2,0\n\na,b,kind\n" + NUMBERS, True, "lines 1 and 3"),
    (YEARS, True, "line 1.*--header yes or --header no"),
    (NUMBERED_HEADER, True, "line 1.*--header yes or --header no"),
    (
        "X1,Y\nsize,kind\n" + make_table("", lambda i: f"{make_noise(i)},{i % 2}"),
        True,
        "lines 1 and 2",
    ),
]


@pytest.mark.parametrize(
    "text, as_is, expected_message", INVALID_FILES, ids=[x[-1] for x in INVALID_FILES]
)
def test_invalid_file_is_rejected_with_a_remedy(write, text, as_is, expected_message):
    assert_rejected(write(text), as_is, expected_message)


@pytest.mark.parametrize("text", ["0,1\n0.5,1\n1.5,0\n", "0,1,yes\n1,1,no\n1,0,no\n"])
def test_small_table_may_start_with_zero_and_one(write, text):
    assert len(read_data(write(text)).samples) == 3


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n" + BODY,
        ",0,1,2\n" + format_lines("9,{},{},{}", BODY),
        "0,1,2\n1.5,2,0\n2.5,3,1\n",
        "0,1\n" + format_lines("{0},{2}", BODY),
    ],
)
def test_pandas_numbered_header_is_ambiguous(write, text):
    with pytest.raises(ValueError, match="line 1.*--header yes or --header no"):
        read_data(write(text))
    assert read_data(write(text), header=True).feature_names[0] == "0"


def test_first_row_that_recurs_only_in_duplicates_is_ambiguous(write):
    path = write("yes\tSoon\nno\tSee you\n" * 20)
    with pytest.raises(ValueError, match="line 3.*repeats the header.*--header no"):
        read_data(path, 1, as_is=True)
    assert len(read_data(path, 1, as_is=True, header=False).samples) == 40


def test_repeated_header_in_text_table_is_rejected(write):
    part = make_table("colour,label", lambda i: f"{'rgb'[i % 3]},{'ny'[i % 2]}")
    with pytest.raises(ValueError, match="line 42: this line repeats the header"):
        read_data(write(part * 2), as_is=True)


@pytest.mark.parametrize("text", [YEARS, NUMBERED_HEADER])
def test_header_option_resolves_the_ambiguity(write, cli, text):
    rows = text.count("\n")
    assert len(read_data(write(text), header=False).samples) == rows
    assert read_data(write(text), header=True).feature_names == text.split(",")[:2]
    assert f"Read {rows - 1} rows" in cli("fit", "table.csv", "--header", "yes")
    assert f"Read {rows} rows" in cli("fit", "table.csv", "--header", "no")


def test_header_false_drops_no_row(write):
    path = write("ann,a\n\nbo,b\ncy,c\n")
    assert read_data(path, 2, as_is=True, header=False).labels == ["a", "b", "c"]


@pytest.mark.parametrize(
    "title", ["Reviews, May\n", "Reviews,2024\n", "By us,May\n\n", "By,us\nRows,40\n"]
)
def test_full_width_preamble_is_never_taken_as_header(write, title):
    rows = make_table("review,mood", lambda i: f"so {i},{'ab'[i % 2]}")
    with pytest.raises(ValueError, match="lines 1 and . could each be the header"):
        read_data(write(title + rows), as_is=True)


@pytest.mark.parametrize("missing_marker", ["", "\n"])
def test_header_like_first_row_is_ambiguous_and_kept(write, missing_marker):
    path = write(f"name,kind\n{missing_marker}ann,a\nbo,b\ncy,b\n")
    with pytest.raises(ValueError, match="could each be the header.*--header yes"):
        read_data(path, as_is=True)
    assert read_data(path, as_is=True, header=True).labels == ["a", "b", "b"]


def test_class_of_only_the_first_row_is_ambiguous(write):
    body = "0.5 1.2 1\n0.9 0.7 1\n1.4 1.1 1\n4.6 5.2 2\n5.1 4.4 2\n5.8 5.5 2\n"
    path = write("2 2 8\n" + body)
    with pytest.raises(ValueError, match="line 1: .* class 8.*--header yes or"):
        read_data(path)
    assert read_data(path, header=True).labels == [1, 1, 1, 2, 2, 2]
    layout = read_data(path, header=False).layout
    assert read_data(path, like=layout).labels[0] == 8
    assert read_data(write("2 2 8\n" + body[:-10])).labels == [8, 1, 1, 1, 2, 2]
