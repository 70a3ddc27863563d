# M5's choice of terms for a least-squares fit. One Cholesky factor of the correlations serves every refit.

cdef double COLLINEAR_SLOPE = 1.5
cdef double LEAST_FREEDOM = 20
cdef double CLEAR_F_RATIO = 100
cdef double SLOPE_TIE = 1e-6
cdef double LEAST_RIDGE = 1e-12  # on correlations, where a smaller one would be lost in rounding
cdef double PERFECT_FIT = 1e-13  # an error under this share of the target's squares is rounding

SMALLEST_RIDGE = LEAST_RIDGE


cdef inline intp triangle_start(intp row) noexcept nogil:
    return (row * (row + 1)) >> 1


cdef inline bint is_clear_loss(double error, double trial, double freedom) noexcept nogil:
    """Large slopes can be real, as in revenue less cost. Dropping such a term at least doubles the error."""
    return freedom >= LEAST_FREEDOM and trial > 2 * error and (trial - error) * freedom > CLEAR_F_RATIO * error


cdef inline double dot_in_fours(const double* a, const double* b, intp n) noexcept nogil:
    cdef double s0 = 0, s1 = 0, s2 = 0, s3 = 0
    cdef intp i = 0
    while i + 4 <= n:
        s0 += a[i] * b[i]
        s1 += a[i + 1] * b[i + 1]
        s2 += a[i + 2] * b[i + 2]
        s3 += a[i + 3] * b[i + 3]
        i += 4
    while i < n:
        s0 += a[i] * b[i]
        i += 1
    return (s0 + s1) + (s2 + s3)


@cython.final
cdef class TermSelector:
    """Products are centred, and packed as a lower triangle whose first row is the target's."""
    cdef Buffer memory
    cdef StopFlag flag
    cdef intp q
    cdef double ridge
    # Upper triangular, q + 1 square, with the target last. A dropped term has 0 on the diagonal, and as its slope.
    cdef double* factor
    cdef double residual  # stands for the square of the factor's last cell
    cdef double* norms  # the inverse root of each term's squares, and then the target's
    cdef double* slopes  # standardised
    cdef double* kept_slopes

    def __init__(self, StopFlag flag):
        self.memory, self.flag = Buffer(), flag

    cdef bint factorise(self, const double* products) noexcept nogil:
        cdef intp i, j, k, q = self.q, width = self.q + 1
        cdef double* row
        cdef double* above
        cdef double multiple
        for i in range(q):
            row = self.factor + i * width
            if self.norms[i] == 0 or self.flag.is_set:
                memset(row, 0, width * sizeof(double))
                continue
            row[i] = 1 + self.ridge
            for j in range(i + 1, q):
                row[j] = products[triangle_start(j + 1) + i + 1] * self.norms[i] * self.norms[j]
            row[q] = products[triangle_start(i + 1)] * self.norms[i] * self.norms[q]
            for k in range(i):
                above = self.factor + k * width
                multiple = above[i]
                for j in range(i, width):
                    row[j] -= multiple * above[j]
            if row[i] < self.ridge / 2:
                return False
            multiple = 1 / sqrt(row[i])
            for j in range(i, width):
                row[j] *= multiple
        self.residual = 1
        for i in range(q):
            self.residual -= self.factor[i * width + q] * self.factor[i * width + q]
        return True

    cdef double solve(self) noexcept nogil:
        """Set the slopes, and return the share of the target's squares that they leave."""
        cdef intp i, q = self.q
        cdef double* row
        cdef double length = 0
        for i in range(q - 1, -1, -1):
            row = self.factor + i * (q + 1)
            self.slopes[i] = 0
            if row[i] != 0:
                self.slopes[i] = (row[q] - dot_in_fours(row + i + 1, self.slopes + i + 1, q - i - 1)) / row[i]
                length += self.slopes[i] * self.slopes[i]
        return max(self.residual - self.ridge * length, PERFECT_FIT)

    cdef void drop(self, intp term) noexcept nogil:
        """Rotate a term's row into those below it."""
        cdef intp i, j, width = self.q + 1
        cdef double* lost = self.factor + term * width
        cdef double* row
        cdef double cosine, sine, length, a, b
        lost[term] = 0
        for i in range(term + 1, self.q):
            row = self.factor + i * width
            if row[i] == 0:
                continue
            length = sqrt(row[i] * row[i] + lost[i] * lost[i])
            cosine, sine, row[i] = row[i] / length, lost[i] / length, length
            for j in range(i + 1, width):
                a, b = row[j], lost[j]
                row[j], lost[j] = cosine * a + sine * b, cosine * b - sine * a
        self.residual += lost[self.q] * lost[self.q]

    cdef intp largest(self) noexcept nogil:
        """The term to drop as collinear, or -1."""
        cdef intp i, found = -1
        cdef double bar = COLLINEAR_SLOPE
        for i in range(self.q):
            if fabs(self.slopes[i]) > bar * (1 + SLOPE_TIE):
                found, bar = i, fabs(self.slopes[i])
        return found

    cdef intp smallest(self) noexcept nogil:
        cdef intp i, found = -1
        cdef double bar = INFINITY
        for i in range(self.q):
            if self.factor[i * (self.q + 2)] != 0 and fabs(self.slopes[i]) < bar * (1 - SLOPE_TIE):
                found, bar = i, fabs(self.slopes[i])
        return found

    cdef double select(self, const double* products, intp q, double weight, double ridge) except -1 nogil:
        """Set `kept_slopes` in the terms' own units, with 0 for those dropped. Return the sum of squared errors."""
        cdef intp i, term, n_parameters = 1
        cdef double squares, error, first_error, trial, freedom
        self.q, self.ridge = q, max(ridge / max(weight - 1, 1), LEAST_RIDGE)
        self.factor = <double*>self.memory.reserve((q + 1) * (q + 4) * sizeof(double))
        self.norms = self.factor + (q + 1) * (q + 1)
        self.slopes, self.kept_slopes = self.norms + q + 1, self.norms + 2 * (q + 1)
        if not products[0] > 0:
            memset(self.kept_slopes, 0, q * sizeof(double))
            return 0
        self.norms[q] = 1 / sqrt(products[0])
        for i in range(q):
            squares = products[triangle_start(i + 2) - 1]
            self.norms[i] = 1 / sqrt(squares) if squares > 1e-280 else 0
            n_parameters += self.norms[i] != 0
        while not self.factorise(products):
            self.ridge *= 10

        error, term = self.solve(), self.largest()
        while term >= 0 and not self.flag.is_set:
            self.drop(term)
            trial = self.solve()
            if is_clear_loss(error, trial, weight - n_parameters):
                while not self.factorise(products):
                    self.ridge *= 10
                error = self.solve()
                break
            n_parameters -= 1
            self.norms[term], error, term = 0, trial, self.largest()

        # Akaike's score is (error / first_error) * freedom + 2 * parameters.
        first_error, freedom = error, weight - n_parameters
        while True:
            memcpy(self.kept_slopes, self.slopes, q * sizeof(double))
            term = self.smallest()
            if term < 0 or self.flag.is_set:
                break
            self.drop(term)
            trial = self.solve()
            if freedom > 0 and not (trial - error) * freedom < 2 * first_error * (1 - SLOPE_TIE):
                break
            error = trial
        for i in range(q):
            self.kept_slopes[i] *= self.norms[i] / self.norms[q]
        return error * products[0]


def select_terms(const double[::1] products, intp n_terms, double weight, double ridge, StopFlag flag):
    """Whether M5 keeps each term."""
    cdef TermSelector selector = TermSelector(flag)
    with nogil:
        selector.select(&products[0], n_terms, weight, ridge)
    return np.array([selector.kept_slopes[i] != 0 for i in range(n_terms)], bool)
