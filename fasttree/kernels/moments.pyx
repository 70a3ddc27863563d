# Exact sums of a numeric target, which is a whole number of steps from 0 to 2**n_bits.
#
# A node's moments are its units of weight, its sum, and its sum of squares twice: modulo 2**64, and roughly.
# The rough sum tells how often the other has wrapped. All four add up over any division of the rows.

from libc.math cimport ldexp, rint


cdef enum:
    N_MOMENTS = 4
    N_CHANNELS = 2  # the moments that a histogram or a survey keeps


cdef inline void add_moments(int64_t* moments, int64_t target, int64_t weight, double per_square) noexcept nogil:
    """`per_square` is 2**-n_bits."""
    cdef int64_t amount = weight * target
    moments[0] += weight
    moments[1] += amount
    moments[2] = <int64_t>(<uint64_t>moments[2] + <uint64_t>amount * <uint64_t>target)
    moments[3] += <int64_t>(<double>amount * (target * per_square))


cdef void sum_moments(
    const int64_t* targets, const int64_t* weights, intp n, double per_square, int64_t* out
) noexcept nogil:
    cdef int64_t moments[N_MOMENTS]
    cdef intp i
    memset(moments, 0, sizeof(moments))
    for i in range(n):
        add_moments(moments, targets[i], 1 if weights == NULL else weights[i], per_square)
    memcpy(out, moments, sizeof(moments))


cdef double squared_error(const int64_t* moments, double per_square) noexcept nogil:
    """About the mean, in units of weight times squared steps. It is 0 just if all targets are the same."""
    cdef int64_t centre = moments[1] // moments[0], rest = moments[1] - centre * moments[0]
    cdef double wrapped = <int64_t>(<uint64_t>moments[2] - <uint64_t>centre * <uint64_t>(moments[1] + rest))
    cdef double rough = moments[3] / per_square - <double>centre * <double>(moments[1] + rest)
    return ldexp(rint(ldexp(rough - wrapped, -64)), 64) + wrapped - <double>rest * <double>rest / moments[0]


def moments_of(const int64_t[::1] targets, const int64_t[::1] weights, int n_bits):
    result = np.zeros(N_MOMENTS, np.int64)
    cdef int64_t[::1] out = result
    cdef const int64_t* first_weight = NULL
    if weights is not None and weights.shape[0]:
        first_weight = &weights[0]
    if targets.shape[0]:
        sum_moments(&targets[0], first_weight, targets.shape[0], ldexp(1, -n_bits), &out[0])
    return result


def means_and_variances(const int64_t[:, ::1] moments, int n_bits):
    """Both are 0 for a node with no rows."""
    result = np.zeros((moments.shape[0], 2))
    cdef double[:, ::1] out = result
    cdef int64_t units, total
    cdef intp node
    for node in range(moments.shape[0]):
        units, total = moments[node, 0], moments[node, 1]
        if units:
            out[node, 0] = total // units + <double>(total % units) / units
            out[node, 1] = squared_error(&moments[node, 0], ldexp(1, -n_bits)) / units
    return result
