"""How the error of any estimator falls as it gets more rows."""
