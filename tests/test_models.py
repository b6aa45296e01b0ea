"""Saving and loading models."""

import json
import math
import os
import re
import stat
from fractions import Fraction

import pytest

from perceptrons import (
    KernelPerceptron,
    Perceptron,
    fit,
    gaussian_kernel,
    load_model,
    polynomial_kernel,
    read_data,
    read_samples,
    save_model,
)

# Every later release must load these unchanged.
VERSION_1 = """{
 "format": "perceptrons", "version": 1, "features": ["a", "b"], "label": "kind",
 "classes": [-1, 1], "weights": [2.5, {"fraction": [-1, 3]}], "bias": 1,
 "bias_weight": -0.5, "learning_rate": 0.85, "tie": 0, "margin": null,
 "training_file": {"places": [1, 2, 0], "width": 3, "header": true,
                   "spellings": ["-1", "+1"]}
}"""
VERSION_2 = """{
 "format": "perceptrons", "version": 2, "features": ["size", "note"], "label": "kind",
 "classes": ["a", "b"], "weights": [2.0, 10.0, -3.0, 5.0], "bias_weight": -7.0,
 "bias": 1, "fixed_bias": true, "learning_rate": 0.5, "tie": 0, "margin": null,
 "training_file": {"places": [0, 1, 2], "width": 3, "header": true,
  "spellings": ["a", "b"]},
 "encoder": {"columns": [{"mean": 4.0, "marks_gaps": true},
   {"words": ["bad", "good"], "free_text": true}],
  "centres": [4.0, 0.0, 0.0, 0.0], "factors": [0.5, 1.0, 1.0, 1.0],
  "deviations": [2.0, 0.5, 0.5, 0.5], "bounds": [[0, -2.0, 10.0]], "density": 0.4},
 "kernel": null
}"""
VERSION_3 = """{
 "format": "perceptrons", "version": 3, "features": ["gene", "note"], "label": "kind",
 "classes": ["NA", "eu"], "weights": [1.0, 2.0, 4.0, 8.0, 16.0], "bias_weight": -9.0,
 "bias": 1, "fixed_bias": false, "learning_rate": 0.5, "tie": 0, "margin": null,
 "training_file": {"places": [0, 1, 2], "width": 3, "header": true,
  "spellings": ["NA", "eu"]},
 "encoder": {"columns": [
   {"words": ["", "<na>", "aa"], "free_text": false, "whole_words": true},
   {"words": ["5551234567", "value"], "free_text": true, "whole_words": true}],
  "centres": [0.0, 0.0, 0.0, 0.0, 0.0], "factors": [1.0, 1.0, 1.0, 1.0, 1.0],
  "deviations": [0.5, 0.5, 0.5, 0.5, 0.5], "bounds": [], "density": 0.4},
 "kernel": null
}"""
KERNEL_2 = json.dumps(
    json.loads(VERSION_2)
    | {"weights": [1.0, -2.0], "bias": 0}
    | {
        "kernel": {
            "name": "exponential",
            "parameter": 1,
            "remembered": [[3.0, 0.0, 0.0, 1.0], {"entries": [[3, 1.0]]}],
            "alphas": [1, 2],
        }
    }
)


def test_version_2_loads_completely(write):
    p = load_model(write(VERSION_2, "old.json"))
    assert p.activate([1, "Good, not BAD"]) == 2 - 3 + 5 - 7 and p.fixed_bias
    assert p.activate({"note": "new", "size": None}) == 2 * 4 + 10 - 7
    kernel = load_model(write(KERNEL_2, "old.json"))
    assert kernel.activate([99, "good"]) == pytest.approx(1 - 2 * math.exp(-3))
    assert kernel.alphas == [1, 2]


def test_version_3_predicts_as_it_did(write, tmp_path):
    old_model = load_model(write(VERSION_3, "old.json"))
    save_model(old_model, tmp_path / "again.json")
    path = write("gene,note,kind\nAa,call 5551234567,NA\n<NA>,#VALUE!,eu\nNA,so,eu\n")
    for p in old_model, load_model(tmp_path / "again.json"):
        data = read_data(path, like=p.layout, as_is=True)
        assert [p.activate(x) + 9 for x in data.samples] == [4 + 8, 2 + 16, 1]
        assert data.labels == ["NA", "eu", "eu"]


@pytest.mark.parametrize(
    "version, vocabulary, activations",
    [(2, ["ब", "ट"], [-5, -7]), (3, ["बेटा", "👍"], [-10, -2])],
)
def test_each_version_keeps_its_tokenizer(
    write, tmp_path, version, vocabulary, activations
):
    model = json.loads(VERSION_2) | {"version": version}
    model["encoder"]["columns"][1]["words"] = vocabulary
    if version == 3:
        model["encoder"]["columns"][1]["whole_words"] = True
    p = load_model(write(json.dumps(model), "old.json"))
    save_model(p, tmp_path / "again.json")
    for loaded in p, load_model(tmp_path / "again.json"):
        assert [loaded.activate([0, text]) for text in ("बेटा", "👍")] == activations


def test_version_1_loads_completely(write, tmp_path):
    p = load_model(write(VERSION_1, "old.json"))
    assert (p.classes, p.weights, p.bias_weight) == (
        (-1, 1),
        [2.5, Fraction(-1, 3)],
        -0.5,
    )
    assert read_samples(write("-1,4,5"), p.layout) == [[4, 5]]
    save_model(p, tmp_path / "again.json")
    added = {"version": 4, "fixed_bias": False, "encoder": None, "kernel": None}
    added["feature_names"] = None
    added["training_file"] = json.loads(VERSION_1)["training_file"] | {"one_hot": []}
    assert (
        json.loads((tmp_path / "again.json").read_text())
        == json.loads(VERSION_1) | added
    )


def test_version_1_predicts_nothing_for_a_missing_value(cli, write):
    output = cli(
        "predict",
        write(VERSION_1, "old.json"),
        write("b,a\n0,1\n9,\n9,1\n"),
        note="1 row",
    )
    assert output.split() == ["+1", '""', "-1"]


@pytest.mark.parametrize("classes", [2, 4, (True, False), ("é", "1", 2.5)])
def test_round_trip_preserves_attributes(tmp_path, classes):
    p = Perceptron(3, classes, tie=1, margin=Fraction(1, 7), fixed_bias=True, seed=0)
    save_model(p, tmp_path / "m.json")
    loaded = load_model(tmp_path / "m.json")
    options = (
        "inputs classes weights bias bias_weight fixed_bias learning_rate tie margin"
    )
    for name in options.split():
        assert getattr(loaded, name) == getattr(p, name)


@pytest.mark.parametrize("kernel", [None, polynomial_kernel(3), gaussian_kernel(0.5)])
@pytest.mark.parametrize("count", [2, 3])
def test_loaded_kernel_perceptron_resumes_training(tmp_path, kernel, count):
    rows = [[0, 0], [0, 1], {0: 1}, [1, 1]]
    labels = [0, 1, count - 1, 0]
    p = KernelPerceptron(2, count, kernel=kernel, margin=0)
    p.train(rows, labels, epochs=2, keep="average")
    save_model(p, tmp_path / "m.json")
    loaded = load_model(tmp_path / "m.json")
    assert loaded.train(rows, labels, epochs=3) == p.train(rows, labels, epochs=3)
    assert (loaded.activate([2, 3]), loaded.alphas) == (p.activate([2, 3]), p.alphas)


def test_custom_kernel_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match="custom kernel"):
        save_model(KernelPerceptron(1, kernel=lambda x, z: 1), tmp_path / "m.json")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("kernel", [False, True])
def test_round_trip_preserves_fitted_activations(tmp_path, kernel):
    rows = [
        [i % 7 or None, "rgb"[i % 3], f"word{i % 9} and w{i}", i] for i in range(60)
    ]
    rows[5][3] = 1e6
    p = fit(rows, [i % 3 for i in range(60)], names=list("abcd"), kernel=kernel)
    save_model(p, tmp_path / "m.json")
    loaded = load_model(tmp_path / "m.json")
    for row in rows:
        assert loaded.activate(dict(zip("dcba", row[::-1]))) == p.activate(row)


def test_spellings_follow_the_model_class_order(write, tmp_path):
    layout = read_data(write("1.5,-1\n2.5,+1")).layout
    save_model(Perceptron(1, (1, -1)), tmp_path / "m.json", layout)
    assert load_model(tmp_path / "m.json").layout.spellings == ["+1", "-1"]


def iter_damaged_files():
    yield from [
        "",
        "[]",
        "null",
        VERSION_1[:90],
        "[" * 100_000,
        VERSION_1.replace("2.5", "NaN"),
    ]
    yield from (
        VERSION_1.replace("[1, 2, 0]", x)
        for x in ["[1, 1, 0]", "[1, 3, 0]", "[1.0, 2, 0]"]
    )
    valid = json.loads(VERSION_1)
    for key in valid:
        yield json.dumps({name: value for name, value in valid.items() if name != key})
        yield json.dumps(valid | {key: [[]]})
    yield json.dumps(valid | {"weights": None})
    yield json.dumps(valid | {"bias": None})
    valid = json.loads(KERNEL_2)
    for part in "encoder", "kernel":
        for key in valid[part].keys() - {"parameter"}:
            yield json.dumps(valid | {part: valid[part] | {key: [[]]}})
    yield KERNEL_2.replace("exponential", "eval")
    yield KERNEL_2.replace("[[3, 1.0]]", "[[4, 1.0]]")
    yield VERSION_2.replace('"fixed_bias": true', '"fixed_bias": "no"')


@pytest.mark.parametrize("text", list(iter_damaged_files()), ids=lambda _: "")
def test_damaged_file_is_rejected(write, text):
    with pytest.raises(ValueError, match="m.json: damaged"):
        load_model(write(text, "m.json"))


def test_newer_version_is_rejected(write):
    with pytest.raises(ValueError, match="version 5 needs a newer"):
        load_model(write(VERSION_1.replace('"version": 1', '"version": 5')))


def test_failed_save_preserves_the_old_file(write, tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    path = write("old", "m.json")
    with pytest.raises(ValueError, match="text or a number"):
        save_model(Perceptron(1, [(0, 1), (1, 0)]), path)
    monkeypatch.setattr(os, "replace", raise_disk_full)
    with pytest.raises(OSError, match="No space.*m.json'"):
        save_model(Perceptron(1), path)
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["m.json"]


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and named pipes")
def test_save_preserves_links_and_modes_and_rejects_special_files(write, tmp_path):
    (path := write("old", "m.json")).chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    save_model(Perceptron(1), link)
    assert link.is_symlink() and load_model(path).inputs == 1
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="pipe.*regular file"):
        save_model(Perceptron(1), tmp_path / "pipe")


@pytest.mark.parametrize("method", ["activate", "step", "predict"])
@pytest.mark.parametrize("base", [Perceptron, KernelPerceptron])
def test_custom_prediction_is_not_saved(tmp_path, base, method):
    p = type("Custom", (base,), {method: lambda self, _: 1})(2)
    with pytest.raises(ValueError, match=f"Custom overrides.*{method}"):
        save_model(p, tmp_path / "m.json")
    assert os.listdir(tmp_path) == [] and "*x1" not in repr(p)


def test_custom_update_rule_is_saved(tmp_path):
    p = type("Custom", (Perceptron,), {"learn": lambda *_: None})(2)
    save_model(p, tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").weights == p.weights


def test_personal_identifiers_are_not_saved(tmp_path):
    notes = ["call 07700900123 now", "ring 07700900123 now", "see you", "see me"] * 2
    rows = [[f"P47{i}", f"user{i}@clinic.example", f"{notes[i]} {i}"] for i in range(8)]
    save_model(fit(rows, [0, 0, 1, 1] * 2), tmp_path / "m.json")
    text = (tmp_path / "m.json").read_text().lower()
    assert '"now"' in text and not re.search("p47|user|07700900123", text)
