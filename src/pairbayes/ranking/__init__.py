"""Ranking of scored pairs: top-k selection, q-values and the columns of ranked.tsv."""
