"""ID3, C4.5, PART and X-of-N: from a table to their kernels, and from the kernels to a Tree."""
