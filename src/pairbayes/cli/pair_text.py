"""The text that `pairbayes show` prints for one pair: the evidence and the measures, then the tables."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from pairbayes.config import AnalysisConfig
from pairbayes.core.text import format_count, format_table, sanitize_text
from pairbayes.report.details import compute_measures
from pairbayes.score import create_test
from pairbayes.stats import evidence
from pairbayes.stats.dirichlet import compute_log_evidences
from pairbayes.stats.effect_bounds import format_effect_bounds
from pairbayes.stats.effects import compute_effects, compute_pearson_residuals
from pairbayes.stats.p_values import P_METHOD_NAMES, compute_p_values
from pairbayes.stats.tables import Floats, Tables
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.plan import TilePlan

_MAX_STRATA = 8  # With more strata than this, only the tables of the first `_PREVIEW_STRATA` are printed.
_PREVIEW_STRATA = 3
_MAX_EFFECT_ROWS = 60
_MIN_EFFECT_RECORDS = 20  # Among more than `_MAX_STRATA` strata, smaller ones, such as matched sets, have no row.
_MAX_LEVEL_LENGTH = 32


class PairText:
    """Formats the one pair in `tables`, whose variables are the two of `data` and `plan`."""

    def __init__(self, data: AnalysisData, plan: TilePlan, tables: Tables, analysis: AnalysisConfig) -> None:
        self._data, self._plan, self._tables, self._analysis = data, plan, tables, analysis
        self._level_codes = [np.flatnonzero(level_mask) for level_mask in tables.pooled.levels]
        self._row_labels, self._column_labels = (
            [sanitize_text(levels[code], _MAX_LEVEL_LENGTH) for code in codes]
            for levels, codes in zip(plan.levels, self._level_codes, strict=True)
        )
        self._is_two_by_two = len(self._row_labels) == len(self._column_labels) == 2

    def iterate_lines(self) -> Iterator[str]:
        tables = self._tables
        yield from self._format_header()
        yield from self._format_scores()
        if tables.informative.any():
            yield from self._format_measures()
        if tables.stratified:
            yield from self._format_stratum_effects()
            yield f"\n== All {len(self._plan.strata):,} strata, summed; expected counts are computed within each"
            if tables.n.any():
                yield from self._format_cells(slice(None))
        yield from self._format_strata()

    @cached_property
    def _measures(self) -> dict[str, float]:
        return self._compute_measures(self._tables)

    def _compute_measures(self, tables: Tables) -> dict[str, float]:
        measures = compute_measures(tables, np.array([0]), np.array([1]), lambda: self._data)
        return {name: values.item() for name, values in measures.items()}

    def _format_header(self) -> Iterator[str]:
        for index, heading in enumerate(("rows:   ", "columns:")):
            name, label = self._plan.names[index], self._plan.get_label(index)
            yield f"{heading} {sanitize_text(name)}{f' ({sanitize_text(label)})' if label else ''}"
        yield f"{format_count(int(self._tables.record_counts.sum()), 'record')} with both"
        if self._tables.design:
            columns = ", ".join(f"{key}: {sanitize_text(name)}" for key, name in self._plan.design_columns.items())
            yield f"Survey design ({columns}); design effect {_format_number(self._measures['design_effect'])}"

    def _format_scores(self) -> Iterator[str]:
        """Yield the LBF under each prior and, if any of them favours independence, the effect bound."""
        analysis, tables = self._analysis, self._tables
        priors = {"lbf": analysis.prior, **{f"lbf_{name}": prior for name, prior in analysis.compare.items()}}
        rows, favours_independence = [], False
        for column_name, prior in priors.items():
            test = create_test(analysis.get_scoring(prior))
            scores = test.score_tables(tables)
            if np.isnan(scores.lbf[0]):
                rows.append([column_name, "NA", test.find_skip_reasons(tables)[0]])
                continue
            grade = evidence.WORDS[evidence.compute_grade_indices(scores.lbf)[0]]
            rows.append([column_name, f"{scores.lbf[0]:.6f}", grade])
            favours_independence |= bool(scores.lbf[0] <= -evidence.THRESHOLD)
            parts = [[f"  {name}", f"{lbf[0]:.6f}", ""] for name, lbf in scores.parts.items() if not np.isnan(lbf[0])]
            if column_name == "lbf" and len(parts) > 1:
                rows += parts
        yield f"\nLog Bayes factor{', over all strata' * tables.stratified}"
        yield format_table(rows, left_aligned_columns=(0, 2))
        if favours_independence:
            yield f"\n{format_effect_bounds(tables)[0]}"

    def _format_measures(self) -> Iterator[str]:
        tables, measures = self._tables, self._measures
        rows = []
        if self._is_two_by_two:
            outcome, exposure = (sanitize_text(name, _MAX_LEVEL_LENGTH) for name in self._plan.names)
            for name, level in zip(("risk_exposed", "risk_unexposed"), self._column_labels[::-1], strict=True):
                note = f"{outcome} = {self._row_labels[1]} where {exposure} = {level}{', crude' * tables.stratified}"
                rows.append([name, _format_percentage(measures[name]), note])
            method = ", Mantel-Haenszel" * tables.stratified + ", design-based" * bool(tables.design)
            rows += [
                [name, _format_number(measures[name]), f"95% interval {_format_interval(measures, name)}{method}"]
                for name in ("risk_ratio", "odds_ratio")
            ]
        effects = {"cramers_v": compute_effects(tables).cramers_v.item(), **measures}
        rows += [
            [name, _format_number(effects[name]), "within strata" * tables.stratified]
            for name in ("cramers_v", "gamma", "tau_b")
            if not np.isnan(effects[name])
        ]
        p_values, methods = compute_p_values(tables, thorough=True)
        rows.append(["p_value", _format_number(p_values.item()), P_METHOD_NAMES[methods.item()]])
        if tables.stratified:
            rows.append(["p_heterogeneity", _format_number(measures["p_heterogeneity"]), self._name_heterogeneity()])
        yield f"\nMeasures\n{format_table(rows, left_aligned_columns=(0, 2))}"

    def _name_heterogeneity(self) -> str:
        if np.isnan(self._measures["p_heterogeneity"]):
            return "the strata are too few, sparse or large to test whether they differ"
        method = "Breslow-Day" if self._tables.select_two_by_two()[0].item() else "likelihood ratio"
        return f"{method}; a small value means that the strata differ"

    def _format_stratum_effects(self) -> Iterator[str]:
        """Yield a table with the effect in each informative stratum, and the numbers of strata that it omits."""
        tables, strata = self._tables, self._plan.strata
        is_listed = tables.informative & ((tables.record_counts >= _MIN_EFFECT_RECORDS) | (len(strata) <= _MAX_STRATA))
        stratum_indices = np.flatnonzero(is_listed)[:_MAX_EFFECT_ROWS].tolist()
        yield "\nEach stratum alone"
        if effects := [*map(self._format_stratum_effect, stratum_indices)]:
            names = (sanitize_text(strata[index], 2 * _MAX_LEVEL_LENGTH) for index in stratum_indices)
            rows = ([name, *effect.values()] for name, effect in zip(names, effects, strict=True))
            yield format_table([["", *effects[0]], *rows])
        omitted_counts = {
            "with no evidence": (~tables.informative).sum(),
            f"with under {_MIN_EFFECT_RECORDS} records": (tables.informative & ~is_listed).sum(),
            f"after the first {_MAX_EFFECT_ROWS}": is_listed.sum() - len(effects),
        }
        if reasons := [f"{count:,} {reason}" for reason, count in omitted_counts.items() if count]:
            yield f"  Strata not listed: {', '.join(reasons)}."

    def _format_stratum_effect(self, stratum_index: int) -> dict[str, str]:
        tables = self._tables
        cells = {"n": f"{tables.record_counts[stratum_index, 0]:,.0f}"}
        if self._is_two_by_two:
            # The other strata stay as empty tables, since a design's variance takes a gradient for every stratum.
            stratum_mask = np.arange(len(self._plan.strata))[:, None] == stratum_index
            masked_tables = Tables(tables.counts * stratum_mask, tables.declared, tables.ordered, tables.design)
            measures = self._compute_measures(masked_tables)
            cells |= {name: _format_percentage(measures[name]) for name in ("risk_exposed", "risk_unexposed")}
            for name in ("risk_ratio", "odds_ratio"):
                cells[name] = f"{_format_number(measures[name])} ({_format_interval(measures, name)})"
            return cells
        stratum_tables = self._select_stratum(stratum_index)
        cells["cramers_v"] = _format_number(compute_effects(stratum_tables).cramers_v.item())
        if tables.has_direction.item():
            measures = self._compute_measures(stratum_tables)
            cells |= {name: _format_number(measures[name]) for name in ("gamma", "tau_b")}
        return cells

    def _format_strata(self) -> Iterator[str]:
        tables, strata = self._tables, self._plan.strata
        is_scored = not np.isnan(create_test(self._analysis).compute_lbf(tables)[0])
        printed_strata = strata if len(strata) <= _MAX_STRATA else strata[:_PREVIEW_STRATA]
        for index, name in enumerate(printed_strata):
            record_count = int(tables.record_counts[index, 0])
            if name:
                yield f"\n== {sanitize_text(name)}: {format_count(record_count, 'record')}"
            if not record_count:
                continue
            yield from self._format_cells(slice(index, index + 1))
            if not tables.informative[index, 0]:
                yield "\nThis table carries no evidence."
            elif is_scored and self._analysis.prior.type != "mixture":
                yield from self._format_models(self._select_stratum(index))
        if omitted_count := len(strata) - len(printed_strata):
            yield f"\n{omitted_count:,} more strata are omitted; --tsv prints them all."

    def _select_stratum(self, stratum_index: int) -> Tables:
        """Return the stratum at `stratum_index`, restricted to the levels of the pooled table."""
        return self._tables.replace_counts(self._tables.counts[:, :, [stratum_index]][np.ix_(*self._level_codes)])

    def _format_cells(self, strata: slice) -> Iterator[str]:
        """Yield the counts, percentages, expected counts and residuals of the sum of `strata`."""
        tables = self._tables
        display_tables = tables.replace_counts(tables.display_counts)
        counts, expected, effective_counts, effective_expected = (
            values[:, :, strata, 0].sum(axis=2)[np.ix_(*self._level_codes)]
            for values in (display_tables.counts, display_tables.expected, tables.counts, tables.expected)
        )
        counts = np.block([[counts, counts.sum(axis=1, keepdims=True)], [counts.sum(axis=0), counts.sum()]])
        if "weight" in self._plan.design_columns:
            yield self._format_matrix("Weighted counts, scaled to the records with both", counts, "{:.1f}")
        else:
            yield self._format_matrix("Counts", counts, "{:.0f}")
        with np.errstate(invalid="ignore"):
            yield self._format_matrix("Row percentages", 100 * counts / counts[:, -1:], "{:.1f}")
            yield self._format_matrix("Column percentages", 100 * counts / counts[-1], "{:.1f}")
        yield self._format_matrix("Expected under independence", expected, "{:.1f}")
        title = "Pearson residuals" + ", divided by the square root of the design effect" * bool(tables.design)
        yield self._format_matrix(title, compute_pearson_residuals(effective_counts, effective_expected), "{:+.2f}")

    def _format_matrix(self, title: str, cells: Floats, template: str) -> str:
        """Format `cells`, in which a row and a column beyond the levels are totals."""
        row_labels, column_labels = [*self._row_labels, "total"], [*self._column_labels, "total"]
        rows = (
            [label, *("NA" if np.isnan(value) else template.format(value) for value in row)]
            for label, row in zip(row_labels, cells, strict=False)
        )
        return f"\n{title}\n{format_table([['', *column_labels[: cells.shape[1]]], *rows])}"

    def _format_models(self, tables: Tables) -> Iterator[str]:
        """Yield the hyperparameters and log model evidences of the one stratum in `tables`."""
        test, prior = create_test(self._analysis), self._analysis.prior
        is_joint = getattr(prior, "sampling", "joint") == "joint" and self._analysis.alternative == "two-sided"
        if np.isnan(test.compute_lbf(tables)[0]):  # A test that requires a fixed shape keeps a stratum's empty levels.
            tables = Tables(tables.counts, declared=(True, True))
        for hyperparameters in test.prior.compute_hyperparameters(tables):
            alpha, beta, gamma = hyperparameters
            yield self._format_matrix(f"Hyperparameters of the {prior.type} prior: gamma", gamma[:, :, 0, 0], "{:.4g}")
            for name, values in (("alpha", alpha), ("beta", beta)):
                yield f"  {name}: {', '.join(f'{value:.4g}' for value in values.ravel())}"
            independence, association = (value.item() for value in compute_log_evidences(tables, hyperparameters))
            yield f"\nLog model evidences{' (two-sided, joint multinomial)' * (not is_joint)}"
            yield format_table(
                [["LME(m0), independence", f"{independence:.6f}"], ["LME(m1), association", f"{association:.6f}"]]
            )
        yield f"  LBF of this table: {test.compute_lbf(tables).item():.6f}"


def _format_number(value: float) -> str:
    """Return `value` with three significant digits, or all the digits of its integer part."""
    if np.isnan(value):
        return "NA"
    return f"{value:.0f}" if value == 0 or abs(value) >= 99.95 else f"{value:#.3g}"


def _format_percentage(share: float) -> str:
    return "NA" if np.isnan(share) else f"{_format_number(100 * share)}%"


def _format_interval(measures: dict[str, float], name: str) -> str:
    low, high = measures[f"{name}_low"], measures[f"{name}_high"]
    return "NA" if np.isnan(low) else f"{_format_number(low)} to {_format_number(high)}"
