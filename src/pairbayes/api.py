"""pairbayes from Python. These functions run the same code as the workflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd
lazy import pyarrow as pa

from pairbayes.config import AnalysisConfig, Config, DatasetConfig, Scoring, validate_model
from pairbayes.core.errors import PairbayesError
from pairbayes.core.limits import MAX_RECORDS
from pairbayes.core.threads import count_available_cores, map_in_threads
from pairbayes.score import create_test
from pairbayes.stats.averaging import compute_log_mean
from pairbayes.stats.bayes_factor import compute_posterior
from pairbayes.stats.dirichlet import compute_log_evidences
from pairbayes.stats.multiplicity import Histogram
from pairbayes.stats.tables import Floats, Tables, get_batch_size
lazy from pairbayes.core.arrow import decode_dictionaries
lazy from pairbayes.ingest import encode_frame
lazy from pairbayes.pipeline.runner import build_ranking, open_scratch_project
lazy from pairbayes.ranking.ranked_rows import Ranking
lazy from pairbayes.report.notebook import Report, build_report
lazy from pairbayes.report.summary import build_summary_rows
lazy from pairbayes.store.codes import write_dataset

type Ordered = bool | tuple[bool, bool]

_FRAME_NAME = "frame"


class LogEvidence(NamedTuple):
    """The log model evidences, LME(m0) and LME(m1)."""

    independence: float | Floats
    association: float | Floats


def log_bayes_factor(
    table: ArrayLike, prior: Any = "mixture", alternative: str = "two-sided", ordered: Ordered = False
) -> float | Floats:
    """Return LBF = LME(m1) − LME(m0), in natural logs. A positive value favours association.

    Parameters
    ----------
    table
        k × l counts, or a stack of shape (..., k, l). Every row and column is a level, even an empty one.
    prior, alternative
        As in a config.
    ordered
        Whether the levels are in a meaningful order: one flag for both variables, or a pair (rows, columns).

    Returns
    -------
    A float, or an array of the stack's shape. A table with fewer than two occupied rows or columns gives 0.

    Examples
    --------
    >>> round(log_bayes_factor([[13, 30, 44], [15, 13, 65]], prior="uniform"), 4)
    2.768
    """
    test = create_test(validate_model(Scoring, {"prior": prior, "alternative": alternative}))
    (counts, shape), is_ordered = _validate_stack(table), _validate_ordered(ordered)

    def score_batch(start: int) -> Floats:
        tables = Tables(counts[..., start : start + step], (True, True), is_ordered)
        lbf = np.where(tables.informative[0], test.compute_lbf(tables), 0)
        if (is_skipped := np.isnan(lbf)).any():
            raise PairbayesError(f"{test.find_skip_reasons(tables)[is_skipped][0]}.")
        return lbf

    step = get_batch_size(counts.shape[0] * counts.shape[1])
    starts = range(0, counts.shape[3], step)
    batches = map_in_threads(score_batch, starts, min(len(starts), count_available_cores()))
    return _restore_shape(np.concatenate(list(batches)), shape)


def log_evidence(table: ArrayLike, prior: Any = "mixture", ordered: Ordered = False) -> LogEvidence:
    """Return LME(m0) = M + D(r; α) + D(c; β) and LME(m1) = M + D(y; γ).

    Parameters
    ----------
    table, prior, ordered
        As for `log_bayes_factor`. Where `prior` averages several Bayes factors, m0's evidence is the mean over its
        concentrations, and LME(m1) = LME(m0) + LBF.

    Returns
    -------
    The named tuple (independence, association), of floats or of arrays of the stack's shape.

    Examples
    --------
    >>> [round(value, 4) for value in log_evidence([[8, 2], [2, 8]], prior="uniform")]
    [-10.6025, -7.4793]
    """
    scoring = validate_model(Scoring, {"prior": prior})
    if (sampling := getattr(scoring.prior, "sampling", "joint")) != "joint":
        raise PairbayesError(f"prior: log_evidence needs `sampling: joint`; got {sampling!r}. Use log_bayes_factor.")
    lbf = np.ravel(log_bayes_factor(table, prior, ordered=ordered))
    counts, shape = _validate_stack(table)
    tables = Tables(counts, declared=(True, True))
    hyperparameters = create_test(scoring).prior.compute_hyperparameters(tables)
    try:
        evidences = np.array([compute_log_evidences(tables, one) for one in hyperparameters])[:, :, 0]
    except ValueError:  # Only a table that carries no evidence gets this far with another shape than its prior.
        raise PairbayesError(f"prior: its hyperparameters do not fit a table of shape {counts.shape[:2]}.") from None
    independence, association = (compute_log_mean(evidences[:, model]) for model in range(2))
    association = np.where(tables.informative[0], independence + lbf, association)
    return LogEvidence(_restore_shape(independence, shape), _restore_shape(association, shape))


def posterior_probability(
    table: ArrayLike,
    prior: Any = "mixture",
    prior_probability: float | str = 0.5,
    alternative: str = "two-sided",
    ordered: Ordered = False,
) -> float | Floats:
    """Return P(m1 | y) = 1 / (1 + exp(−LBF)·(1 − π)/π).

    Parameters
    ----------
    table, prior, alternative, ordered
        As for `log_bayes_factor`.
    prior_probability
        π, or `"estimate"` to fit it to the stack.

    Returns
    -------
    A float, or an array of the stack's shape.

    Examples
    --------
    >>> round(posterior_probability([[13, 30, 44], [15, 13, 65]], prior="uniform"), 4)
    0.9409
    """
    share = validate_model(AnalysisConfig, {"prior_probability": prior_probability}).prior_probability
    lbf = np.asarray(log_bayes_factor(table, prior, alternative, ordered))
    if share == "estimate":
        histogram = Histogram()
        histogram.add(lbf.ravel())
        share = histogram.fit_associated_share()
    return _restore_shape(compute_posterior(lbf, share), lbf.shape)


def scan(frame: pd.DataFrame, *, threads: int | None = None, **options: Any) -> pd.DataFrame:
    """Rank the pairs of a data frame's columns.

    Parameters
    ----------
    frame
        The data, read as a CSV file of it would be. Categoricals keep their order.
    threads
        The number of threads; by default one for each core.
    **options
        The keys of a dataset and of an analysis; write `as` as `as_`. `missing` is the analysis's key when it is a
        word, and the dataset's when it is a list; to give both, call the list `missing_tokens`.

    Returns
    -------
    What ranked.tsv would hold. Its `attrs` hold `summary` and `skipped_columns`.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"smokes": ["no", "yes"] * 20, "coughs": ["no", "yes"] * 20})
    >>> scan(frame, prior="uniform").loc[0, ["variable_a", "variable_b", "evidence"]].tolist()
    ['smokes', 'coughs', 'extreme for association']
    """
    with _open_ranking(frame, threads, options) as (ranking, directory):
        return _build_ranked_frame(ranking, directory)


def analyze(frame: pd.DataFrame, *, threads: int | None = None, **options: Any) -> Report:
    """Rank the pairs of a data frame's columns, and build the whole report.

    Parameters
    ----------
    frame, threads, **options
        As for `scan`.

    Returns
    -------
    An object with the data frames `ranked`, `details`, `findings` and `variables`, the dictionary `summary` and the
    page as the string `html`. A notebook displays it as the page.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"ill": [*"YYYYNNNNNY"] * 10, "salad": [*"YYYYYNNNNN"] * 10})
    >>> analyze(frame, targets="ill").findings.loc[0, "description"]
    'salad = Y: 80% are ill = Y, against 20%'
    """
    with _open_ranking(frame, threads, options) as (ranking, directory):
        return build_report(ranking, _build_ranked_frame(ranking, directory), _FRAME_NAME, directory)


def _build_ranked_frame(ranking: Ranking, scratch_directory: Path) -> pd.DataFrame:
    with ranking.open_batches(scratch_directory) as batches:
        parts = list(map_in_threads(lambda build: decode_dictionaries(build()), batches, ranking.scored_pairs.threads))
    report = pa.concat_tables(parts).to_pandas() if parts else pd.DataFrame(columns=ranking.column_names)
    report.attrs["summary"] = dict(list(build_summary_rows(ranking))[1:])
    report.attrs["skipped_columns"] = {
        one.variable: one.reason for one in ranking.scored_pairs.plan.columns if one.reason
    }
    return report


@contextmanager
def _open_ranking(frame: pd.DataFrame, threads: int | None, options: dict[str, Any]) -> Iterator[tuple[Ranking, Path]]:
    """Run the stages on `frame`, and yield the ranking and a scratch directory."""
    if not isinstance(frame, pd.DataFrame):
        raise PairbayesError(f"frame must be a pandas DataFrame; got {type(frame).__name__}.")
    if threads is not None and (not isinstance(threads, Integral) or threads < 1):
        raise PairbayesError(f"threads must be an integer of at least 1; got {threads!r}.")
    threads = threads or count_available_cores()
    dataset, analysis = _split_options(options)
    config = Config(
        datasets={_FRAME_NAME: dataset}, analyses={_FRAME_NAME: analysis.model_copy(update={"dataset": None})}
    )
    with open_scratch_project(config, {}) as project:
        (codes_path := project.get_job(_FRAME_NAME, "ingest").output).parent.mkdir(parents=True)
        write_dataset(encode_frame(frame, dataset, threads), codes_path, {})
        yield build_ranking(project, _FRAME_NAME, threads), project.cache_directory


def _split_options(options: dict[str, Any]) -> tuple[DatasetConfig, AnalysisConfig]:
    aliases = {"as_": "as", "missing_tokens": "missing"}
    dataset_keys = {field.alias or name for name, field in DatasetConfig.model_fields.items()}
    dataset: dict[str, Any] = {"path": "the data frame"}
    analysis = {}
    for key, value in options.items():
        value = _convert_booleans(value) if key in ("where", "variables") else value
        is_policy = key == "missing" and isinstance(value, str)
        if aliases.get(key, key) in dataset_keys - {"path", "join"} and not is_policy:
            dataset[aliases.get(key, key)] = value
        else:
            analysis[key] = value
    return validate_model(DatasetConfig, dataset), validate_model(AnalysisConfig, analysis)


def _convert_booleans(value: Any) -> Any:
    """A config refuses True as a label, since YAML may have made it from `yes`. Here it means a column's True."""
    if isinstance(value, dict):
        return {_convert_booleans(key): _convert_booleans(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_convert_booleans, value))
    return str(value) if isinstance(value, bool | np.bool_) else value


def _validate_stack(table: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
    """Counts by [row, column, stratum, table], and the shape of the stack."""
    try:
        counts = np.asarray(table, float)
    except TypeError, ValueError, OverflowError:
        raise PairbayesError("a table must be numbers, in rows of equal length.") from None
    if counts.ndim < 2 or not counts.size:
        raise PairbayesError(f"a table needs rows and columns; this one has the shape {counts.shape}.")
    if (unfit := ~((counts >= 0) & (counts == np.floor(counts)) & (counts <= MAX_RECORDS))).any():
        raise PairbayesError(f"counts must be whole numbers from 0 to {MAX_RECORDS:,}, not {counts[unfit][0]:g}.")
    return np.moveaxis(counts.reshape(1, -1, *counts.shape[-2:]), (2, 3), (0, 1)), counts.shape[:-2]


def _restore_shape(values: Floats, shape: tuple[int, ...]) -> float | Floats:
    return values.reshape(shape) if shape else values.item()


def _validate_ordered(ordered: Ordered) -> tuple[bool, bool]:
    flags = np.asarray(ordered, object)
    if flags.shape not in ((), (2,)) or not all(isinstance(flag, bool | np.bool_) for flag in flags.flat):
        raise PairbayesError(f"ordered must be True, False or a pair of them (rows, columns); got {ordered!r}.")
    return bool(flags.flat[0]), bool(flags.flat[-1])
