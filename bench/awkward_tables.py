"""Generated tables with rare classes, heavy tails, weights and copied rows, whose true risks and means are known."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, xlogy

from fasttree import MofNTreeClassifier, MofNTreeRegressor

# The plan changes at 2,500, 5,000, 12,500, 20,000 and 200,000 rows. At 20 columns, so does the way copies are found.
ROWS = [100, 300, 1000, 2400, 2600, 4900, 5100, 12_000, 13_000, 19_000, 21_000, 49_000, 51_000, 195_000, 205_000, 10**6]
SHARES = [0.5, 0.1, 0.02, 0.002]
TAILS = ["normal", "student", "lognormal", "claims"]
SIGNALS = {"none": 0.0, "weak": 0.5, "strong": 2.0}
COPIES = ["none", "none", "doubled", "survey", "skewed", "relative", "bootstrap"]
N_TEST_ROWS = 30_000


@dataclass(frozen=True)
class Recipe:
    seed: int
    n_rows: int
    n_columns: int
    target: float | str  # the share of the rarer class, or a numeric target's tail
    signal: str
    copies: str

    @classmethod
    def draw(cls, seed, sizes=ROWS):
        """Larger tables are drawn less often. Each class has 20 rows or more to expect."""
        rng = np.random.default_rng(seed)
        odds = np.array(sizes) ** -0.2
        n_rows = int(rng.choice(sizes, p=odds / odds.sum()))
        targets = [share for share in SHARES if share * n_rows >= 20] if rng.random() < 0.6 else TAILS
        target = targets[rng.integers(len(targets))]
        return cls(
            seed, n_rows, int(rng.choice([6, 20, 80])), target, str(rng.choice(list(SIGNALS))), str(rng.choice(COPIES))
        )

    def with_rows(self, n_rows):
        return replace(self, n_rows=n_rows)

    def columns(self, n_rows, rng):
        """The last third are flags."""
        X = rng.standard_normal((n_rows, self.n_columns), dtype=np.float32)
        X[:, 2 * self.n_columns // 3 :] = X[:, 2 * self.n_columns // 3 :] > 0.8
        return X

    def score(self, X):
        shapes = [X[:, 0], 2.0 * ((X[:, 1] > 0.5) & (X[:, 2] < 0.3)) + X[:, -1], (X[:, :4] > 0).sum(axis=1) - 2.0]
        return SIGNALS[self.signal] * shapes[self.seed % 3].astype(np.float64)

    def truth(self, X):
        """Each row's mean and variance. For classes, the mean is the risk."""
        score = self.score(X)
        if self.target in ("normal", "student"):
            return score, np.full(len(X), 1.0 if self.target == "normal" else 3.0)
        if self.target == "lognormal":
            means = np.exp(score / 2 + 1.5**2 / 2)
            return means, means**2 * np.expm1(1.5**2)
        typical = self.score(self.columns(N_TEST_ROWS, np.random.default_rng(0)))
        share = 0.05 if self.target == "claims" else self.target
        risks = expit(score + brentq(lambda shift: expit(typical + shift).mean() - share, -30, 30))
        if self.target != "claims":
            return risks, risks * (1 - risks)
        return risks * np.exp(1.5**2 / 2), risks * np.exp(2 * 1.5**2) - risks**2 * np.exp(1.5**2)

    def table(self):
        """X, y and the weights."""
        rng, n = np.random.default_rng([self.seed, self.n_rows]), self.n_rows
        X = self.columns(n, rng)
        means, factors = self.truth(X)[0], rng.lognormal(-(1.5**2) / 2, 1.5, n)
        y = {
            "normal": lambda: means + rng.normal(size=n),
            "student": lambda: means + rng.standard_t(3, n),
            "lognormal": lambda: means * factors,
            "claims": lambda: (rng.random(n) < means / np.exp(1.5**2 / 2)) * factors * np.exp(1.5**2 / 2),
        }.get(self.target, lambda: rng.random(n) < means)()
        if self.copies == "bootstrap":
            drawn = rng.integers(0, n, n)
            return X[drawn], y[drawn], None
        weights = {
            "doubled": np.full(n, 2),
            "survey": rng.integers(500, 5000, n),
            "skewed": np.ceil(rng.lognormal(1, 1, n)),
            "relative": rng.lognormal(0, 0.7, n),
        }
        return X, y, weights.get(self.copies)

    def fit(self, **settings):
        """The model, and the constant that the same table gives."""
        X, y, weights = self.table()
        learner = MofNTreeRegressor if isinstance(self.target, str) else MofNTreeClassifier
        return learner(**settings).fit(X, y, weights), np.average(y, weights=weights)

    def relative_loss(self, model, constant):
        """The model's expected log loss or squared error on new rows, over the constant's."""
        X = self.columns(N_TEST_ROWS, np.random.default_rng(1))
        means, variances = self.truth(X)
        if isinstance(self.target, str):
            ours, plain = (np.mean(variances + (means - guess) ** 2) for guess in (model.predict(X), constant))
        else:
            guesses = model.predict_proba(X)[:, 1].clip(1e-15, 1 - 1e-15), constant
            ours, plain = (-np.mean(xlogy(means, guess) + xlogy(1 - means, 1 - guess)) for guess in guesses)
        return ours / plain
