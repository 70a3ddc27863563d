# Gram matrices. Each sum runs down the rows in order, so no vector width or skipped zero can change it.

cdef enum:
    PRODUCT_ROWS = 64


cdef inline void add_span(
    const double* factors, const intp* offsets, intp n, const double* block, double* out
) noexcept nogil:
    cdef Quad a = quad_load(out), b = quad_load(out + 4), c = quad_load(out + 8), d = quad_load(out + 12), factor
    cdef const double* row
    cdef intp i
    for i in range(n):
        row, factor = block + offsets[i], quad_of(factors[i])
        a, b = quad_add_product(a, factor, row), quad_add_product(b, factor, row + 4)
        c, d = quad_add_product(c, factor, row + 8), quad_add_product(d, factor, row + 12)
    quad_store(out, a)
    quad_store(out + 4, b)
    quad_store(out + 8, c)
    quad_store(out + 12, d)


cdef void add_products(
    const double* block, const double* weights, intp n, intp first, intp stop, intp stride, double* out
) noexcept nogil:
    """Add the products of each of a block's columns from `first` with itself and those before it, to a row of `out`.

    The block has at most PRODUCT_ROWS rows. The cells past the diagonal are scratch.
    """
    cdef double factors[PRODUCT_ROWS]
    cdef intp offsets[PRODUCT_ROWS]
    cdef intp i, column, n_kept, span, n_zeros
    for column in range(first, stop):
        n_kept, n_zeros = n, 0
        for i in range(n):
            factors[i], offsets[i] = weights[i] * block[i * stride + column], i * stride
            n_zeros += factors[i] == 0
        if n_zeros and column >= SPAN:
            n_kept = 0
            for i in range(n):
                if factors[i] != 0:
                    factors[n_kept], offsets[n_kept] = factors[i], offsets[i]
                    n_kept += 1
        for span in range(column // SPAN + 1 if n_kept else 0):
            add_span(factors, offsets, n_kept, block + span * SPAN, out + (column - first) * stride + span * SPAN)


def sum_products(Design design, const double[::1] targets, intp first, intp stop, StopFlag flag):
    """The lower triangle of the products of 1, the target and each term, over a range of positions."""
    cdef intp i, n, width = design.n_terms + 2, stride = padded_to_span(width)
    result = np.zeros((width, stride))
    cdef double[:, ::1] out = result
    cdef Buffer memory = Buffer()
    cdef double* block = aligned_zeros(memory, PRODUCT_ROWS * stride)
    cdef double weights[PRODUCT_ROWS]
    cdef int32_t positions[PRODUCT_ROWS]
    with nogil:
        while first < stop and not flag.is_set:
            n = min(<intp>PRODUCT_ROWS, stop - first)
            for i in range(n):
                positions[i] = <int32_t>(first + i)
                weights[i] = 1 if design.cells.weights == NULL else design.cells.weights[first + i]
                block[i * stride], block[i * stride + 1] = 1, targets[first + i]
            design.fill(positions, n, block + 2, stride)
            add_products(block, weights, n, 0, width, stride, &out[0, 0])
            first += n
    return result[:, :width]
