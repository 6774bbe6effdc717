"""Helpers shared by the ingest tests."""

from pairbayes.config import DatasetConfig, validate_model
from pairbayes.ingest import read_dataset


def make_config(path, **options):
    return validate_model(DatasetConfig, {"path": path, **{key.rstrip("_"): value for key, value in options.items()}})


def read_path(path, threads=1, **options):
    return read_dataset({"data": make_config(path, **options)}, threads)


def decode_variables(dataset):
    """Return each variable's label per row, None if missing, and assert the invariants of `dataset`."""
    weights = [1] * dataset.row_count if dataset.weights is None else dataset.weights.tolist()
    labels_by_name = {}
    for variable in dataset.variables:
        codes = variable.get_dense_codes(dataset.row_count).tolist()
        counts = [0] * (len(variable.levels) + 1)
        for code, weight in zip(codes, weights, strict=True):
            counts[code] += weight
        assert variable.counts.tolist() == counts
        assert variable.declared or all(counts[:-1])
        assert variable.codes.itemsize == (1 if len(variable.levels) < 256 else 2)
        labels_by_name[variable.name] = [(*variable.levels, None)[code] for code in codes]
    assert [note.variable for note in dataset.columns if not note.reason] == list(labels_by_name)
    assert len({note.variable for note in dataset.columns}) == len(dataset.columns)
    return labels_by_name


def get_column_notes(dataset):
    return {note.variable: note for note in dataset.columns}


def format_csv(columns, delimiter=","):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "".join(delimiter.join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)
