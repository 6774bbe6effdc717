"""Assignment of a unique, non-empty name to every column."""

from collections.abc import Iterable, Sequence

from pairbayes.core.names import normalize_text
from pairbayes.ingest.table import Column


def deduplicate_names(names: Sequence[str], existing_names: Iterable[str] = ()) -> list[str]:
    """Suffix each repeat in `names` with (2), (3), ..., avoiding all `names` and `existing_names`."""
    use_counts = dict.fromkeys(existing_names, 1)
    reserved_names = {*names, *use_counts}
    unique_names = []
    for name in names:
        candidate = name
        while name in use_counts and candidate in reserved_names:
            use_counts[name] += 1
            candidate = f"{name} ({use_counts[name]})"
        use_counts.setdefault(name, 1)
        reserved_names.add(candidate)
        unique_names.append(candidate)
    return unique_names


def assign_column_names(columns: Sequence[Column]) -> list[Column]:
    """Return `columns` with normalized, unique names. Record each renaming in `treatment`."""
    original_names = [normalize_text(column.name) for column in columns]
    default_names = iter(
        deduplicate_names([f"V{index + 1}" for index, name in enumerate(original_names) if not name], original_names)
    )
    names = deduplicate_names([name or next(default_names) for name in original_names])
    return [
        _rename_column(column, original_name, name)
        for column, original_name, name in zip(columns, original_names, names, strict=True)
    ]


def _rename_column(column: Column, original_name: str, name: str) -> Column:
    if name == original_name:
        return column if name == column.name else column._replace(name=name)
    treatment = "renamed, as its name is repeated" if original_name else "named by position, as it has no name"
    return column._replace(
        name=name, original_name=original_name, treatment="; ".join(filter(None, (treatment, column.treatment)))
    )
