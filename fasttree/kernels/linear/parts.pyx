# The kernels of M5' and the linear models.
