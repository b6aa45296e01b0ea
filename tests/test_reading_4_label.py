"""Rule 4: the label is chosen, named so, last or the only candidate."""

import pytest
from sample_files import (
    CATEGORICAL,
    CLEAN,
    SEQUENTIAL,
    assert_matches_clean_file,
    assert_parsed,
    assert_rejected,
    format_lines,
    make_noise,
    make_table,
)

from perceptrons import read_data

VARIANTS = {"label first": format_lines("{2},{0},{1}").replace("kind", "TARGET")}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_matches_the_clean_file(write, name):
    assert_matches_clean_file(write(VARIANTS[name]))


VALID_FILES = {
    "arff: class in the middle": (
        "@attribute a real\n@attribute class {p,q}\n@attribute b {u,v}\n"
        "@data\n1,p,u\n2,q,v\n",
        "a b",
        [1, "u"],
        2,
    ),
    "many classes in the middle": (
        make_table("a,class,b", lambda i: f"1.5,c{i // 2},{i % 2}"),
        "a b",
        [1.5, 0],
        40,
    ),
    "arff: last attribute": (
        "@attribute a {u,v}\n@attribute b{u,v}\n@attribute c {x,y}\n@data\n"
        + "u,v,x\nv u y\n" * 3,
        "a b",
        ["u", "v"],
        6,
    ),
    "y first": ("y,x1,x2\n1,0,2\n-1,3,1\n1,4,1\n", "x1 x2", [0, 2], 3),
    "class first": ("class,a,b\n" + "p,u,v\nq,w,x\n" * 3, "a b", ["u", "v"], 6),
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_valid_file_is_parsed(write, name):
    assert_parsed(write, *VALID_FILES[name])


INVALID_FILES = [  # (text, as_is, expected_message)
    (CLEAN.replace("yes", "no"), False, "could be b, kind;.*--classes"),
    ("1.5,2.5,a\n2.5,3.5,a\n", False, "single class, 'a'"),
    ("x,y\n1.5,2.5\n2.5,3.5\n", False, "y is continuous"),
    ("y,x1,x2\n1.5,0,1\n2.5,1,0\n3.5,1,1\n", False, "y is continuous"),
    ("x,label\n1,2.5\n2,3.5\n3,4.5\n", False, "label is continuous"),
    ("name,label\nann,a\nbo,b\n", False, "no numeric column.*label"),
    ("kind,x,year\na,1.5,2007\nb,2.5,2008\n", False, "could be kind, year"),
    ("class,x,label\na,1.5,0\nb,2.5,1\n", False, "could be class, label"),
    (
        make_table("x,target", lambda i: f"1.5,{i * 7}", 30),
        False,
        "target is continuous",
    ),
    (
        make_table("x,label", lambda i: f"1.5,c{i}", 1001),
        False,
        "limit is 1,000 classes",
    ),
    (
        make_table(
            "won,colour,size,port",
            lambda i: f"{i % 2},c{i % 3},{make_noise(i)},p{i % 4}",
        ),
        True,
        "could be won, colour, port;",
    ),
    (
        make_table(
            ",".join(f"c{j}" for j in range(10)),
            lambda i: ",".join("uv"[i % 2] * 10),
        ),
        True,
        "could be " + ", ".join(f"c{j}" for j in range(10)),
    ),
    (
        make_table(
            ",".join(f"c{j}" for j in range(40)),
            lambda i: ",".join("uv"[i % 2] * 40),
        ),
        True,
        "could be c0, .*, c39;",
    ),
    ("-1,0,1\n1,1,1\n-1,0,0\n1,1,0\n", True, "column 1, .*column 3.*--label"),
    (CATEGORICAL, True, "could be species, island, sex; .*--label"),
    (CATEGORICAL.replace("island", "class"), True, "could be species, class, sex"),
    (
        "3,0,9,0\n7,8,0,0\n3,0,7,0\n7,9,1,0\n",
        True,
        "column 1, column 2, column 3.*--label",
    ),
]


@pytest.mark.parametrize(
    "text, as_is, expected_message", INVALID_FILES, ids=[x[-1] for x in INVALID_FILES]
)
def test_invalid_file_is_rejected_with_a_remedy(write, text, as_is, expected_message):
    assert_rejected(write(text), as_is, expected_message)


def make_one_hot_table(class_count, off=0, header=""):
    def format_row(i):
        indicators = [1 if i % class_count == k else off for k in range(class_count)]
        features = [i % class_count + i / 1000, i // 3 % 2]
        return ",".join(map(str, [*features, *indicators]))

    unmarked_row = ",".join(map(str, [1.5, 0, *[off] * class_count]))
    return make_table(header, format_row, 60) + unmarked_row + "\n"


@pytest.mark.parametrize("off", [0, -1])
@pytest.mark.parametrize("count", [2, 3, 5, 12])
def test_one_hot_error_names_a_label_range_that_works(write, off, count):
    path = write(make_one_hot_table(count, off))
    with pytest.raises(ValueError, match=f"one-hot.*--label 3-{count + 2} "):
        read_data(path)
    for label in f"3-{count + 2}", range(3, count + 3), f"3,4-{count + 2}":
        data = read_data(path, label)
        assert data.labels == [f"column {i % count + 3}" for i in range(60)]
        assert (data.feature_names, data.incomplete) == (["column 1", "column 2"], [61])


@pytest.mark.parametrize("header", ["", "x,z,cat,dog,eel"])
def test_one_hot_label_is_tested_saved_and_predicted(cli, write, header):
    path = write(make_one_hot_table(3, header=header))
    classes = header.split(",")[2:] or ["column 3", "column 4", "column 5"]
    test = write("0.01,0,1,0,0\n2.01,1,0,0,1\n", "test.csv")
    output = cli("fit", path, "--label", "3-5", "--test", test, "--save", "m.json")
    assert "(2 of 2)" in output and "Excluded 1 row" in output
    for new in test, write("0.01,0\n2.01,1\n", "new.csv"):
        assert cli("predict", "m.json", new).splitlines() == classes[::2]


@pytest.mark.parametrize(
    "label, expected_message",
    [("1-3", "column 1.*one-hot"), ("2-3", "one-hot"), ("5-3", "5-3"), ("3-9", "1-5")],
)
def test_invalid_label_columns_are_rejected(write, label, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        read_data(write(make_one_hot_table(3)), label)


def test_column_name_takes_precedence_over_a_range_or_list(write):
    path = write('a,b,1-2,"p,q"\n1.5,2.5,3.5,u\n4.5,5.5,6.5,v\n')
    assert read_data(path, "p,q", features=["1-2"]).samples == [[3.5], [6.5]]
    assert read_data(path, "p,q", ignore=["2-3"]).feature_names == ["a"]


def test_distinct_phrases_are_not_inferred_to_be_the_label(write):
    path = write("-1\tbad film\n1\tgood film\n-1\tdull plot\n1\tgreat cast\n")
    assert read_data(path, as_is=True).labels == [-1, 1, -1, 1]


def test_single_candidate_is_the_label(write):
    data = read_data(
        write(make_table("", lambda i: f"{i % 3 + 1},{i}.5,{i * 40 % 310}", 30))
    )
    assert (data.label_name, data.feature_names) == (
        "column 1",
        ["column 2", "column 3"],
    )


def test_explicit_columns_override_inference(write):
    path = write(make_table("id,x,Kind,label", lambda i: f"{i},1.5,{i // 15},z", 30))
    data = read_data(path, "kind", features=[2, " ID"])
    assert (data.samples[-1], data.labels[-1], data.feature_names) == (
        [1.5, 29],
        1,
        ["x", "id"],
    )
    for options in {"label": "nope"}, {"label": 0}, {"label": 3, "features": ["kind"]}:
        with pytest.raises(ValueError, match="no column|none of them as the label"):
            read_data(path, **options)


def test_ignored_column_is_not_the_label(write):
    path = write("id,x,kind\n1,0.5,a\n2,1.5,b\n")
    with pytest.raises(ValueError, match="--label"):
        read_data(path, features=["x"], ignore=["kind"])


def test_empty_features_list_is_rejected(write):
    with pytest.raises(ValueError, match="1 or more features"):
        read_data(write(CLEAN), features=[])


def test_many_numbered_classes_are_not_continuous(write):
    path = write(make_table("x,label", lambda i: f"1.5,{i // 2}", 200))
    assert len(set(read_data(path).labels)) == 100


def test_column_options_resolve_the_ambiguity(write):
    assert read_data(write(SEQUENTIAL), ignore=["DAY"]).feature_names == ["x"]
    assert read_data(write(SEQUENTIAL), features=["day", "x"]).feature_names == [
        "day",
        "x",
    ]
    assert read_data(write(CATEGORICAL), ignore=["island", 4]).label_name == "species"
    assert read_data(write(CATEGORICAL), "sex").feature_names == ["mass"]


def test_two_indicator_columns_are_one_hot_from_ten_rows(write):
    def format_row(i):
        return f"{make_noise(i)},{i % 2 == 0},{i % 2 == 1}"

    header = "x,Status_N,Status_Y"
    assert read_data(write(make_table(header, format_row, 9))).label_name == "Status_Y"
    with pytest.raises(ValueError, match="Status_N, Status_Y are a one-hot.* 2-3 "):
        read_data(write(make_table(header, format_row, 10)))
