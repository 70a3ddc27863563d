"""The estimators: parameters, and the stages that each one chains."""
