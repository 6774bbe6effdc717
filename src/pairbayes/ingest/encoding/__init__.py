"""Encoding of text columns as level codes, shared by every format and layout."""
