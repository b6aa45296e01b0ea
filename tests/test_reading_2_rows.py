"""Rule 2: all rows have the same length, except comments and a preamble."""

import pytest
from sample_files import (
    BODY,
    CLEAN,
    NAMED,
    NUMBERS,
    SPACED,
    assert_matches_clean_file,
    assert_parsed,
    assert_rejected,
    format_lines,
    make_table,
)

from perceptrons import read_data, read_samples

VARIANTS = {
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n \n,,\n"),
    "empty columns": format_lines(",{},,{},{},,"),
    "trailing delimiter on the header": "a,b,kind,\n" + BODY,
    "trailing delimiter on the rows": "a,b,kind\n" + BODY.replace("\n", ",\n"),
    "preamble": "Results; 2024\n" + CLEAN,
    "padded preamble": "Results,,\n,,\n" + CLEAN,
    "preamble with commas": "Lab 3, group A, May, 2024\nRows,4\n" + CLEAN,
    "preamble as wide as the table": "Lab 3, group A, Monday\n\n" + CLEAN,
    "preamble and no header": "Results of lab 3\n" + BODY,
    "preamble over spaces": "Results, lab 3 of 4\n" + SPACED,
    "three words over spaces": "My training data\n" + SPACED.replace("kind", "label"),
    "group names over the header": "Sizes,,Result\n" + CLEAN,
    "preamble with a number": "Lab,3\n" + CLEAN,
    "padded comment and no header": "# Source,,\n" + BODY,
    "a comment as wide as the table": CLEAN.replace(
        "kind\n", "kind\n# one, two, six\n"
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_matches_the_clean_file(write, name):
    assert_matches_clean_file(write(VARIANTS[name]))


VALID_FILES = {
    "doubled tabs": ("1.5\t2.5\t0\n1.2\t\t2.1\t0\n7.5\t8.5\t1\n", None, [1.5, 2.5], 3),
    "doubled tabs first": (
        "1.5\t\t2.5\t0\n1.2\t2.1\t0\n7.5\t8.5\t1\n",
        None,
        [1.5, 2.5],
        3,
    ),
    "r": (
        make_table('"x" "y" "label"', lambda i: f'"{i + 1}" 172.8 54.4 {i % 2}'),
        "x y",
        [172.8, 54.4],
        40,
    ),
    "r with commas": (
        make_table('"x","label"', lambda i: f'"r{i}",172.8,{i % 2}'),
        "x",
        [172.8],
        40,
    ),
    "comments": (
        NUMBERS + "# comment\n% one, two, three\n" + NUMBERS * 9 + "#end",
        None,
        [0.5, 0],
        400,
    ),
    "rows like comments": (
        make_table("tag,x,label", lambda i: f"{'#%@'[i % 3]} a,1.5,{i % 2}"),
        "tag x",
        ["# a", 1.5],
        40,
    ),
    "a comment under the header": (
        "a b label\n# first group\n" + NUMBERS.replace(",", " "),
        "a b",
        [0.5, 0],
        40,
    ),
    "a single unit under the header": (
        "text\tlabel\n\t-\n" + make_table("", lambda i: f"so {i}\t{i % 2}"),
        "text",
        ["so 0"],
        40,
    ),
    "r without quotes": (
        make_table("x\ty\tlabel", lambda i: f"{i + 1}\t0.5\t1.5\t{'ab'[i % 2]}", 4),
        "x y",
        [0.5, 1.5],
        4,
    ),
    "some of r's rows": (
        make_table("x\ty\tlabel", lambda i: f"{99 - 2 * i}\t0.5\t1.5\t{'ab'[i % 2]}"),
        "x y",
        [0.5, 1.5],
        40,
    ),
    "excel's delimiter line": (
        make_table("sep=,", lambda i: f"{i * 17 % 90},0.5,{i % 2}"),
        None,
        [0, 0.5],
        40,
    ),
    "a text with no label is no header": (
        "Fine\t1\nSo so\tNA\n" + make_table("", lambda i: f"so {i}\t{i % 2}"),
        None,
        ["Fine"],
        41,
    ),
    "no total in text": (
        "a,label\n" + "good,p\nbad,q\n" * 9 + "average,p\n",
        "a",
        ["good"],
        19,
    ),
    "a text with no label, between blank lines": (
        make_table("text\tmood\n\nSo so\tNA\n", lambda i: f"so {i}\t{i % 2}\n"),
        "text",
        ["so 0"],
        40,
    ),
    "a preamble one word short of a table of text": (
        make_table("My data", lambda i: f"n{i} red {'ab'[i % 2]}"),
        None,
        ["n0", "red"],
        40,
    ),
    "a preamble over text": (
        "Survey,,\na,b,class\n" + "u,v,p\nw,x,q\n" * 3,
        "a b",
        ["u", "v"],
        6,
    ),
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_valid_file_is_parsed(write, name):
    assert_parsed(write, *VALID_FILES[name])


INVALID_FILES = [  # (text, as_is, expected_message)
    ("", False, "is empty"),
    (" \n,,\n", False, "is empty"),
    ("a,b,kind\n", False, "header, but no rows"),
    (
        "5.1,3.5,setosa\n" + "5.1,3.5,1.4,setosa\n4.9,3,1.4,other\n" * 2,
        False,
        "line 1.*3 cells, where rows need 4",
    ),
    ("2\n3\n" + BODY, False, "line 2.*1 cell,"),
    (CLEAN.replace(",4,", ","), False, "line 3, column 3: 2 cells"),
    (CLEAN.replace(",4,", ",4,5,"), False, "line 3, column 4: 4 cells"),
    (CLEAN + BODY * 100 + "1,2\n", False, "line 406, column 3: 2 cells"),
    ("a,b\n" + BODY, False, "line 1, column 3: 2 cells"),
    ("1.5\n" + BODY, False, "line 1, column 2: 1 cell,"),
    ("1;2;no\n" + BODY, False, "line 1, column 2: 1 cell,"),
    (NAMED + "Total,-1.2,20\n", True, "line 42.*not data"),
    (NAMED + "Mean,1.2,0.5\nSD,1,0.5\n", True, "line 42.*not data"),
    ("a,b,label\n" + NUMBERS + "Total,120,20\n", True, "line 42.*not data"),
    (NAMED + "Source: our lab\n", True, "line 42.*not data"),
    ("a,b,label\n" + NUMBERS + "Source: our lab,,\n", True, "line 42.*not data"),
    ("a,label\n" + "u,p\nv,q\n" * 9 + "Total,18\n", True, "line 20.*summary"),
    ("Lab,3,Monday\n" + CLEAN, True, "lines 1 and 2.*delete"),
    ("a,b,label\ncm,kg,\n" + NUMBERS, True, "line 2.*not data"),
    ("a,b,label\n(cm),(kg),(0/1)\n" + NUMBERS, True, "line 2.*not data"),
    (NAMED + "#n40,1.5\n", True, "line 42.*2 cells"),
    ("a,b\n5,2,no\n3,4,yes\n", True, "line 1.*2 cells"),
    (
        "@attribute a real\n@attribute b {p,q}\n@data\n1,p,{5}\n2,q\n",
        True,
        "line 4.*rows need 2",
    ),
]


@pytest.mark.parametrize(
    "text, as_is, expected_message", INVALID_FILES, ids=[x[-1] for x in INVALID_FILES]
)
def test_invalid_file_is_rejected_with_a_remedy(write, text, as_is, expected_message):
    assert_rejected(write(text), as_is, expected_message)


@pytest.mark.parametrize(
    "sizes, rows",
    [
        ("2 2 4", "0 0 1 0\n0 1 1 0\n1 0 1 0\n1 1 1 1\n"),
        ("2", "0,0,0\n0,1,0\n1,0,0\n1,1,1\n"),
        ("2 400", BODY.replace(",", "\t")),
        ("4,2", CLEAN),
    ],
)
def test_dimension_line_is_excluded_and_reported(write, sizes, rows):
    clean = read_data(write(rows))
    path = write(f"{sizes}\n{rows}")
    for data in read_data(path), read_data(path, like=clean.layout):
        assert (data[:4], data.incomplete) == (clean[:4], [1])
    with pytest.raises(ValueError, match="line 1.*too short"):
        read_samples(path, clean.layout)


@pytest.mark.parametrize(
    "word, missing", [("Ｔｏｔａｌ", ()), ("Total", range(190, 210))]
)
def test_summary_row_is_rejected_in_any_spelling_or_context(write, word, missing):
    rows = make_table(
        "name,x,label",
        lambda i: f"n{i},{'' if i in missing else 1.5},{'ab'[i % 2]}",
        250,
    )
    assert_rejected(write(f"{rows}{word},375,a\n"), True, "line 252.*summary")
