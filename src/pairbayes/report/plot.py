"""The picture of one pair as a file. It runs the page's own drawing script, so both give the same SVG."""

from pathlib import Path

import numpy as np
lazy import quickjs
lazy import resvg_py

from pairbayes.config import AnalysisConfig
from pairbayes.core.errors import PairbayesError
from pairbayes.report.page.data import encode_json
from pairbayes.report.page.measures import Record
from pairbayes.report.page.pairs import PairRecordBuilder
from pairbayes.report.page.render import FIGURE_SCRIPTS, read_scripts
from pairbayes.stats.tables import Tables
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.plan import TilePlan

_PNG_SCALE = 2


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in (".svg", ".png"):
        raise PairbayesError(f"show: --plot takes a file that ends in .svg or .png; got {str(path)!r}.")


def write_plot(path: Path, pair_data: AnalysisData, plan: TilePlan, tables: Tables, analysis: AnalysisConfig) -> None:
    """Write the picture of the one pair in `tables` to `path`, as SVG or PNG according to its suffix."""
    builder = PairRecordBuilder(plan, analysis, lambda: pair_data)
    record: Record = {"a": 0, "b": 1}
    builder.add_tables([record], tables, has_strata=np.ones(1, bool))
    call = f"exportPairFigure({encode_json(builder.build_context((0, 1)))}, {encode_json(record)})"
    svg = quickjs.Context().eval(f"{read_scripts(*FIGURE_SCRIPTS)}\n{call}")
    path.write_bytes(_convert_to_png(svg) if path.suffix.lower() == ".png" else svg.encode())


def _convert_to_png(svg: str) -> bytes:
    png = resvg_py.svg_to_bytes(svg, zoom=_PNG_SCALE)
    if png == resvg_py.svg_to_bytes(svg, zoom=_PNG_SCALE, skip_system_fonts=True):  # resvg omits text with no font.
        raise PairbayesError(
            "show: a PNG needs the font Inter, Helvetica, Arial, Liberation Sans or DejaVu Sans, and none is "
            "installed. Install one, or give --plot a file that ends in .svg."
        )
    return png
