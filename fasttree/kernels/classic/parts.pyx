# The kernels of ID3, C4.5, PART and X-of-N.
#
# case       a training row at one node, with the part of its weight that reaches there
# crowd      a node's cases, and their order by each listed column
# coded      a column of few values, which is counted in a histogram
# scattered  a sparse column: its stored values are sorted once, and each node picks out its own
# listed     any other column: it is sorted once, and its order is dealt out to the children
# shared     the cases that lack a test's value, and so enter every branch
# twig       a node, while the tree is being learned

include "forking.pyx"
include "rule_chain.pyx"
include "casebook.pyx"
include "twigs.pyx"
include "dealing.pyx"
include "judging.pyx"
include "list_scan.pyx"
include "scattered.pyx"
include "splitting.pyx"
include "pessimism.pyx"
include "growing.pyx"
include "partial_trees.pyx"
include "count_ranges.pyx"
include "xofn_search.pyx"
