"""Rule 1: the delimiter is the one that leaves the fewest ragged rows."""

import pytest
from sample_files import (
    BODY,
    CLEAN,
    SPACED,
    assert_matches_clean_file,
    assert_parsed,
    assert_rejected,
    format_lines,
    make_messages,
    make_noise,
    make_table,
)

from perceptrons import read_data

VARIANTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": SPACED,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": BODY.replace(",", "\t").replace(".", ","),
    "spaces and decimal commas": format_lines("{} {},0 {}", BODY).replace(".", ","),
    "quoted decimal commas": format_lines('"{}",{},{}').replace(".", ","),
    "windows": "\ufeff" + BODY.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "quotes and padding": format_lines(' "{}" , {} , "{}" '),
    "tabs as padding": CLEAN.replace(",", ",\t"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_matches_the_clean_file(write, name):
    assert_matches_clean_file(write(VARIANTS[name]))


VALID_FILES = {
    "spaces, then a tab": (
        "0.9 0.1 0.6\t1\n0.6 0.2 0.8\t-1\n",
        None,
        [0.9, 0.1, 0.6],
        2,
    ),
    "a missing value between tabs": (
        "1.5\t\t0\n1.2\t2.1\t0\n7.5\t8.5\t1\n",
        None,
        [1.5, None],
        3,
    ),
    "semicolons in a cell": (
        make_table("x,y,tags,label", lambda i: f"1.5,2,a;b,{i % 2}"),
        "x y tags",
        [1.5, 2, "a;b"],
        40,
    ),
    "semicolons in text": (
        make_table("tags,label", lambda i: f"a;b,{'ny'[i % 2]}"),
        "tags",
        ["a;b"],
        40,
    ),
    "quotes in text": (
        make_messages('"Soon" she said', "See you"),
        None,
        ['"Soon" she said 0'],
        40,
    ),
    "quotes on two lines": (make_messages('"Soon', 'or late"'), None, ['"Soon 0'], 40),
    "a cell on two lines": (
        make_table("", lambda i: f'{"ny"[i % 2]}\t"Soon {i}\nor late"'),
        None,
        ["Soon 0 or late"],
        40,
    ),
    "numbers in text": (
        make_table("", lambda i: f"room {i} 5 stars\t{i % 2}"),
        None,
        ["room 0 5 stars"],
        40,
    ),
    "cells of three lines": (
        make_table("text,label", lambda i: f'"a\nb\nc{i}",{"xy"[i % 2]}', 20),
        "text",
        ["a b c0"],
        20,
    ),
    "a tab, then spaces": (
        make_table("", lambda i: f"{make_noise(i)}\t2.5  {'ab'[i % 2]}"),
        None,
        [0.5, 2.5],
        40,
    ),
    "runs of tabs and spaces": (
        "5,1  \t 3,5   1,4  no\n4,9  \t 3,0 \t1,4  yes\n" * 20,
        None,
        [5.1, 3.5, 1.4],
        40,
    ),
    "one decimal comma": ("1,5 no\n2,5 no\n7,5 yes\n8,5 yes\n", None, [1.5], 4),
    "spaces in every row": (
        make_table(
            "", lambda i: f"New York,1 Jan 20{i + 10},{make_noise(i)},{i % 2}"
        ).replace("New York", "12 High St"),
        None,
        ["12 High St", 0.5],
        40,
    ),
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_valid_file_is_parsed(write, name):
    assert_parsed(write, *VALID_FILES[name])


INVALID_FILES = [  # (text, as_is, expected_message)
    (CLEAN.replace("4,yes", '4,"yes'), False, "line 3.*quotes"),
    ("a\0,\0b\0\n", False, "--encoding"),
    ("+1 1:0.5 2:0.3\n-1 1:0.1 2:0.9\n" * 20, True, "sparse format"),
    ("@attribute a real\n@attribute b {y,n}\n@data\n{0 0.5,1 n}\n", True, "sparse"),
]


@pytest.mark.parametrize(
    "text, as_is, expected_message", INVALID_FILES, ids=[x[-1] for x in INVALID_FILES]
)
def test_invalid_file_is_rejected_with_a_remedy(write, text, as_is, expected_message):
    assert_rejected(write(text), as_is, expected_message)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "gbk", "mac-roman"])
def test_other_encodings_must_be_named(write, encoding):
    path = write(CLEAN.replace("yes", "sí"), encoding=encoding)
    with pytest.raises(ValueError, match="workbook.*utf-16.*--encoding"):
        read_data(path)
    assert read_data(path, encoding=encoding).labels[1] == "sí"


@pytest.mark.parametrize(
    "separator, text, first",
    [
        ("|", "1.5|2|no\n3|4|yes\n", [1.5, 2]),
        (",", "1,5 no\n2,5 yes\n", [1]),
        ("tab", "1\t5 no\n2\t5 yes\n", [1]),
        ("space", "a,b 5 no\nc,d 6 yes\n", [5]),
    ],
)
def test_explicit_separator_overrides_detection(cli, write, separator, text, first):
    path = write(text)
    label = 2 if len(first) == 1 and separator != "space" else 3
    assert read_data(path, label, separator=separator).samples[0] == first
    options = ["--label", label, "--separator", separator]
    assert "(2 of 2)" in cli("trace", path, "--test", path, *options)
    cli("fit", path, "--test", path, "--save", "m.json", *options)
    assert len(set(cli("predict", "m.json", path, *options[2:]).splitlines())) == 2


def test_experiment_accepts_a_separator(cli, write):
    for name in "a.train", "a.test":
        write(BODY.replace(",", "|"), f"sets/{name}")
    assert "1 of 1" in cli("--data", "sets", "--separator", "|")
    for name in "a.train", "a.test":
        write("0,1,2\n" + BODY, f"pandas/{name}")
    assert "on the 4 points" in cli("--data", "pandas", "--header", "yes")
    assert "one character" in cli("--data", "sets", "--separator", "||", fails=True)


def test_oversized_file_is_rejected(write):
    with open(path := write(""), "wb") as file:
        file.truncate(256_000_001)
    with pytest.raises(ValueError, match="256 MB"):
        read_data(path)


@pytest.mark.parametrize("cell", ["x" * 200_000, "word " * 40_000], ids=["one", "many"])
@pytest.mark.parametrize("quote", ["", '"'])
def test_oversized_cell_error_names_the_limit(write, cell, quote):
    with pytest.raises(ValueError, match="line 2: .*limit of 131,072 characters$"):
        read_data(write(f"a,label\n{quote}{cell}{quote},0\ny,1\n"))


@pytest.mark.parametrize("delimiter", ",;\t ")
def test_column_limit_is_enforced(write, delimiter):
    line = delimiter.join("1" * 100_001)
    with pytest.raises(ValueError, match="line 2: over the limit of 100,000 columns"):
        read_data(write(f"# wide\n{line}\n"))


def test_table_at_the_column_limit_is_read(write):
    text = "".join("0.5," * 99_999 + f"{label}\n" for label in "ab")
    assert len(read_data(write(text), 100_000).feature_names) == 99_999
