# The kernels of ID3, C4.5, PART and X-of-N.

include "forking.pyx"
include "rule_chain.pyx"
