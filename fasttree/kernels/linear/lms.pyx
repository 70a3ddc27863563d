# The least-mean-squares update. Term j always adds to lane j % 8 of a sum, so sparse and dense rows round alike.

cdef enum:
    LMS_ROWS = 32  # converted at once
    LMS_LINES = 1024  # prefetched for the next block


cdef inline double dot_in_lanes(const double* a, const double* b, intp n) noexcept nogil:
    cdef Quad low = quad_mul(quad_load(a), quad_load(b)), high = quad_mul(quad_load(a + 4), quad_load(b + 4))
    cdef intp j
    for j in range(8, n, 8):
        low = quad_add_product(low, quad_load(a + j), b + j)
        high = quad_add_product(high, quad_load(a + j + 4), b + j + 4)
    return quad_sum(quad_add(low, high))


cdef inline Quad move_and_multiply(double* weights, Quad step, const double* row, const double* other) noexcept nogil:
    cdef Quad moved = quad_add_product(quad_load(weights), step, row)
    quad_store(weights, moved)
    return quad_mul(moved, quad_load(other))


cdef inline double update_and_predict(double* weights, double step, const double* row, intp n) noexcept nogil:
    """Add step * row to the weights, and return their dot product with the row that follows."""
    cdef Quad steps = quad_of(step), low = move_and_multiply(weights, steps, row, row + n)
    cdef Quad high = move_and_multiply(weights + 4, steps, row + 4, row + n + 4)
    cdef intp j
    for j in range(8, n, 8):
        low = quad_add(low, move_and_multiply(weights + j, steps, row + j, row + n + j))
        high = quad_add(high, move_and_multiply(weights + j + 4, steps, row + j + 4, row + n + j + 4))
    return quad_sum(quad_add(low, high))


def shuffle_runs(intp n_rows, intp run_length, uint64_t seed):
    """Every position, in runs of neighbours that come in a random order."""
    cdef intp i, j, first, other, n_runs = (n_rows + run_length - 1) // run_length, at = 0
    result = np.empty(n_rows, np.int32)
    cdef int32_t[::1] order = result
    cdef int32_t[::1] firsts = np.arange(0, n_rows, run_length, dtype=np.int32)
    with nogil:
        seed = scramble(seed)
        for i in range(n_runs):
            other = i + <intp>(((scramble(seed + i) >> 32) * <uint64_t>(n_runs - i)) >> 32)
            firsts[i], firsts[other] = firsts[other], firsts[i]
            first = firsts[i]
            for j in range(min(run_length, n_rows - first)):
                order[at + j] = <int32_t>(first + j)
            at += min(run_length, n_rows - first)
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
    cdef Buffer memory
    cdef double* current
    cdef double* average
    cdef readonly int64_t n_updates
    cdef readonly double largest_square  # of a row's length times its weight

    def __init__(self, Design design, sparse_rows, const double[::1] targets, double target_shift, double weight_scale,
                 const double[:, ::1] weights, int64_t n_updates, double rate, double settling, StopFlag flag):
        self.design, self.targets, self.target_shift, self.weight_scale = design, targets, target_shift, weight_scale
        self.n_updates, self.rate, self.settling, self.flag = n_updates, rate, settling, flag
        self.stride = (design.n_terms + 8) & ~7
        self.memory = Buffer()
        self.current = aligned_zeros(self.memory, 2 * self.stride)
        self.average = self.current + self.stride
        memcpy(self.current, &weights[0, 0], weights.shape[1] * sizeof(double))
        memcpy(self.average, &weights[1, 0], weights.shape[1] * sizeof(double))
        if sparse_rows is not None:
            self.is_sparse, self.row_values = True, sparse_rows.data
            self.row_starts = sparse_rows.indptr.astype(np.int64, copy=False)
            self.row_terms = sparse_rows.indices.astype(np.int32, copy=False)

    @property
    def weights(self):
        padded = np.frombuffer((<char*>self.current)[:2 * self.stride * sizeof(double)])
        return padded.reshape(2, -1)[:, :self.design.n_terms + 1]

    cdef inline double weight_of(self, intp position) noexcept nogil:
        return 1 if self.design.cells.weights == NULL else self.design.cells.weights[position] * self.weight_scale

    cdef inline double step_size(self, intp position, double rate, double square) noexcept nogil:
        cdef double weight = self.weight_of(position)
        if weight * square > self.largest_square:
            self.largest_square = weight * square
        if self.settling > 0 and rate * weight * square > 1:
            return 1 / square
        return rate * weight

    cdef inline double sparse_dot(self, intp position, const double* weights, double* square) noexcept nogil:
        cdef double products[8]
        cdef double squares[8]
        cdef intp at, term, last = self.design.n_terms
        for at in range(8):
            products[at] = squares[at] = 0
        for at in range(self.row_starts[position], self.row_starts[position + 1]):
            term = self.row_terms[at]
            products[term & 7] += self.row_values[at] * weights[term]
            squares[term & 7] += self.row_values[at] * self.row_values[at]
        products[last & 7] += weights[last]
        squares[last & 7] += 1
        square[0] = quad_sum(quad_add(quad_load(squares), quad_load(squares + 4)))
        return quad_sum(quad_add(quad_load(products), quad_load(products + 4)))

    cdef void step_sparse(self, const int32_t* positions, intp n, double rate) noexcept nogil:
        cdef double* weights = self.current
        cdef double square, step
        cdef intp i, at, position
        for i in range(n):
            position = positions[i]
            step = (self.targets[position] - self.target_shift) - self.sparse_dot(position, weights, &square)
            step *= self.step_size(position, rate, square)
            for at in range(self.row_starts[position], self.row_starts[position + 1]):
                weights[self.row_terms[at]] += step * self.row_values[at]
            weights[self.design.n_terms] += step

    cdef void step_dense(
        self, const int32_t* positions, intp n, intp n_next, double rate, double* block
    ) noexcept nogil:
        cdef double* weights = self.current
        cdef const double* row = block
        cdef int64_t lines[LMS_LINES]
        cdef intp i, line, stride = self.stride, n_lines = 0
        self.design.fill(positions, n, block, stride)
        if n_next:
            n_lines = self.design.list_lines(positions + n, n_next, lines, LMS_LINES)
            for i in range(0, n_next, 8):
                prefetch(&self.targets[positions[n + i]])
        # Each update waits for the last, which leaves time to size the next step and to fetch the next block.
        cdef double prediction = dot_in_lanes(row, weights, stride), aim
        cdef double size = self.step_size(positions[0], rate, dot_in_lanes(row, row, stride)), next_size = 0
        for i in range(n):
            aim = self.targets[positions[i]] - self.target_shift
            if i + 1 < n:
                next_size = self.step_size(positions[i + 1], rate, dot_in_lanes(row + stride, row + stride, stride))
            prediction = update_and_predict(weights, (aim - prediction) * size, row, stride)
            row, size = row + stride, next_size
            for line in range(i * n_lines // LMS_ROWS, (i + 1) * n_lines // LMS_ROWS):
                prefetch(<const void*><uintptr_t>lines[line])

    cdef void follow(self, intp n_new) noexcept nogil:
        cdef double kept = self.n_updates / <double>(self.n_updates + n_new) if self.settling > 0 else 0
        cdef const double* current = self.current
        cdef double* average = self.average
        cdef intp j
        kept = (kept * kept) * (kept * kept)
        for j in range(self.stride):
            average[j] = current[j] + kept * (average[j] - current[j]) if kept else current[j]
        self.n_updates += n_new

    def restart_average(self):
        memcpy(self.average, self.current, self.stride * sizeof(double))

    cdef double* new_block(self, Buffer memory) except NULL nogil:
        cdef intp i, height = 0 if self.is_sparse else LMS_ROWS + 1  # the last row looks one ahead
        cdef double* block = aligned_zeros(memory, height * self.stride)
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
                    self.step_dense(&order[start], n, min(n, n_rows - start - n), rate, block)
                start, n_new = start + n, n_new + n
                # Averaging touches every weight, so a wide model does it seldom.
                if 8 * n_new >= self.stride or start == n_rows:
                    self.follow(n_new)
                    n_new = 0

    def sum_squared_errors(self, double scale, intp start, intp stop):
        """Of the average weights over a range of positions, with each error times `scale`."""
        cdef Buffer memory = Buffer()
        cdef double* block = self.new_block(memory)
        cdef const double* weights = self.average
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
                        error = dot_in_lanes(block + i * self.stride, weights, self.stride)
                    error = ((self.targets[start + i] - self.target_shift) - error) * scale
                    total += self.weight_of(start + i) * error * error
                start += n
        return total
