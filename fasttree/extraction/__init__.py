"""Extracting a tree from a black box: asking it, drawing rows to ask about, and growing best first."""
