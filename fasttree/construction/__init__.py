"""Constructed features, rule covering, rule revision and version spaces, all on rows packed as bits."""
