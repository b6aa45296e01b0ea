"""Sample files and assertions for the tests of the parser's five rules."""

import pytest

from perceptrons import read_data

BODY = "1.5,-2,no\n3.25,4,yes\n0.5,6,no\n7.5,8,yes\n"
CLEAN = "a,b,kind\n" + BODY
SAMPLES, LABELS = [[1.5, -2], [3.25, 4], [0.5, 6], [7.5, 8]], ["no", "yes", "no", "yes"]
SPACED = CLEAN.replace(",", "  ")


def format_lines(form, text=CLEAN):
    return "".join(form.format(*line.split(",")) + "\n" for line in text.splitlines())


def make_table(header, row, count=40):
    return "".join(f"{line}\n" for line in [header, *map(row, range(count))] if line)


def make_noise(i):
    return i * 37 % 41 + 0.5


def make_messages(even, odd):
    return make_table("", lambda i: f"no\t{i} {odd}" if i % 2 else f"yes\t{even} {i}")


NUMBERS = make_table("", lambda i: f"{make_noise(i)},{i % 7},{i % 2}")
NAMED = make_table("name,x,label", lambda i: f"n{i},{make_noise(i)},{i % 2}")
ARFF = """% Someone's data, with "quotes; and all
@relation test

@attribute 'the size' real
@ATTRIBUTE colour {'pale, grey', red}
@attribute class {yes, no}
@data
1.5,'pale, grey',yes
% a comment
?,red,no
%
"""
YEARS = "2019,2020,result\n1,2,no\n2,1,no\n8,9,yes\n9,8,yes\n"
NUMBERED_HEADER = "0,1,2\n1,0,1\n2,2,2\n3,1,0\n"
SEQUENTIAL = make_table(
    "day,x,label", lambda i: f"{20240101 + 2 * i},{make_noise(i)},{i // 20}"
)
CATEGORICAL = make_table(
    "species,island,mass,sex",
    lambda i: f"s{i % 3},i{i % 2},{make_noise(i)},{'mf'[i % 2]}",
)


def assert_matches_clean_file(path):
    assert read_data(path)[:2] == (SAMPLES, LABELS)


def assert_parsed(write, text, names, first, count, label=None):
    """Check the features' names (if the file has any), first sample, and row count."""
    data = read_data(write(text), label, as_is=True)
    assert (data.samples[0], len(data.samples)) == (first, count)
    assert data.layout.header == bool(names)
    if names:
        assert data.feature_names == names.split("|" if "|" in names else " ")


def assert_rejected(path, as_is, expected_message):
    with pytest.raises(ValueError, match="table.csv.*" + expected_message):
        read_data(path, as_is=as_is)
