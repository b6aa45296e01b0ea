"""The command line for perceptrons.py. Try `python3 main.py --help`."""

import atexit
import gc
import io
import math
import os
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched, compress
from operator import eq
from types import SimpleNamespace as Namespace
from typing import Any, NamedTuple
lazy import json  # perceptrons needs Python 3.15 or later
lazy from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
lazy from argparse import _ActionsContainer as ArgumentContainer  # a parser or a group
lazy from fractions import Fraction

import perceptrons as lib
from perceptrons import (
    Data,
    Label,
    Perceptron,
    Plot,
    escape_controls,
    format_count,
    format_list,
)
lazy from perceptrons import Evaluation, Trace  # so that a truncated module still works

EXPERIMENT_DEFAULTS = Namespace(
    data=None,
    epochs=1000,
    out="graphs",
    seed=0,
    header=None,
    encoding="utf-8",
    separator=None,
)
SHIPPED_DATA = os.path.join(os.path.dirname(os.path.realpath(__file__)), "data")
PROGRAM = "python3 main.py" if __name__ == "__main__" else "perceptrons"


def main() -> int:
    """Run the command that the arguments name, and return the exit status."""
    was_gc_enabled = gc.isenabled()
    gc.disable()  # rows have no reference cycles, and the search slows a large file
    atexit.register(gc.freeze)  # which skips the search at exit too
    try:
        run_command(sys.argv[1:])
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        discard_output()
        return 141
    except (ValueError, OSError, OverflowError, MemoryError) as error:
        message = str(error) or "out of memory"
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        if sys.stderr:
            print(f"error: {escape_controls(message)}", file=sys.stderr)
        discard_output()
        return 1
    finally:
        if was_gc_enabled:  # the process may go on, as a notebook's does
            gc.enable()
    return 0


def run_command(argv: list[str]) -> None:
    if sys.stdout is None:
        raise ValueError("the standard output is closed")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if not argv:
            run_experiment(EXPERIMENT_DEFAULTS)  # without importing argparse
            return
        name = argv[0] if argv[0] in COMMANDS else ""
        args = make_parser(name).parse_args(argv[1:] if name else argv, Namespace())
        COMMANDS[name].run(args)
    finally:
        show_status("")
        sys.stdout.flush()


def discard_output() -> None:
    """Discard buffered output that cannot be written, or Python retries it at exit."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


# === The ten-set experiment ===========================================================


class Result(NamedTuple):
    """A training set, its perceptron, and that perceptron's results on the test set."""

    name: str
    data: Data
    perceptron: Perceptron
    predictions: list[Label]
    accuracy: float


def run_experiment(args: Namespace) -> None:
    """Train a perceptron on each training set, score it on the test set, plot it."""
    directory = SHIPPED_DATA if args.data is None else args.data
    sets = load_sets(directory, args)
    input_paths = [os.path.join(directory, name) for name in sets]
    test_name, test = sets.popitem()
    classes = lib.sorted_classes(next(iter(sets.values())).labels)
    rng = random.Random(args.seed)
    results = []
    for name, data in sets.items():
        model = Perceptron(len(data.feature_names), classes, seed=rng.getrandbits(32))
        progress = make_progress_callback(name)
        model.train(data.samples, data.labels, epochs=args.epochs, progress=progress)
        predictions = model.predict_all(test.samples)
        accuracy = sum(map(eq, predictions, test.labels)) / len(predictions)
        results.append(Result(name, data, model, predictions, accuracy))
    plots = draw_experiment(results, test) if len(test.feature_names) == 2 else {}
    save_plots(plots, args.out, input_paths)
    print_lines(*describe_results(results, test_name))
    if plots:
        output_directory = os.path.join(args.out, "")
        print_lines(
            f"Wrote {len(plots)} plots to {output_directory}; start with overview.svg."
        )
    else:
        print_lines("No plots: a decision boundary can be drawn only for two features.")


def load_sets(directory: str, args: Namespace) -> dict[str, Data]:
    if args.data is None and not list_present_sets(directory, "train"):
        print_lines(
            "The shipped data sets are not here, so they are generated in memory."
        )
        return lib.generate_sets()
    sets = lib.read_sets(
        directory, header=args.header, encoding=args.encoding, separator=args.separator
    )
    layout = next(iter(sets.values())).layout
    for name, data in sets.items():
        print_lines(*(f"{name}: {note}" for note in describe_exclusions(data)))
        if layout and not layout.header and len(data.feature_names) == 2:
            sets[name] = data._replace(feature_names=["x", "y"])
    return sets


def list_present_sets(directory: str, role: str) -> list[str]:
    return lib.list_sets(directory, role) if os.path.isdir(directory) else []


def describe_results(results: list[Result], test_name: str) -> Iterator[str]:
    header = ["set", "epochs", "updates", "decision boundary", "train %", "test %"]
    rows = [format_result_row(result) for result in results]
    yield from lib.align_columns([header, *rows], left=(0, 3))
    yield ""
    if not all(result.perceptron.history.converged for result in results):
        yield "* Not converged: the epoch limit was reached."
    accuracies = [result.accuracy for result in results]
    mean = math.fsum(accuracies) / len(accuracies)
    yield (
        f"Test accuracy on the {len(results[0].predictions):,} points of {test_name}:"
        f" mean {mean:.2%}, lowest {min(accuracies):.2%}."
    )
    passed_count = sum(accuracy >= 0.96 for accuracy in accuracies)
    yield f"{passed_count} of {len(results)} reach the target of 96%."


def format_result_row(result: Result) -> list[str]:
    model = result.perceptron
    data = result.data
    epochs = str(len(model.history.updates))
    if not model.history.converged:
        epochs += "*"
    boundary = "multiclass"
    if len(model.classes) == 2:
        boundary = f"{model.formula(data.feature_names)} = 0"
    return [
        result.name,
        epochs,
        str(sum(model.history.updates)),
        boundary,
        f"{100 * model.accuracy(data.samples, data.labels):.2f}",
        f"{100 * result.accuracy:.2f}",
    ]


def draw_experiment(results: list[Result], test: Data) -> dict[str, Plot]:
    """Return the experiment's plots, by file name."""
    models = [result.perceptron for result in results]
    scatter = lib.Scatter(test.samples, test.labels, models, names=test.feature_names)
    plots = {}
    named_models = {}
    for name, data, model, predictions, accuracy in results:
        stem = name[: name.lower().rindex(".train")]
        if f"{stem}.train.svg" in plots:
            raise ValueError(f"two training sets are named {stem}; rename one")
        plots[f"{stem}.train.svg"] = lib.plot_boundary(
            model,
            data.samples,
            data.labels,
            title=f"{stem} on its training set",
            names=data.feature_names,
        )
        title = f"{stem} on the test set: {accuracy:.2%} accuracy"
        plots[f"{stem}.test.svg"] = scatter.boundary(model, title, predictions)
        named_models[f"{stem} ({accuracy:.2%})"] = model
    # The true boundary of other data need not be x = 5.
    truth = Perceptron(2, model.classes[:2], weights=[1, 0], bias=1, bias_weight=-5)
    is_true = truth.predict_all(test.samples) == test.labels
    title = "The decision boundary of each training set, over the test set"
    plots["overview.svg"] = scatter.overview(
        named_models, title, truth if is_true else None
    )
    return plots


def run_generate(args: Namespace) -> None:
    """Write training sets and a test set; by default, the shipped ones."""
    sets = lib.generate_sets(
        sets=args.sets,
        points=args.points,
        test_points=args.test_points,
        spread=args.spread,
        seed=args.seed,
    )
    present_names = list_present_sets(args.dir, "train")
    present_names += list_present_sets(args.dir, "test")
    if other_names := [name for name in present_names if name not in sets]:
        raise ValueError(
            f"{args.dir} has other sets, which the experiment would use too:"
            f" {format_list(other_names)}; move or delete them first"
        )
    paths = [os.path.join(args.dir, name) for name in sets]
    for path in paths:
        if os.path.lexists(path) and not args.force:
            raise ValueError(f"{path} exists; --force overwrites it")
    os.makedirs(args.dir, exist_ok=True)
    for path, data in zip(paths, sets.values()):
        lib.write_data(data, path)
    training_sets = format_count(args.sets, "training set")
    print_lines(f"Wrote {training_sets} and a test set to {args.dir}")


def run_line(args: Namespace) -> None:
    """Learn which side of a line a point lies on, and plot the estimates."""
    lesson = lib.learn_line(
        args.slope,
        args.intercept,
        learning_rate=args.learning_rate,
        steps=args.steps,
        seed=args.seed,
    )
    [path] = save_plots({"line.svg": lib.plot_line(lesson)}, args.out, [])

    def format_row(name: str, true_value: float, estimate: float) -> list[str]:
        text = "none (vertical)" if math.isnan(estimate) else f"{estimate:z.3f}"
        return [name, f"{true_value:z.3f}", text]

    rows = [
        ["", "true", "learned"],
        format_row("slope", args.slope, lesson.slopes[-1]),
        format_row("intercept", args.intercept, lesson.intercepts[-1]),
    ]
    print_lines(f"After {format_count(args.steps, 'point')}:")
    print_lines(*lib.align_columns(rows), f"Wrote {path}")


# === Exact traces =====================================================================


def run_trace(args: Namespace) -> None:
    """Print each training step in exact arithmetic, and why it converges or not."""
    if args.bias == 0 and any(args.bias_weight or []):
        raise ValueError("--bias 0 means no bias, so --bias-weight would do nothing")
    data = read_training_file(args, as_is=False, classes=args.classes)
    assert data.layout, "data from a file has one"
    classes = lib.resolve_classes(args.classes, data.labels)
    training_classes = lib.sorted_classes(data.labels)
    added_classes = [str(label) for label in classes if label not in training_classes]
    layout = data.layout._replace(spellings=data.layout.spellings + added_classes)
    new_samples = []
    if args.predict is not None:
        with use_test_header(args) as header:
            new_samples = lib.read_samples(
                args.predict,
                layout,
                header=header,
                encoding=args.encoding,
                separator=args.separator,
            )
    test = read_test_file(args, layout, as_is=False)
    data, notes = select_classes(data, classes, training_classes, args.file)
    if test:
        test, test_notes = select_classes(test, classes, training_classes, args.test)
        notes += [f"{args.test}: {note}" for note in test_notes]
    run = compute_trace(data, classes, args)
    written_paths = [] if args.out is None else draw_trace(run, test, args)
    if written_paths and run.start.inputs != 2:
        notes.append("No plot of the decision boundary: that needs two features")
    if args.csv:
        for note in notes:
            print_note(note)
        for rows in batched(run.cells(summary=args.summary), 1000):
            write_csv(lib.csv_text(rows))
        return
    brief = run.is_long and not args.steps
    print_lines(f"Label: {data.label_name}", *notes)
    print_lines(*describe_start(run.start, brief), "")
    for lines in batched(run.table(summary=args.summary or brief, brief=brief), 1000):
        print_lines(*lines)
    if brief and not args.summary:
        print_lines(
            "This run is long, so that is a summary; --steps or --csv prints it all."
        )
    show_status("Testing linear separability")
    print_lines("", *run.describe_result(brief=brief))
    if test:
        correct_count = sum(map(eq, run.predict_all(test.samples), test.labels))
        accuracy = lib.format_accuracy(correct_count, len(test.labels))
        print_lines(f"Accuracy on {args.test}: {accuracy}")
    if new_samples:
        print_lines(f"Predictions for {args.predict}:")
        print_lines(*describe_predictions(run, new_samples))
    if not run.perceptron.history.converged:
        show_status("Testing linear separability")
        print_lines("", *run.diagnose_convergence(brief=brief))
    if written_paths:
        print_lines(f"Wrote {', '.join(written_paths)}")


def select_classes(
    data: Data, classes: Sequence[Label], training_classes: Sequence[Label], path: str
) -> tuple[Data, list[str]]:
    """Return the rows of `classes`, and notes on everything that was excluded."""
    selected = lib.filter_classes(data, classes, training_classes)
    if set(selected.labels).isdisjoint(classes):
        raise ValueError(f"{path} has no row of the classes {format_list(classes)}")
    notes = describe_exclusions(data)
    if excluded_count := len(data.labels) - len(selected.labels):
        notes.append(f"Excluded {format_count(excluded_count, 'row')} of other classes")
    return selected, notes + describe_unknown_labels(selected, classes)


def describe_unknown_labels(test: Data, classes: Iterable[Label]) -> list[str]:
    unknown_labels = lib.sorted_classes(set(test.labels).difference(classes))
    if not unknown_labels:
        return []
    return [f"Not in training, so always misclassified: {format_list(unknown_labels)}"]


def compute_trace(data: Data, classes: Sequence[Label], args: Namespace) -> Trace:
    weights = None if args.weights == [0] else args.weights
    weight_count = len(data.feature_names) * (len(classes) if len(classes) > 2 else 1)
    if weights and len(weights) != weight_count:
        raise ValueError(
            f"--weights must have length {weight_count}, got {len(weights)};"
            " pass a bias weight with --bias-weight"
        )
    if weights and len(classes) > 2:
        weights = list(batched(weights, len(data.feature_names)))
    bias_weight = args.bias_weight
    if bias_weight and len(bias_weight) == 1:
        [bias_weight] = bias_weight  # a scalar applies to every class
    return lib.trace(
        data.samples,
        data.labels,
        classes=classes,
        weights=weights,
        bias=args.bias,
        bias_weight=bias_weight,
        fixed_bias=args.fixed_bias,
        learning_rate=args.learning_rate,
        tie=args.tie,
        margin=args.margin,
        epochs=args.epochs,
        shuffle=args.shuffle,
        restart=args.restart,
        keep=args.keep,
        seed=args.seed,
        names=data.feature_names,
        progress=make_progress_callback("Epoch"),
    )


def draw_trace(run: Trace, test: Data | None, args: Namespace) -> list[str]:
    """Save the plots of `run`, and return their paths."""
    stem = get_file_stem(args.file)
    model = run.perceptron
    title = f"{stem}: updates per epoch"
    plots = {f"{stem}.history.svg": lib.plot_history(model.history, title=title)}
    title = f"{stem}: error rate after each epoch"
    plots[f"{stem}.errors.svg"] = lib.plot_errors(run, test, title=title)
    if model.inputs == 2:
        title = f"{stem}: the final decision boundary"
        plots[f"{stem}.boundary.svg"] = lib.plot_boundary(
            model, run.samples, run.labels, title=title, names=run.names
        )
        title = f"{stem}: learning, update by update"
        plots[f"{stem}.steps.svg"] = lib.plot_steps(run, title=title)
        title = f"{stem}: the decision boundary, epoch by epoch"
        plots[f"{stem}.trail.svg"] = lib.plot_trail(run, title=title)
    return save_plots(plots, args.out, [args.file, args.test, args.predict])


def describe_start(start: Perceptron, brief: bool) -> Iterator[str]:
    if len(start.classes) == 2:
        negative, positive = start.classes
        tie_class = start.classes[start.tie]
        yield f"Positive class: {positive}; negative: {negative}; on a tie: {tie_class}"
    else:
        classes = format_list(start.classes, lib.MAX_CLASSES)
        yield f"Classes, in the order of their weights: {classes}"
        yield f"On a tie, the {'last' if start.tie else 'first'} of them wins."
    weights = lib.format_weights(start, brief=brief)
    if start.fixed_bias:
        weights += " (fixed)"
    bias = lib.format_exact(start.bias)
    learning_rate = lib.format_exact(start.learning_rate)
    settings = f"bias input {bias}, learning rate {learning_rate}"
    yield f"Initial weights: {weights}; {settings}"


def describe_predictions(run: Trace, samples: list[lib.Sample | None]) -> Iterator[str]:
    for number, sample in enumerate(samples, 1):
        if sample is None:
            yield f"  row {number}: none, for a missing value"
        else:
            yield f"  row {number}: {run.predict_all([sample])[0]}"


# === Fitting and predicting ===========================================================


def run_fit(args: Namespace) -> None:
    """Train a classifier on a file, and score it on rows that it did not train on."""
    show_status(f"Reading {args.file}")
    data = read_training_file(args, as_is=True)
    assert data.layout, "data from a file has one"
    test = read_test_file(args, data.layout, as_is=True)
    if not args.json:
        with suppress(BrokenPipeError):  # the model is saved even if no one reads this
            print_lines(*describe_data(args.file, data))
            if test:
                print_lines(*describe_test_data(args.test, test, data))
    check_outputs(args)
    model, result = fit_and_evaluate(data, test, args)
    written_paths = []
    try:
        if args.save is not None:
            lib.save_model(model, args.save, data.layout)
            written_paths.append(args.save)
        plots = draw_fit(model, result, test or data, args)
        written_paths += save_plots(plots, args.out, [args.file, args.test])
    finally:  # so that a failed write does not lose the scores
        if args.json:
            print_json(data, model, result, written_paths)
        else:
            print_lines(*describe_encoding(model), "", *describe_model(model), "")
            print_lines(*str(result).splitlines(), "")
            print_lines(*suggest_next_steps(data, result, args))
            if written_paths:
                print_lines(f"Wrote {', '.join(written_paths)}")


def fit_and_evaluate(
    data: Data, test: Data | None, args: Namespace
) -> tuple[Perceptron, Evaluation]:
    """Return the model to report and save, and the evaluation."""
    result = lib.evaluate(
        data.samples,
        data.labels,
        folds=args.folds,
        holdout=args.holdout,
        test=(test.samples, test.labels) if test else None,
        test_name=args.test,
        names=data.feature_names,
        kernel=args.kernel,
        class_weight=args.class_weight,
        seed=args.seed,
        progress=make_progress_callback("Fold" if args.folds else "Training"),
    )
    is_holdout = None in result.predictions
    needs_refit = is_holdout and args.save is not None
    if isinstance(result.model, Perceptron) and not needs_refit:
        return result.model, result
    model = lib.fit(
        data.samples,
        data.labels,
        names=data.feature_names,
        kernel=args.kernel,
        class_weight=args.class_weight,
        seed=args.seed,
        progress=make_progress_callback("Epoch"),
    )
    return model, result


def suggest_next_steps(
    data: Data, result: Evaluation, args: Namespace
) -> Iterator[str]:
    yield "This is not the standard perceptron rule; trace runs that, on numeric rows."
    if result.accuracy == 1:
        return
    class_counts = Counter(data.labels)
    missed_classes = [
        label
        for label, recall in result.recall.items()
        if recall is not None
        and recall < 0.5
        and class_counts[label] < class_counts[result.commonest] / 2
    ]
    if args.class_weight:  # which gives up accuracy on purpose
        is_underfit = result.balanced_accuracy <= 1 / len(class_counts)
    else:  # a high baseline points to imbalance, not to nonlinearity
        is_underfit = result.accuracy <= result.baseline < 0.8
    if missed_classes and not args.class_weight:
        classes = format_list(missed_classes)
        yield f"Mostly misclassified minority classes: {classes}. Try fit --balanced."
    if is_underfit and not args.kernel and len(data.labels) <= lib.MAX_KERNEL_ROWS:
        yield "No better than the baseline. For a nonlinear model, try fit --kernel."


def check_outputs(args: Namespace) -> None:
    """Raise, before any training, if an output would overwrite a file that matters."""
    stem = os.path.join(args.out, get_file_stem(args.file))
    plot_paths = [f"{stem}.history.svg", f"{stem}.boundary.svg"]
    check_no_overwrite([args.file, args.test], plot_paths)
    if args.save is None:
        return
    check_no_overwrite([args.file, args.test, *plot_paths], [args.save])
    if os.path.isfile(args.save) and os.path.getsize(args.save):
        try:
            lib.load_model(args.save)
        except ValueError:
            message = (
                f"{args.save} exists and is not a model; only a model may be replaced"
            )
            raise ValueError(message) from None


def draw_fit(
    model: Perceptron, result: Evaluation, data: Data, args: Namespace
) -> dict[str, Plot]:
    """Return the plots of the scored model or, after cross-validation, of `model`."""
    if isinstance(result.model, Perceptron):
        model = result.model
    stem = get_file_stem(args.file)
    title = f"{stem}: updates per epoch"
    plots = {f"{stem}.history.svg": lib.plot_history(model.history, title=title)}
    uses = [column.use for column in get_encoder(model).columns]
    if len(uses) != 2 or not all(use.startswith("numbers") for use in uses):
        return plots
    mask = [
        prediction is not None
        and label in model.classes
        and isinstance(sample, list)
        and None not in sample
        for sample, label, prediction in zip(
            data.samples, data.labels, result.predictions
        )
    ]
    if any(mask):
        rows = "the test rows" if args.test else "its training rows"
        if None in result.predictions:
            rows = "rows that it did not train on"
        title = f"{stem}: the decision boundary over {rows}"
        samples = compress(data.samples, mask)
        labels = compress(data.labels, mask)
        predictions = list(compress(result.predictions, mask)) if result.model else None
        scatter = lib.Scatter(samples, labels, [model], names=data.feature_names)
        plots[f"{stem}.boundary.svg"] = scatter.boundary(model, title, predictions)
    return plots


def get_encoder(model: Perceptron) -> lib.Encoder:
    assert isinstance(model, lib.Model) and model.encoder, "a fitted model has one"
    return model.encoder


def describe_data(path: str, data: Data) -> Iterator[str]:
    counts = Counter(data.labels)
    classes = [f"{label} ({counts[label]:,})" for label in lib.sorted_classes(counts)]
    yield f"Read {format_count(len(data.labels), 'row')} from {path}"
    class_list = format_list(classes, 30)
    yield f"Label: {data.label_name}, with {len(counts)} classes: {class_list}"
    yield f"Features ({len(data.feature_names):,}): {format_list(data.feature_names)}"
    yield from describe_exclusions(data)


def describe_test_data(path: str, test: Data, training_data: Data) -> Iterator[str]:
    yield f"Read {format_count(len(test.labels), 'row')} from {path}"
    yield from describe_exclusions(test)
    yield from describe_unknown_labels(test, training_data.labels)


ENCODING_TITLES = {  # by the values of "uses" in --json
    "numbers": "Numeric",
    "numbers with gaps": "Numeric, with missing values imputed",
    "categories": "Categorical, one-hot encoded",
    "free text": "Free text, as a bag of words",
    "nothing": "Unused",
}


def describe_encoding(model: Perceptron) -> Iterator[str]:
    names_by_use = defaultdict(list)
    for column in get_encoder(model).columns:
        name = column.name
        if column.use in ("categories", "free text"):
            name += f" ({len(column.feature_names):,})"
        names_by_use[column.use].append(name)
    is_all_numeric = list(names_by_use) == ["numbers"]
    for use, names in names_by_use.items():
        columns = "all" if is_all_numeric else format_list(names)
        yield f"{ENCODING_TITLES[use]}: {columns}"


def describe_model(model: Perceptron) -> Iterator[str]:
    """Yield the formula for a few features, or else the most important features."""
    if isinstance(model, lib.KernelPerceptron):
        vectors = format_count(len(model.alphas), "support vector")
        yield f"Learned: kernel perceptron with {vectors}"
        return
    is_binary = len(model.classes) == 2
    if is_binary and model.inputs <= 8:
        negative, positive = model.classes
        yield f"Learned: {positive} if {model.formula()} > 0, else {negative}"
        return
    weight_vectors = model.weights
    if is_binary:
        weight_vectors = [[-w for w in model.weights], model.weights]
    yield "Most important features for each class, with their weights:"
    for label, weights in zip(model.classes[:12], weight_vectors):
        features = get_encoder(model).strongest(weights)
        if is_binary or len(features) > 5:
            features = [(name, weight) for name, weight in features if weight > 0]
        texts = [f"{name:.60} ({float(weight):.3g})" for name, weight in features[:5]]
        yield f"  {label}: {', '.join(texts) or 'none'}"
    if len(model.classes) > 12:
        yield "  --json has the other classes"


def print_json(
    data: Data, model: Perceptron, result: Evaluation, written_paths: list[str]
) -> None:
    encoder = get_encoder(model)
    has_kernel = isinstance(model, lib.KernelPerceptron)
    report = {
        "rows": len(data.labels),
        "label": data.label_name,
        "features": data.feature_names,
        "uses": [column.use for column in encoder.columns],
        "classes": model.classes,
        "columns_left_out": data.left_out,
        "lines_left_out": data.incomplete,
        "repeated_rows": result.repeated_rows,
        "test_rows_in_training": result.test_rows_in_training,
        "method": result.method,
        "accuracy": result.accuracy,
        "accuracy_on_unseen": result.accuracy_on_unseen,
        "balanced_accuracy": result.balanced_accuracy,
        "correct": result.correct,
        "scored": result.scored,
        "baseline": result.baseline,
        "commonest": result.commonest,
        "confusion": result.confusion,
        "precision": result.precision,
        "recall": result.recall,
        "weight_names": None if has_kernel else encoder.feature_names,
        "weights": model.weights,
        "bias_weight": model.bias_weight,
        "written": written_paths,
    }
    print_lines(*json.dumps(report, indent=1, default=float).splitlines())


def run_predict(args: Namespace) -> None:
    """Print a saved model's prediction for each row of a file, as CSV."""
    model = lib.load_model(args.model)
    assert model.layout, "a loaded model has one"
    ids, samples = lib.read_ids(
        args.file,
        model.layout,
        args.id,
        header=args.header,
        as_is=model.encoder is not None,
        encoding=args.encoding,
        separator=args.separator,
    )
    spellings = dict(zip(model.classes, model.layout.spellings))
    predictable_samples = [sample for sample in samples if sample is not None]
    predictions = iter(model.predict_all(predictable_samples))
    cells = ["" if x is None else spellings[next(predictions)] for x in samples]
    if ids:
        write_csv(lib.csv_text(zip(ids, [model.layout.names[-1], *cells])))
    else:
        lines = {cell: lib.csv_text([[cell]]) for cell in set(cells)}
        write_csv("".join([lines[cell] for cell in cells]))
    if empty_rows := [n for n, sample in enumerate(samples, 1) if sample is None]:
        rows = format_count(len(empty_rows), "row")
        print_note(
            f"no prediction for {rows} with missing values: {format_list(empty_rows)}"
        )
    if model.encoder:
        if unknown_count := model.encoder.count_unknown_rows(predictable_samples):
            rows = format_count(unknown_count, "row")
            print_note(f"{rows} had no category or token that was in training")


# === Input and output =================================================================


def read_training_file(
    args: Namespace, as_is: bool, classes: Sequence[str] = ()
) -> Data:
    return lib.read_data(
        args.file,
        args.label,
        features=args.features,
        ignore=args.ignore,
        categorical=args.categorical,
        classes=classes,
        header=args.header,
        as_is=as_is,
        encoding=args.encoding,
        separator=args.separator,
    )


def read_test_file(args: Namespace, layout: lib.Layout, as_is: bool) -> Data | None:
    if args.test is None:
        return None
    with use_test_header(args) as header:
        return lib.read_data(
            args.test,
            header=header,
            as_is=as_is,
            like=layout,
            encoding=args.encoding,
            separator=args.separator,
        )


@contextmanager
def use_test_header(args: Namespace) -> Iterator[bool | None]:
    """Yield the header option of a second file, and name that option in errors."""
    try:
        yield args.header if args.test_header is None else args.test_header
    except ValueError as error:
        raise ValueError(str(error).replace("--header", "--test-header")) from None


def get_file_stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def describe_exclusions(data: Data) -> list[str]:
    notes = []
    if data.left_out:
        notes.append(f"Excluded columns: {format_list(data.left_out)}")
    if data.incomplete:
        rows = format_count(len(data.incomplete), "row")
        noun = "lines" if len(data.incomplete) > 1 else "line"
        numbers = format_list(data.incomplete, 30)
        notes.append(f"Excluded {rows} with a missing value: {noun} {numbers}")
    return notes


def print_lines(*lines: str) -> None:
    show_status("")
    print("".join(escape_controls(line) + "\n" for line in lines), end="")


def print_note(message: str) -> None:
    if sys.stderr:
        print(f"note: {escape_controls(message)}", file=sys.stderr)


def write_csv(text: str) -> None:
    show_status("")
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(text.encode())  # in UTF-8, like the input files
    else:  # as in Jupyter
        sys.stdout.write(text)


current_status = ""


def show_status(text: str) -> None:
    """Replace the status line on stderr with `text`, if stderr is a terminal."""
    global current_status
    if (text or current_status) and sys.stderr and sys.stderr.isatty():
        # Spaces erase the old line, since the classic Windows console has no escapes.
        spaces = " " * len(current_status.encode())  # at least its display width
        current_status = escape_controls(text).encode()[:70].decode(errors="ignore")
        print(f"\r{spaces}\r{current_status}", end="", file=sys.stderr, flush=True)


def make_progress_callback(name: str) -> lib.Progress:
    return lambda completed, total: show_status(f"{name}: {completed:,} of {total:,}")


def save_plots(
    plots: dict[str, Plot], output_directory: str, input_paths: Iterable[str | None]
) -> list[str]:
    """Save `plots` under their file names, and return the paths."""
    paths = [os.path.join(output_directory, name) for name in plots]
    check_no_overwrite(input_paths, paths)
    if plots:
        os.makedirs(output_directory or ".", exist_ok=True)
    for path, plot in zip(paths, plots.values()):
        plot.save(path)
    return paths


def check_no_overwrite(
    protected_paths: Iterable[str | None], output_paths: Iterable[str]
) -> None:
    """Raise if any of `output_paths` is the same file as a protected path."""
    protected = {get_file_identity(path): path for path in protected_paths if path}
    for output_path in output_paths:
        if path := protected.get(get_file_identity(output_path)):
            raise ValueError(
                f"writing {output_path} would replace {path}, which is in use"
            )


def get_file_identity(path: str) -> tuple[int, int] | str:
    """Return a key that is equal for any two paths to one file."""
    with suppress(OSError):
        status = os.stat(path)
        if status.st_ino:  # which is 0 for every file on some network drives
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


# === Arguments ========================================================================


def make_parser(name: str) -> ArgumentParser:
    command = COMMANDS[name]
    epilog = "example:" + "".join(f"\n  {PROGRAM} {line}" for line in command.example)
    if not name:
        epilog += "\n\nother commands, each with its own --help:"
        for other_name, other_command in COMMANDS.items():
            if other_name:
                epilog += f"\n  {other_name:9} {other_command.run.__doc__}"
    parser = ArgumentParser(
        prog=f"{PROGRAM} {name}".strip(),
        description=command.run.__doc__,
        epilog=epilog,
        formatter_class=lambda prog: RawDescriptionHelpFormatter(prog, width=88),
    )
    command.add_arguments(parser)
    return parser


def add_option(
    parser: ArgumentContainer,
    usage: str,
    help_text: str,
    default: object = None,
    **settings: Any,  # of `add_argument`
) -> None:
    """Add an option as its `usage` shows it, such as "--spread X Y" or "--force"."""
    flag, *metavars = usage.split()
    if default is not None:
        help_text += f" (default: {default})"
        settings["default"] = default
        settings.setdefault("type", type(default))
    if len(metavars) > 1:
        settings.update(nargs=len(metavars), metavar=tuple(metavars))
    elif metavars:
        settings["metavar"] = metavars[0]
    else:
        settings["action"] = "store_true"
    parser.add_argument(flag, help=help_text, **settings)


def add_experiment_arguments(parser: ArgumentParser) -> None:
    defaults = EXPERIMENT_DEFAULTS
    add_option(
        parser,
        "--data DIR",
        "directory of .train and .test files (default: those shipped)",
    )
    add_option(parser, "--epochs N", "maximum number of epochs", defaults.epochs)
    add_option(parser, "--out DIR", "directory for the plots", defaults.out)
    add_option(parser, "--seed N", "seed for the initial weights", defaults.seed)
    add_format_arguments(parser)


def add_generate_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dir", metavar="DIR", help="output directory")
    add_option(parser, "--sets N", "training sets, up to 10,000", 10)
    add_option(parser, "--points N", "points in each, up to 5,000,000 in all", 100)
    add_option(parser, "--test-points N", "points in the test set", 2000)
    help_text = "the clusters' standard deviations"
    add_option(parser, "--spread X Y", help_text, (1, 4), type=float)
    add_option(parser, "--seed N", "seed for the points", 0)
    add_option(parser, "--force", "overwrite files")


def add_line_arguments(parser: ArgumentParser) -> None:
    add_option(parser, "--slope M", "the true line's slope", 2.0)
    add_option(parser, "--intercept C", "the true line's intercept", 1.0)
    add_option(parser, "--rate R", "learning rate", 0.01, dest="learning_rate")
    add_option(parser, "--steps N", "points to learn from, up to 5,000,000", 2000)
    add_option(parser, "--out DIR", "directory for the plot", "graphs")
    add_option(parser, "--seed N", "seed for the points", 0)


def add_trace_arguments(parser: ArgumentParser) -> None:
    add_table_arguments(parser)
    add_option(parser, "--test FILE", "also score the kept weights on this file")
    help_text = "--header for the --test or --predict file (default: as --header)"
    add_option(parser, "--test-header {yes,no}", help_text, type=parse_yes_no)
    help_text = (
        "the classes to use, in the order of their weights: of two, negative first"
    )
    add_option(parser, "--classes LABEL", help_text, nargs="+")
    parser.set_defaults(classes=[])

    rule = parser.add_argument_group("update rule")
    help_text = "initial weights, class by class, or 0 for all zero (default: 0)"
    add_option(rule, "--weights W", help_text, type=parse_number, nargs="+")
    help_text = "the b in w·x + b: one, or one per class (default: 0)"
    add_option(rule, "--bias-weight B", help_text, type=parse_number, nargs="+")
    add_option(rule, "--bias X", "constant input, or 0 for none", 1, type=parse_number)
    add_option(rule, "--fixed-bias", "never update the bias weight")
    add_option(
        rule, "--rate R", "learning rate", 1, type=parse_number, dest="learning_rate"
    )
    help_text = "the first class wins a tie, or the last"
    add_option(rule, "--tie {0,1}", help_text, 0, choices=(0, 1))
    help_text = "also update if the functional margin is at most M"
    add_option(rule, "--margin M", help_text, type=parse_number)

    loop = parser.add_argument_group("training loop")
    help_text = "maximum number of epochs (default: 100, or until the weights cycle)"
    add_option(loop, "--epochs N", help_text, type=int)
    add_option(loop, "--shuffle", "use a new random order in each epoch")
    add_option(loop, "--seed N", "seed for the shuffling", 0)
    add_option(loop, "--restart", "end an epoch at its first update")
    help_text = "the weights to end on; best is the pocket algorithm"
    add_option(
        loop, "--keep {last,average,best}", help_text, "last", choices=lib.KEEP_OPTIONS
    )

    output = parser.add_argument_group("output")
    detail = output.add_mutually_exclusive_group()
    add_option(
        detail, "--summary", "a line per epoch (the default past 20,000 numbers)"
    )
    add_option(detail, "--steps", "a line per step, however many")
    content = output.add_mutually_exclusive_group()
    add_option(content, "--csv", "print only the table, as CSV")
    add_option(content, "--predict FILE", "also print the predictions for these rows")
    add_option(output, "--out DIR", "write the plots, and an animation, here")


def add_fit_arguments(parser: ArgumentParser) -> None:
    add_table_arguments(parser)
    add_option(
        parser, "--kernel", "fit a nonlinear decision boundary; for up to 10,000 rows"
    )
    parser.add_argument(
        "--balanced",
        help="weight the classes equally, for imbalanced data",
        action="store_const",
        const="balanced",
        dest="class_weight",
    )
    method = parser.add_mutually_exclusive_group()
    add_option(method, "--test FILE", "score on this file")
    help_text = "stratified K-fold cross-validation (default: 5, up to 1,000 rows)"
    add_option(method, "--folds K", help_text, type=int)
    help_text = "score on this fraction of the rows (default: 0.2)"
    add_option(method, "--holdout FRACTION", help_text, type=float)
    help_text = "--header for the --test file (default: as --header)"
    add_option(parser, "--test-header {yes,no}", help_text, type=parse_yes_no)
    add_option(parser, "--save MODEL", "write a model that is trained on every row")
    add_option(parser, "--json", "print only a JSON object, with all the weights")
    add_option(parser, "--out DIR", "directory for the plots", "graphs")
    add_option(parser, "--seed N", "seed for the shuffling and the folds", 0)


def add_predict_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from fit --save")
    parser.add_argument("file", metavar="FILE", help="rows to predict")
    add_option(
        parser, "--id COL", "print a header, and this column with each prediction"
    )
    add_format_arguments(parser)


def add_table_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a table of features and labels")
    help_text = "the label column, by name or by number from 1; several if one-hot"
    add_option(parser, "--label COLS", help_text)
    help_text = "the feature columns, as in 1,3-5,age"
    add_option(parser, "--features COLS", help_text, nargs=1)
    add_option(parser, "--ignore COLS", "columns to exclude", nargs=1)
    help_text = "columns whose values are categories, exactly as they are written"
    add_option(parser, "--categorical COLS", help_text, nargs=1)
    parser.set_defaults(ignore=[], categorical=[])
    add_format_arguments(parser)


def add_format_arguments(parser: ArgumentParser) -> None:
    help_text = "whether the first row holds the column names"
    add_option(parser, "--header {yes,no}", help_text, type=parse_yes_no)
    help_text = "the encoding of the data files"
    add_option(parser, "--encoding NAME", help_text, EXPERIMENT_DEFAULTS.encoding)
    add_option(parser, "--separator CHAR", "the delimiter: a character, tab or space")


def parse_number(text: str) -> lib.Number:
    """Parse an exact number of limited size, such as 0.1 or 1/3."""
    if len(text) > 40 or re.search(r"(?i)e[-+]?[\d_]{3}", text):
        raise ArgumentTypeError(
            "a number is limited to 40 characters, and its exponent to 2 digits"
        )
    try:
        return Fraction(text)
    except ValueError, ZeroDivisionError:
        raise ArgumentTypeError(f"must be a number, got {text!r}") from None


def parse_yes_no(text: str) -> bool:
    if text.lower() not in ("yes", "no"):
        raise ArgumentTypeError(f"must be yes or no, got {text!r}")
    return text.lower() == "yes"


class Command(NamedTuple):
    run: Callable[[Namespace], None]
    add_arguments: Callable[[ArgumentParser], None]
    example: list[str]  # commands that need no file but those that they write


FIT_EXAMPLE = [
    "generate example --sets 1 --force",
    "fit example/set1.train.csv --label label --save model.json",
]
COMMANDS = {
    "": Command(run_experiment, add_experiment_arguments, ["--seed 1 --epochs 50"]),
    "generate": Command(
        run_generate, add_generate_arguments, ["generate harder --spread 2 4"]
    ),
    "line": Command(run_line, add_line_arguments, ["line --slope -1 --intercept 0.5"]),
    "trace": Command(
        run_trace,
        add_trace_arguments,
        [
            "generate tiny --sets 1 --points 4 --force",
            "trace tiny/set1.train.csv --rate 0.1",
        ],
    ),
    "fit": Command(run_fit, add_fit_arguments, FIT_EXAMPLE),
    "predict": Command(
        run_predict,
        add_predict_arguments,
        [*FIT_EXAMPLE, "predict model.json example/set.test.csv > predictions.csv"],
    ),
}

if __name__ == "__main__":
    sys.exit(main())
