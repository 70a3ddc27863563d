# The kernels of constructed features and rule learners.
