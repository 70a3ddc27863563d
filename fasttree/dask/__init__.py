"""The m-of-n trees on Dask arrays and frames. They learn the same tree as a local fit, for any partitioning."""

from fasttree.dask.estimators import DaskMofNTreeClassifier, DaskMofNTreeRegressor

__all__ = ["DaskMofNTreeClassifier", "DaskMofNTreeRegressor"]
