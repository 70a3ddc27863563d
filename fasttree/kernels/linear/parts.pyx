# The kernels of M5' and the linear models.
#
# position   a row's place among the training rows
# term       a number read from one column: its value, a category's rank, or 1 for a range of ranks
# entries    a term's values with their positions, perhaps without the zeros
# products   the weighted sums of products of terms: a Gram matrix

include "quads.pyx"
include "equations.pyx"
include "cells.pyx"
include "design.pyx"
include "products.pyx"
include "selection.pyx"
include "m5_splits.pyx"
include "m5_scatter.pyx"
include "m5_limbs.pyx"
include "lms.pyx"
