# Grouping a sample by its numeric target. The m-of-n search counts each band as a class whose rows have one value.

cdef enum:
    N_CELLS = 256


cdef inline double band_gain(const double* counts, const double* sums, intp start, intp cut, intp stop) noexcept nogil:
    cdef double below = counts[cut] - counts[start], above = counts[stop] - counts[cut]
    cdef double gap = (sums[cut] - sums[start]) / below - (sums[stop] - sums[cut]) / above
    return gap * gap * below * above / (below + above)


cdef intp find_bands(const double* counts, const double* sums, intp n_cells, intp* bounds) noexcept nogil:
    """Divide the cells greedily, for the least squared error. `counts` and `sums` are running totals."""
    cdef intp band, cut, best_band = 0, best_cut = 0, n_bands = 1
    cdef double gain, best
    bounds[0], bounds[1] = 0, n_cells
    while n_bands < min(n_cells, <intp>MOST_BANDS):
        best = -1
        for band in range(n_bands):
            for cut in range(bounds[band] + 1, bounds[band + 1]):
                gain = band_gain(counts, sums, bounds[band], cut, bounds[band + 1])
                if gain > best * (1 + 1e-9) or best < 0:
                    best, best_band, best_cut = gain, band, cut
        for band in range(n_bands, best_band, -1):
            bounds[band + 1] = bounds[band]
        bounds[best_band + 1] = best_cut
        n_bands += 1
    return n_bands


cdef int lay_out_bands(
    BitMatrix matrix, Scorer scorer, const int32_t* rows, const double* deviations, intp n, intp* sizes
) except -1 nogil:
    """Put a node's sampled rows in the matrix by band, and have the scorer go on with them."""
    cdef double counts[N_CELLS + 1]
    cdef double sums[N_CELLS + 1]
    cdef double means[MOST_BANDS]
    cdef intp bounds[MOST_BANDS + 1]
    cdef intp places[MOST_BANDS]
    cdef uint8_t occupied[N_CELLS]
    cdef uint8_t band_of[N_CELLS]
    cdef double low = deviations[0], high = low, scale
    cdef intp i, cell, band, n_bands, n_occupied = 0
    for i in range(n):
        low, high = min(low, deviations[i]), max(high, deviations[i])
    # The odd factor keeps round targets off the cells' edges, where a change of units could tip them over.
    scale = (N_CELLS - 0.3183) / max(high - low, 1.0)
    memset(counts, 0, sizeof(counts))
    memset(sums, 0, sizeof(sums))
    for i in range(n):
        cell = <intp>((deviations[i] - low) * scale)
        counts[cell + 1] += 1
        sums[cell + 1] += deviations[i]
    for cell in range(N_CELLS):
        if counts[cell + 1]:
            counts[n_occupied + 1] = counts[n_occupied] + counts[cell + 1]
            sums[n_occupied + 1] = sums[n_occupied] + sums[cell + 1]
            occupied[n_occupied] = <uint8_t>cell
            n_occupied += 1
    n_bands = find_bands(counts, sums, n_occupied, bounds)
    for band in range(n_bands):
        sizes[band] = <intp>(counts[bounds[band + 1]] - counts[bounds[band]])
        means[band] = (sums[bounds[band + 1]] - sums[bounds[band]]) / sizes[band] - sums[n_occupied] / n
        for cell in range(bounds[band], bounds[band + 1]):
            band_of[occupied[cell]] = <uint8_t>band
    matrix.lay_out(sizes, n_bands)
    for band in range(n_bands):
        places[band] = 64 * matrix.word_starts[band]
    for i in range(n):
        band = band_of[<intp>((deviations[i] - low) * scale)]
        matrix.rows[places[band]] = rows[i]
        places[band] += 1
    scorer.open_bands(sizes, means, n_bands, n)
    return 0
