"""Fitted models written out, one format a module."""
