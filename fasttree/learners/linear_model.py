"""What the linear regressors share. Each is a tree of one leaf."""

from collections.abc import Hashable, Iterator

import numpy as np
from numpy.typing import NDArray

from fasttree.learners.tree_regressor import TreeRegressor
from fasttree.model.equations import Equations, Term


class LinearRegressor(TreeRegressor):
    def _equations(self) -> Equations:
        equations = self._fitted_tree().equations
        assert equations is not None
        return equations

    def _products(self) -> Iterator[tuple[float, Term]]:
        equations = self._equations()
        terms = [equations.terms[index] for index in equations.term_indexes.tolist()]
        return zip(equations.coefficients.tolist(), terms, strict=True)

    @property
    def intercept_(self) -> float:
        return float(self._equations().intercepts[0])

    @property
    def coef_(self) -> NDArray[np.float64]:
        """By column, in its own units, or for a date, a microsecond. It is 0 for a column that is not used.

        A category has no one slope, so one that is used has NaN here, and is in `category_coef_`.
        """
        slopes = np.zeros(self.n_features_in_)
        for coefficient, term in self._products():
            slopes[term.column] = coefficient if term.codes is None else np.nan
        return slopes

    @property
    def category_coef_(self) -> dict[Hashable, dict[Hashable, float]]:
        """By the name or position of each category column in use: what each label adds. None stands for missing."""
        effects: dict[int, NDArray[np.float64]] = {}
        for coefficient, term in self._products():
            if term.codes is not None:
                by_code = effects.setdefault(
                    term.column, np.zeros(len(self.schema_.categories[term.column].labels) + 1)
                )
                by_code[list(term.codes)] += coefficient
                by_code[0] += coefficient * term.fill
        names, categories = self.schema_.names or range(self.n_features_in_), self.schema_.categories
        return {
            names[column]: dict(zip((None, *categories[column].labels), by_code.tolist(), strict=True))
            for column, by_code in effects.items()
        }

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        raise AttributeError("A linear model has no feature_importances_. See coef_.")
