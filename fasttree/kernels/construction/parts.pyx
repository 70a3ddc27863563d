# The kernels of constructed features and rule learners.
#
# mask       a set of rows, as words of bits. All the rows of one word have one class and one weight

include "masks.pyx"
include "subsets.pyx"
include "shedding.pyx"
