/* Four doubles at once. Both forms do the same operations in the same order, so they round alike. */
#if defined(__AVX2__)
#include <immintrin.h>

typedef __m256d ft_quad;
#define ft_quad_of _mm256_set1_pd
#define ft_quad_load _mm256_loadu_pd
#define ft_quad_store _mm256_storeu_pd
#define ft_quad_add _mm256_add_pd
#define ft_quad_sub _mm256_sub_pd
#define ft_quad_mul _mm256_mul_pd
#define ft_quad_min _mm256_min_pd
#define ft_quad_max _mm256_max_pd

static inline ft_quad ft_quad_widen(const float *from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }

static inline ft_quad ft_quad_fill(ft_quad a, ft_quad b) {
    return _mm256_blendv_pd(a, b, _mm256_cmp_pd(a, a, _CMP_UNORD_Q));
}

static inline ft_quad ft_quad_where(ft_quad a, ft_quad b) {
    return _mm256_and_pd(b, _mm256_cmp_pd(a, _mm256_setzero_pd(), _CMP_NEQ_OQ));
}

static inline double ft_quad_sum(ft_quad a) {
    __m128d halves = _mm_add_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_cvtsd_f64(_mm_add_sd(halves, _mm_unpackhi_pd(halves, halves)));
}
#else
typedef struct { double v[4]; } ft_quad;

#define FT_QUAD(name, parameters, each) \
    static inline ft_quad name parameters { \
        ft_quad result; \
        for (int i = 0; i < 4; i++) result.v[i] = each; \
        return result; \
    }

FT_QUAD(ft_quad_of, (double x), x)
FT_QUAD(ft_quad_load, (const double *from), from[i])
FT_QUAD(ft_quad_widen, (const float *from), from[i])
FT_QUAD(ft_quad_add, (ft_quad a, ft_quad b), a.v[i] + b.v[i])
FT_QUAD(ft_quad_sub, (ft_quad a, ft_quad b), a.v[i] - b.v[i])
FT_QUAD(ft_quad_mul, (ft_quad a, ft_quad b), a.v[i] * b.v[i])
FT_QUAD(ft_quad_min, (ft_quad a, ft_quad b), a.v[i] < b.v[i] ? a.v[i] : b.v[i])
FT_QUAD(ft_quad_max, (ft_quad a, ft_quad b), a.v[i] > b.v[i] ? a.v[i] : b.v[i])
FT_QUAD(ft_quad_fill, (ft_quad a, ft_quad b), a.v[i] == a.v[i] ? a.v[i] : b.v[i])
FT_QUAD(ft_quad_where, (ft_quad a, ft_quad b), a.v[i] < 0 || a.v[i] > 0 ? b.v[i] : 0)

static inline void ft_quad_store(double *to, ft_quad a) {
    for (int i = 0; i < 4; i++) to[i] = a.v[i];
}

static inline double ft_quad_sum(ft_quad a) { return (a.v[0] + a.v[2]) + (a.v[1] + a.v[3]); }
#endif
