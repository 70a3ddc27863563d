"""How much work a fit gets: a pure function of the table's shape and the options.

The plan only decides which candidates are grown and how many rows judge them. The rule that chooses among them,
in selection.py, is the same at every size.
"""

from dataclasses import dataclass, replace
from math import ceil

from fasttree.growth.settings import SearchSettings, StopRule, Style

N_FOLDS, N_LARGE_FOLDS = 5, 10
# Folds are held out until they have this many rows, and this many outside the commonest class.
HELD_ROWS, HELD_MINORITY = 2500, 200

# Each of these is the most rows, and cells, on which a kind of work still gains enough for its time.
MAX_DISTILLED_ROWS, MAX_DISTILLED_CELLS = 5_000, 250_000
MAX_THOROUGH_ROWS = 20_000
MAX_REFITTED_ROWS, MAX_REFITTED_CELLS = 200_000, 4_000_000

MARGIN = 0.2  # see Style.softness
SOFT_DISCOUNTS = (0.5, 0.15)  # on a soft test's MDL penalty; the second is tried only under a cap
# Growth stops at a test that gains less than this share of the tree's impurity, or than chance would give.
MIN_GAIN_SHARE = 1e-4
MIN_CLASS_GAIN, MIN_NUMERIC_GAIN = 0.7, 2.0  # bits; numbers are never pure, so any two rows would gain the first
GAIN_A_CLASS = 1.44  # bits, so Akaike's penalty
PATIENCE, BLIND_LEVELS = 2, 5
SIZE_PENALTY = 0.02  # see selection.select
N_SEARCHES = 7  # rounds of local search under a cap, shared among the model and the folds
EXTRA = []
SC = None
SEEDS, BEAM = 6, 3


@dataclass(frozen=True)
class Options:
    criterion: str
    max_test_size: int
    max_depth: int | None
    max_conditions: int | None
    prunes: bool
    refines: bool


@dataclass(frozen=True)
class Shape:
    """Its counts are of observations, so copies of a row count once."""

    n_rows: int
    n_columns: int
    n_minority: int  # outside the commonest class; for a numeric target, all the rows
    is_numeric: bool
    is_at_hand: bool  # whether all its copies of rows are few enough to be in one place
    mdl_penalty: float  # the bits that it takes to name one of the table's conditions


@dataclass(frozen=True)
class Plan:
    shape: Shape
    configurations: tuple[Style, ...]  # a tree is grown with each
    search: SearchSettings
    stop: StopRule
    n_folds: int
    n_held_out: int  # of the folds, one at a time
    refits: bool  # whether the model's tests come from all the rows, and not from the first fold's training rows
    distils: bool
    n_searches: int  # rounds of local search for each tree, if a cap holds it back or nothing is pruned
    max_conditions: int | None
    size_penalty: float

    def __str__(self) -> str:
        kinds = [
            "single conditions" if kind.max_test_size == 1 else "soft m-of-n tests" if kind.softness else "m-of-n tests"
            for kind in self.configurations
        ]
        lines = [
            f"{self.shape.n_rows:,} independent rows, {self.shape.n_columns:,} columns",
            f"grow: {', '.join(dict.fromkeys(kinds))}"
            + (", and a tree distilled from a forest" if self.distils else ""),
        ]
        if self.n_held_out:
            lines.append(f"validate: on {self.n_held_out} of {self.n_folds} folds")
            lines.append(f"final tests: from {'all the rows' if self.refits else 'the rows outside the first fold'}")
        return "Plan for " + "\n  ".join(lines)


def make_plan(shape: Shape, options: Options) -> Plan:
    n_rows, n_cells = shape.n_rows, shape.n_rows * shape.n_columns
    is_thorough = n_rows <= MAX_THOROUGH_ROWS
    refits = is_thorough or (n_rows <= MAX_REFITTED_ROWS and n_cells <= MAX_REFITTED_CELLS)
    n_folds = N_FOLDS if refits else N_LARGE_FOLDS
    held_share = max(HELD_ROWS / n_rows, HELD_MINORITY / max(shape.n_minority, 1))
    n_held_out = min(ceil(held_share * n_folds), N_FOLDS) if options.prunes else 0
    is_small = shape.is_at_hand and n_rows <= MAX_DISTILLED_ROWS and n_cells <= MAX_DISTILLED_CELLS
    return Plan(
        shape,
        _configurations(shape, options, is_thorough, refits),
        SearchSettings(n_seeds=SEEDS, beam_width=BEAM) if is_thorough else SearchSettings(),
        _stop_rule(shape, options),
        n_folds,
        n_held_out,
        refits,
        distils=shape.is_numeric and is_small and options.prunes and options.refines,
        n_searches=max(N_SEARCHES // (n_held_out + refits or 1), 2) if options.refines else 0,
        max_conditions=options.max_conditions,
        size_penalty=SIZE_PENALTY if options.max_conditions is None else 0.0,
    )


def _configurations(shape: Shape, options: Options, tries_soft: bool, tries_single: bool) -> tuple[Style, ...]:
    cap = options.max_conditions
    test_size = options.max_test_size if cap is None else max(min(options.max_test_size, cap), 1)
    wanted = [first := Style(options.criterion, test_size, shape.mdl_penalty)]
    compares = options.prunes and options.refines
    if compares and tries_soft and test_size > 1:
        discounts = SOFT_DISCOUNTS[: 1 if cap is None else None]
        wanted += [
            replace(first, charge=shape.mdl_penalty * discount, softness=MARGIN, criterion=SC or first.criterion)
            for discount in discounts
        ]
        wanted += [
            replace(first, charge=shape.mdl_penalty * a, softness=b, criterion=c, max_test_size=min(d, test_size))
            for a, b, c, d in EXTRA
        ]
    if cap is not None or (compares and tries_single):
        criterion = "gini" if options.refines and not shape.is_numeric else options.criterion
        wanted.append(replace(first, criterion=criterion, max_test_size=1))
    return tuple(dict.fromkeys(wanted))


def _stop_rule(shape: Shape, options: Options) -> StopRule:
    if options.max_conditions is None and not options.prunes:
        return StopRule(options.max_depth)
    # A test that lies deeper than the cap could never be kept.
    depths = [depth for depth in (options.max_depth, options.max_conditions) if depth is not None]
    # The more rows there are, the less a tree needs the tests that chance alone could give.
    chance = shape.mdl_penalty * min(shape.n_rows / MAX_REFITTED_ROWS, 1)
    min_gain = max(MIN_NUMERIC_GAIN if shape.is_numeric else MIN_CLASS_GAIN, chance) if options.prunes else 0
    return StopRule(
        min(depths, default=None),
        price=min_gain,
        price_share=MIN_GAIN_SHARE,
        patience=PATIENCE,
        blind_levels=BLIND_LEVELS,
        gain_a_class=GAIN_A_CLASS if options.prunes else 0,
    )
