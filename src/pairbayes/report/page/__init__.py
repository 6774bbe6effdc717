"""report.html: one offline page. Python computes every statistic, and the scripts in `assets` only draw."""

from pairbayes.report.page.render import render_page

__all__ = ["render_page"]
