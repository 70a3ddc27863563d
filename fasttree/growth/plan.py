"""How much work a fit gets: a pure function of the table's shape and the options.

The plan only decides which candidates are grown and how many rows judge them. The rule that chooses among them,
in selection.py, is the same at every size.
"""

from dataclasses import dataclass, replace
from math import ceil

from fasttree.growth.settings import SearchSettings, StopRule, Style

# Each is the most rows, and cells, on which a kind of work still gains enough for its time.
MAX_DISTILLED_ROWS, MAX_DISTILLED_CELLS = 5_000, 250_000
MAX_THOROUGH_ROWS = 20_000
MAX_REFITTED_ROWS, MAX_REFITTED_CELLS = 200_000, 4_000_000

N_FOLDS, N_FOLDS_WITHOUT_REFIT = 5, 10
HELD_ROWS, HELD_MINORITY = 2500, 200  # folds are held out until they have so many, and so many outside the top class
N_SEARCHES = 7  # rounds of local search for the model's tree; a fold's gets the first

MARGIN = 0.2  # see Style.softness
# Growth stops at a test that gains less than a share of the tree's impurity, or less than chance would.
MIN_GAIN_SHARE = 1e-4
MIN_CLASS_GAIN, MIN_NUMERIC_GAIN = 0.7, 2.0  # bits; numbers are never pure, so any two rows would gain the first
GAIN_A_CLASS = 1.8  # bits; chance gives about that to the best of many cuts, and memory grows with nodes times classes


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
    """Its counts are of observations, so the copies of a row count once."""

    n_rows: int
    n_columns: int
    n_minority: int  # outside the commonest class; for a numeric target, all the rows
    n_classes: int  # 0 for a numeric target
    is_at_hand: bool  # whether all the copies are few enough to be in one place
    mdl_penalty: float  # the bits that it takes to name one of the table's conditions

    @property
    def is_numeric(self) -> bool:
        return self.n_classes == 0


@dataclass(frozen=True)
class Plan:
    shape: Shape
    configurations: tuple[Style, ...]  # a tree is grown with each
    search: SearchSettings
    stop: StopRule
    n_folds: int
    n_held_out: int  # of the folds, one at a time
    refits: bool  # whether trees are also grown on all the rows
    distils: bool
    n_searches: int  # if a cap holds the tree back, or nothing is pruned
    max_conditions: int | None
    size_penalty: float  # see selection.select
    error_cost: float  # see losses.ClassLoss

    def __str__(self) -> str:
        kinds = [_describe(configuration) for configuration in self.configurations]
        if self.distils:
            kinds.append("distilled from a forest")
        lines = [f"Plan for {self.shape.n_rows:,} independent rows and {self.shape.n_columns:,} columns"]
        lines.append(f"trees: {'; '.join(dict.fromkeys(kinds))}")
        if self.n_held_out:
            lines.append(f"held out: {self.n_held_out} of {self.n_folds} folds, one at a time")
            lines.append(f"grown on: each fold's other rows{', and all the rows' if self.refits else ''}")
        if self.n_searches and (self.max_conditions is not None or not self.n_held_out):
            lines.append(f"local search: up to {self.n_searches} rounds")
        return "\n  ".join(lines)


def make_plan(shape: Shape, options: Options) -> Plan:
    n_rows, n_cells, is_capped = shape.n_rows, shape.n_rows * shape.n_columns, options.max_conditions is not None
    is_small = shape.is_at_hand and n_rows <= MAX_DISTILLED_ROWS and n_cells <= MAX_DISTILLED_CELLS
    is_thorough = n_rows <= MAX_THOROUGH_ROWS and not shape.is_numeric
    refits = n_rows <= MAX_THOROUGH_ROWS or (n_rows <= MAX_REFITTED_ROWS and n_cells <= MAX_REFITTED_CELLS)
    n_folds = N_FOLDS if refits else N_FOLDS_WITHOUT_REFIT
    held_share = max(HELD_ROWS / n_rows, HELD_MINORITY / max(shape.n_minority, 1))
    return Plan(
        shape,
        _configurations(shape, options, is_thorough, refits),
        SearchSettings(n_seeds=6, beam_width=3) if is_thorough else SearchSettings(),
        _stop_rule(shape, options),
        n_folds,
        n_held_out=min(ceil(held_share * n_folds), N_FOLDS) if options.prunes else 0,
        refits=refits,
        distils=shape.is_numeric and is_small and options.prunes and options.refines,
        n_searches=N_SEARCHES if options.refines else 0,
        max_conditions=options.max_conditions,
        # A cap says how large a tree may be, and its few conditions should go to decisions. Errors then
        # keep pace with the log loss, which grows with the bits that it takes to name a class.
        size_penalty=0.0 if is_capped else 0.03 if shape.is_numeric else 0.02,
        error_cost=4.0 * (max(shape.n_classes, 2) - 1).bit_length() if is_capped else 2.0,
    )


def _configurations(shape: Shape, options: Options, is_thorough: bool, refits: bool) -> tuple[Style, ...]:
    cap, compares = options.max_conditions, options.prunes and options.refines
    test_size = options.max_test_size if cap is None else max(min(options.max_test_size, cap), 1)
    wanted = [first := Style(options.criterion, test_size, shape.mdl_penalty)]
    if compares and is_thorough and test_size > 1:
        wanted.append(replace(first, charge=shape.mdl_penalty / 2, softness=MARGIN))
    if compares and refits:
        wanted.append(
            replace(first, criterion=options.criterion if shape.is_numeric else "gain_ratio", max_test_size=1)
        )
    if cap is not None:
        # Gini spends few conditions best.
        criterion = "gini" if options.refines and not shape.is_numeric else options.criterion
        wanted.append(replace(first, criterion=criterion, max_test_size=1))
    return tuple(dict.fromkeys(wanted))


def _stop_rule(shape: Shape, options: Options) -> StopRule:
    # A test that lies deeper than the cap could never be kept.
    depth = min((depth for depth in (options.max_depth, options.max_conditions) if depth is not None), default=None)
    stop = StopRule(depth, price=0, price_share=MIN_GAIN_SHARE, patience=2, blind_levels=6)
    if not options.prunes:
        return StopRule(depth) if options.max_conditions is None else stop
    # The larger the table, the less its tree needs the tests that chance alone could give, and the more they cost.
    largeness = max(shape.n_rows / MAX_REFITTED_ROWS, shape.n_rows * shape.n_columns / MAX_REFITTED_CELLS)
    chance = shape.mdl_penalty * min(largeness, 1)
    min_gain = max(MIN_NUMERIC_GAIN if shape.is_numeric else MIN_CLASS_GAIN, chance)
    return replace(stop, price=min_gain, gain_a_class=GAIN_A_CLASS)


def _describe(configuration: Style) -> str:
    if configuration.softness:
        return "m-of-n tests with a margin"
    tests = "single conditions" if configuration.max_test_size == 1 else "m-of-n tests"
    return f"{tests} by {configuration.criterion.replace('_', ' ')}"
