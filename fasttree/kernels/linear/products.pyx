# Gram matrices. Each sum runs down the rows in order, so no vector width or skipped zero can change it.

cdef enum:
    PRODUCT_ROWS = 64


cdef inline void add_span(
    const double* factors, const intp* offsets, intp n, const double* block, double* out, intp stride
) noexcept nogil:
    """Add to SPAN cells in each of two rows of `out`. Each row of the block has a pair of factors."""
    cdef Quad upper[4]
    cdef Quad lower[4]
    cdef Quad values, first, second
    cdef intp i, k
    for k in range(4):
        upper[k], lower[k] = quad_load(out + 4 * k), quad_load(out + stride + 4 * k)
    for i in range(n):
        first, second = quad_of(factors[2 * i]), quad_of(factors[2 * i + 1])
        for k in range(4):
            values = quad_load(block + offsets[i] + 4 * k)
            upper[k] = quad_add(upper[k], quad_mul(first, values))
            lower[k] = quad_add(lower[k], quad_mul(second, values))
    for k in range(4):
        quad_store(out + 4 * k, upper[k])
        quad_store(out + stride + 4 * k, lower[k])


cdef void add_products(
    const double* block, const double* weights, intp n, intp first, intp stop, intp stride, double* out
) noexcept nogil:
    """Add the products of each of a block's columns from `first` with itself and those before it, to a row of `out`.

    The block has at most PRODUCT_ROWS rows. The cells past the diagonal are scratch, as is one more row of `out`.
    """
    cdef double factors[2 * PRODUCT_ROWS]
    cdef intp offsets[PRODUCT_ROWS]
    cdef intp i, column, second, n_kept, span
    cdef double a, b
    for column in range(first, stop, 2):
        second, n_kept = min(column + 1, stop - 1), 0
        for i in range(n):
            a, b = block[i * stride + column], block[i * stride + second]
            if second < SPAN or a != 0 or b != 0:
                factors[2 * n_kept], factors[2 * n_kept + 1] = weights[i] * a, weights[i] * b
                offsets[n_kept] = i * stride
                n_kept += 1
        for span in range(second // SPAN + 1 if n_kept else 0):
            add_span(factors, offsets, n_kept, block + span * SPAN, out + span * SPAN, stride)
        out += 2 * stride


def sum_products(Design design, const double[::1] targets, intp first, intp stop, StopFlag flag):
    """The lower triangle of the products of 1, the target and each term, over a range of positions."""
    cdef intp i, n, width = design.n_terms + 2, stride = padded_to_span(width)
    result = np.zeros((width + 1, stride))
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
    return result[:width, :width]
