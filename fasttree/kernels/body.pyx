# The one source of every instruction set's module. Each part may use those above it.
#
# code       a value's bin; 0 means missing
# span       the positions, in the row order, of one node's rows of one class
# channel    a numeric target has one span, and two counts for it: the weight, and the weighted sum
# cut        a condition on codes
# literal    a cut or its negation, numbered 2 * cut + negated
# window     the bins in which a cut's exact threshold is sought
# merit      a test's gain in bits, less what its conditions cost

include "common.pyx"
include "sorting.pyx"
include "columns.pyx"
include "conditions.pyx"
include "predict.pyx"
include "edges.pyx"
include "binned.pyx"
include "binning.pyx"
include "moments.pyx"
include "rows.pyx"
include "histogram.pyx"
include "partition.pyx"
include "routing.pyx"
include "survey.pyx"
include "impurity.pyx"
include "copies.pyx"
include "sweep.pyx"
include "bin_counts.pyx"
include "scan.pyx"
include "bits.pyx"
include "bands.pyx"
include "search.pyx"
include "proposals.pyx"
include "sampling.pyx"
include "chooser.pyx"
include "placing.pyx"
include "pruning.pyx"
include "checklist.pyx"
include "classic/parts.pyx"
include "linear/parts.pyx"
include "mining/parts.pyx"
include "construction/parts.pyx"
