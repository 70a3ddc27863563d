# The least-mean-squares update. Term j always adds to lane j % SPAN of a sum, so sparse and dense rows round alike.

cdef enum:
    LMS_ROWS = 32  # converted at once
    LMS_LOOKAHEAD = 12


cdef inline double add_lanes(const double* lanes) noexcept nogil:
    cdef double four[4]
    cdef intp j
    for j in range(4):
        four[j] = (lanes[j] + lanes[j + 4]) + (lanes[j + 8] + lanes[j + 12])
    return (four[0] + four[2]) + (four[1] + four[3])


cdef inline double dot_in_lanes(const double* a, const double* b, intp n_spans) noexcept nogil:
    cdef double lanes[SPAN]
    cdef intp span, j
    for j in range(SPAN):
        lanes[j] = 0
    for span in range(n_spans):
        for j in range(SPAN):
            lanes[j] += a[span * SPAN + j] * b[span * SPAN + j]
    return add_lanes(lanes)


def shuffle_runs(intp n_rows, intp run_length, uint64_t seed):
    """Every position, in runs of neighbours that come in a random order."""
    cdef intp i, j, other, n_runs = (n_rows + run_length - 1) // run_length, at = 0
    result = np.empty(n_rows, np.int32)
    cdef int32_t[::1] order = result
    cdef int32_t[::1] firsts = np.arange(0, n_rows, run_length, dtype=np.int32)
    with nogil:
        seed = scramble(seed)
        for i in range(n_runs):
            other = i + <intp>(((scramble(seed + i) >> 32) * <uint64_t>(n_runs - i)) >> 32)
            firsts[i], firsts[other] = firsts[other], firsts[i]
            for j in range(firsts[i], min(firsts[i] + run_length, n_rows)):
                order[at + j - firsts[i]] = <int32_t>j
            at += min(run_length, n_rows - firsts[i])
    return result


@cython.final
cdef class LMSStepper:
    """`weights` has the current ones and their average. Each has one for each term, and then the constant's.

    With `settling` > 0, the rate after t updates is rate / sqrt(1 + t / settling), no step goes past its own row's
    target, and the average weighs the t-th weights by t cubed. Otherwise the rate is fixed, and nothing is averaged.
    `sparse_rows` is None, or the design as a CSR matrix.
    """
    cdef Design design
    cdef const double[::1] targets
    cdef double target_shift, weight_scale, rate, settling
    cdef const int64_t[::1] row_starts
    cdef const int32_t[::1] row_terms
    cdef const double[::1] row_values
    cdef bint is_sparse
    cdef intp stride
    cdef StopFlag flag
    cdef double[:, ::1] padded  # the current weights and the average
    cdef readonly int64_t n_updates
    cdef readonly double largest_square  # of a row's length times its weight

    def __init__(self, Design design, sparse_rows, const double[::1] targets, double target_shift, double weight_scale,
                 weights, int64_t n_updates, double rate, double settling, StopFlag flag):
        self.design, self.targets, self.target_shift, self.weight_scale = design, targets, target_shift, weight_scale
        self.n_updates, self.rate, self.settling, self.flag = n_updates, rate, settling, flag
        self.stride = padded_to_span(design.n_terms + 1)
        self.padded = np.zeros((2, self.stride))
        self.weights[:] = weights
        if sparse_rows is not None:
            self.is_sparse, self.row_values = True, sparse_rows.data
            self.row_starts = sparse_rows.indptr.astype(np.int64, copy=False)
            self.row_terms = sparse_rows.indices.astype(np.int32, copy=False)

    @property
    def weights(self):
        return self.padded.base[:, :self.design.n_terms + 1]

    cdef inline double weight_of(self, intp position) noexcept nogil:
        return 1 if self.design.cells.weights == NULL else self.design.cells.weights[position] * self.weight_scale

    cdef inline double step_size(self, intp position, double rate, double square) noexcept nogil:
        cdef double weight = self.weight_of(position)
        self.largest_square = max(self.largest_square, weight * square)
        if self.settling > 0 and rate * weight * square > 1:
            return 1 / square
        return rate * weight

    cdef inline double sparse_dot(self, intp position, const double* weights, double* square) noexcept nogil:
        cdef double lanes[2 * SPAN]
        cdef intp at, term, last = self.design.n_terms
        for at in range(2 * SPAN):
            lanes[at] = 0
        for at in range(self.row_starts[position], self.row_starts[position + 1]):
            term = self.row_terms[at]
            lanes[term & (SPAN - 1)] += self.row_values[at] * weights[term]
            lanes[SPAN + (term & (SPAN - 1))] += self.row_values[at] * self.row_values[at]
        lanes[last & (SPAN - 1)] += weights[last]
        lanes[SPAN + (last & (SPAN - 1))] += 1
        square[0] = add_lanes(lanes + SPAN)
        return add_lanes(lanes)

    cdef void step_sparse(self, const int32_t* positions, intp n, double rate) noexcept nogil:
        cdef double* weights = &self.padded[0, 0]
        cdef double square, step
        cdef intp i, at, position
        for i in range(n):
            position = positions[i]
            step = (self.targets[position] - self.target_shift) - self.sparse_dot(position, weights, &square)
            step *= self.step_size(position, rate, square)
            for at in range(self.row_starts[position], self.row_starts[position + 1]):
                weights[self.row_terms[at]] += step * self.row_values[at]
            weights[self.design.n_terms] += step

    cdef inline void step_dense(self, intp position, const double* row, double rate) noexcept nogil:
        cdef double* weights = &self.padded[0, 0]
        cdef intp span, j, n_spans = self.stride // SPAN
        cdef double size = self.step_size(position, rate, dot_in_lanes(row, row, n_spans))
        cdef double step = ((self.targets[position] - self.target_shift) - dot_in_lanes(row, weights, n_spans)) * size
        cdef double moved[SPAN]
        for span in range(n_spans):
            for j in range(SPAN):
                moved[j] = weights[span * SPAN + j] + step * row[span * SPAN + j]
            for j in range(SPAN):
                weights[span * SPAN + j] = moved[j]

    cdef void step_block(self, const int32_t* positions, intp n, intp n_left, double rate, double* block) noexcept nogil:
        cdef intp i, line, n_lines
        if self.design.matrix == NULL:
            self.design.fill(positions, n, block, self.stride)
            for i in range(n):
                self.step_dense(positions[i], block + i * self.stride, rate)
            return
        # Each update waits for the last, which leaves time to fetch and convert the rows to come.
        n_lines = (self.design.n_terms * (4 << self.design.matrix.type) + 63) >> 6
        self.design.fill(positions, 1, block, self.stride)
        for i in range(n):
            if i + LMS_LOOKAHEAD < n_left:
                prefetch(&self.targets[positions[i + LMS_LOOKAHEAD]])
                for line in range(min(n_lines, 16)):
                    prefetch(self.design.matrix_row(positions[i + LMS_LOOKAHEAD]) + 64 * line)
            if i + 1 < n:
                self.design.fill(positions + i + 1, 1, block + (~i & 1) * self.stride, self.stride)
            self.step_dense(positions[i], block + (i & 1) * self.stride, rate)

    cdef void follow(self, intp n_new) noexcept nogil:
        cdef double kept = self.n_updates / <double>(self.n_updates + n_new) if self.settling > 0 else 0
        cdef const double* current = &self.padded[0, 0]
        cdef double* average = &self.padded[1, 0]
        cdef intp j
        kept = (kept * kept) * (kept * kept)
        for j in range(self.stride):
            average[j] = current[j] + kept * (average[j] - current[j]) if kept else current[j]
        self.n_updates += n_new

    cdef double* new_block(self, Buffer memory) except NULL nogil:
        cdef intp i, height = 0 if self.is_sparse else LMS_ROWS
        cdef double* block = <double*>memory.zeros(height * self.stride * sizeof(double))
        for i in range(height):
            block[i * self.stride + self.design.n_terms] = 1
        return block

    def run(self, const int32_t[::1] order):
        """Update the weights by each of these positions in turn."""
        cdef Buffer memory = Buffer()
        cdef double* block = self.new_block(memory)
        cdef intp n, start = 0, n_new = 0, n_rows = order.shape[0]
        cdef double rate = self.rate
        with nogil:
            while start < n_rows and not self.flag.is_set:
                n = min(<intp>LMS_ROWS, n_rows - start)
                if self.settling > 0:
                    rate = self.rate / sqrt(1 + (self.n_updates + n_new) / self.settling)
                if self.is_sparse:
                    self.step_sparse(&order[start], n, rate)
                else:
                    self.step_block(&order[start], n, n_rows - start, rate, block)
                start, n_new = start + n, n_new + n
                # Averaging touches every weight, so a wide model does it seldom.
                if 8 * n_new >= self.stride or start == n_rows:
                    self.follow(n_new)
                    n_new = 0

    def sum_squared_errors(self, double scale, intp start, intp stop):
        """Of the average weights over a range of positions, with each error times `scale`."""
        cdef Buffer memory = Buffer()
        cdef double* block = self.new_block(memory)
        cdef const double* weights = &self.padded[1, 0]
        cdef int32_t positions[LMS_ROWS]
        cdef intp i, n
        cdef double error, square, total = 0
        with nogil:
            while start < stop and not self.flag.is_set:
                n = min(<intp>LMS_ROWS, stop - start)
                for i in range(n):
                    positions[i] = <int32_t>(start + i)
                if not self.is_sparse:
                    self.design.fill(positions, n, block, self.stride)
                for i in range(n):
                    if self.is_sparse:
                        error = self.sparse_dot(start + i, weights, &square)
                    else:
                        error = dot_in_lanes(block + i * self.stride, weights, self.stride // SPAN)
                    error = ((self.targets[start + i] - self.target_shift) - error) * scale
                    total += self.weight_of(start + i) * error * error
                start += n
        return total
