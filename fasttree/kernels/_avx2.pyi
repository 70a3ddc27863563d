from fasttree.kernels._portable import *  # noqa: F403
