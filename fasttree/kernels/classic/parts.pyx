# The kernels of ID3, C4.5, PART and X-of-N.
