"""A model's size, in words."""

from typing import Any

from fasttree.cli.output import count


def measure_size(model: Any) -> dict[str, int]:
    """How many it has of each thing that a reader must take in."""
    size = {"rule": model.n_rules_} if hasattr(model, "n_rules_") else {}
    equations = model.tree_.equations
    if equations is None or model.n_conditions_:
        size["condition"] = model.n_conditions_
    if equations is not None:
        size["coefficient"] = len(equations.coefficients)
    return size


def describe_size(size: dict[str, Any]) -> str:
    """A float is an average."""
    return " and ".join(f"{n:,.1f} {noun}s" if isinstance(n, float) else count(n, noun) for noun, n in size.items())
