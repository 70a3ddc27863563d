# The products that each node of M5' needs for its linear model, added up from its children's.
#
# A node has just the terms that are tested, or have a clear cut, at or below it. Its rows are read again only for the
# terms that its parent adds, so each product of two terms in one row is taken at most once.

from libc.stdlib cimport calloc

MAX_NODE_TERMS = NODE_TERM_LIMIT

cdef struct Scatter:
    intp start  # the node's slots
    intp stop
    double weight
    intp q
    int32_t* terms  # rising
    float* reaches  # by term: the weight of the largest node that tests it
    # These have the target first. A mean is its origin, the first row's value, plus its offset, which loses no digits.
    double* origins
    double* offsets
    double* products  # centred, and packed as a lower triangle


cdef Scatter* new_scatter(intp start, intp stop, double weight, intp q) except NULL nogil:
    cdef Scatter* scatter = <Scatter*>calloc(1, sizeof(Scatter) + 8 * (3 * q + 2 + triangle_start(q + 1)))
    if scatter == NULL:
        with gil:
            raise MemoryError("Could not allocate a node's linear model")
    scatter.start, scatter.stop, scatter.weight, scatter.q = start, stop, weight, q
    scatter.origins = <double*>(scatter + 1)
    scatter.offsets = scatter.origins + q + 1
    scatter.products = scatter.offsets + q + 1
    scatter.terms = <int32_t*>(scatter.products + triangle_start(q + 1))
    scatter.reaches = <float*>(scatter.terms + q)
    return scatter


cdef intp unite_terms(
    const Scatter* left, const Scatter* right, const int32_t* tested, intp n_tested, int32_t* terms, float* reaches
) noexcept nogil:
    """List the children's terms and the node's own, which do not fall, and return how many there are."""
    cdef intp i = 0, j = 0, k = 0, q = 0
    cdef int32_t end = 0x7fffffff, own, a, b
    while True:
        a, b = left.terms[i] if i < left.q else end, right.terms[j] if j < right.q else end
        own = tested[k] if k < n_tested else end
        terms[q], reaches[q] = min(a, b, own), 0
        if terms[q] == end:
            return q
        if a == terms[q]:
            reaches[q], i = left.reaches[i], i + 1
        if b == terms[q]:
            reaches[q], j = max(reaches[q], right.reaches[j]), j + 1
        while k < n_tested and tested[k] == terms[q]:
            reaches[q], k = <float>(left.weight + right.weight), k + 1
        q += 1


@cython.final
cdef class ScatterMerger:
    cdef M5Splitter splitter
    cdef Design design
    cdef StopFlag flag
    cdef Buffer memory
    cdef int32_t terms[3 * NODE_TERM_LIMIT + 2]
    cdef float reaches[3 * NODE_TERM_LIMIT + 2]
    # A child's origins and offsets, for its parent's terms.
    cdef double origins[NODE_TERM_LIMIT + 1]
    cdef double offsets[NODE_TERM_LIMIT + 1]
    # The parent's index and the child's for the target, then each term that they share, then the rest.
    cdef intp in_parent[NODE_TERM_LIMIT + 1]
    cdef intp in_child[NODE_TERM_LIMIT + 1]

    def __init__(self, M5Splitter splitter, Design design, StopFlag flag):
        self.splitter, self.design, self.flag, self.memory = splitter, design, flag, Buffer()

    cdef int keep_widest(self, intp q) except -1 nogil:
        """Cut the list down to the terms that the largest nodes test."""
        cdef Keyed* items = <Keyed*>self.memory.reserve(2 * q * sizeof(Keyed))
        cdef intp i, n_kept = 0
        for i in range(q):
            items[i] = Keyed(-self.reaches[i], i)
        items = sort_keyed(items, q)
        for i in range(NODE_TERM_LIMIT, q):
            self.terms[items[i].index] = -1
        for i in range(q):
            if self.terms[i] >= 0:
                self.terms[n_kept], self.reaches[n_kept] = self.terms[i], self.reaches[i]
                n_kept += 1
        return 0

    cdef int read_new_terms(self, const Scatter* child, Scatter* parent, intp n_shared) except -1 nogil:
        """Add the products of the terms that the child lacks. A block has 1, then the columns of `in_parent`."""
        cdef intp i, j, n, a, b, start = child.start, width = parent.q + 1, stride = padded_to_span(parent.q + 2)
        cdef intp height = min(<intp>PRODUCT_ROWS, child.stop - start)
        cdef double* block = aligned_zeros(self.memory, (height + width - n_shared + 2) * stride)
        cdef double* origins = block + height * stride
        cdef double* sums = origins + stride
        cdef double* row
        cdef double weights[PRODUCT_ROWS]
        for j in range(1, width):
            self.terms[j] = parent.terms[self.in_parent[j] - 1]
        while start < child.stop and not self.flag.is_set:
            n = min(height, child.stop - start)
            self.design.fill_some(self.terms + 1, parent.q, self.splitter.positions + start, n, block + 2, stride)
            if start == child.start:
                memcpy(origins + 1, block + 2, parent.q * sizeof(double))
            for i in range(n):
                row = block + i * stride
                row[0], row[1] = 1, self.splitter.targets[start + i] - child.origins[0]
                weights[i] = 1 if self.splitter.weights == NULL else self.splitter.weights[start + i]
                for j in range(1, width):
                    row[j + 1] -= origins[j]
            add_products(block, weights, n, n_shared + 1, width + 1, stride, sums)
            start += n
        for i in range(n_shared, width):
            row, a = sums + (i - n_shared) * stride, self.in_parent[i]
            self.origins[a], self.offsets[a] = origins[i], row[0] / child.weight
            for j in range(i + 1):
                b = self.in_parent[j]
                parent.products[triangle_start(max(a, b)) + min(a, b)] += row[j + 1] - row[0] * self.offsets[b]
        return 0

    cdef int absorb(self, const Scatter* child, Scatter* parent) except -1 nogil:
        """Add a child's products to its parent's, and set `origins` and `offsets`."""
        cdef intp i, j = 0, n_shared = 1, n_new = 0
        cdef double* target
        cdef const double* source
        self.in_parent[0] = self.in_child[0] = 0
        for i in range(parent.q):
            while j < child.q and child.terms[j] < parent.terms[i]:
                j += 1
            if j < child.q and child.terms[j] == parent.terms[i]:
                self.in_parent[n_shared], self.in_child[n_shared] = i + 1, j + 1
                n_shared += 1
            else:
                self.in_parent[parent.q - n_new] = i + 1
                n_new += 1
        for i in range(n_shared):
            self.origins[self.in_parent[i]] = child.origins[self.in_child[i]]
            self.offsets[self.in_parent[i]] = child.offsets[self.in_child[i]]
            target = parent.products + triangle_start(self.in_parent[i])
            source = child.products + triangle_start(self.in_child[i])
            for j in range(i + 1):
                target[self.in_parent[j]] += source[self.in_child[j]]
        if n_new:
            self.read_new_terms(child, parent, n_shared)
        return 0

    cdef Scatter* merge(
        self, const Scatter* left, const Scatter* right, const int32_t* tested, intp n_tested
    ) except NULL nogil:
        cdef intp i, j, q = unite_terms(left, right, tested, n_tested, self.terms, self.reaches)
        if q > NODE_TERM_LIMIT:
            self.keep_widest(q)
            q = NODE_TERM_LIMIT
        cdef Scatter* parent = new_scatter(left.start, right.stop, left.weight + right.weight, q)
        cdef double share = right.weight / parent.weight, pull
        cdef double* row
        memcpy(parent.terms, self.terms, q * sizeof(int32_t))
        memcpy(parent.reaches, self.reaches, q * sizeof(float))
        self.absorb(left, parent)
        memcpy(parent.origins, self.origins, (q + 1) * sizeof(double))
        memcpy(parent.offsets, self.offsets, (q + 1) * sizeof(double))
        self.absorb(right, parent)
        # The distance between the children's means adds to the products.
        for i in range(q + 1):
            self.offsets[i] = (self.origins[i] - parent.origins[i]) + (self.offsets[i] - parent.offsets[i])
            parent.offsets[i] += share * self.offsets[i]
            row, pull = parent.products + triangle_start(i), left.weight * share * self.offsets[i]
            for j in range(i + 1):
                row[j] += pull * self.offsets[j]
        return parent
