"""Fitted models as plain data."""
