"""Heuristics that infer what a file does not declare: dialect, header, missing values, types and order."""
