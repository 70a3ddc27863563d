# The kernels of itemsets, rules and treatments.
#
# run        some items in a flat array: run i is items[starts[i]:starts[i + 1]]
# open       an item that may still join the current itemset
# barred     an item that another branch adds. It is kept only to show that a set is not closed, or not maximal
# perfect    an item that is in every basket of the current itemset
# family     required items, and perfect ones of which any subset may be added without changing the count

cdef extern from "intrinsics.h" nogil:
    int64_t count_shared "ft_count_shared"(const uint64_t* a, const uint64_t* b, const uint64_t* shifts, int64_t n)
    uint64_t extract_bits "ft_extract_bits"(uint64_t word, uint64_t mask)

include "runs.pyx"
include "projection.pyx"
include "itemsets.pyx"
include "intersections.pyx"
include "families.pyx"
include "rules.pyx"
include "treatments.pyx"
