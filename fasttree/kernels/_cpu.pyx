"""Which instruction sets this CPU, and its operating system, can run."""

cdef extern from *:
    """
    #if defined(__GNUC__) && defined(__x86_64__)
    #define ft_has(feature) __builtin_cpu_supports(feature)
    #define ft_avx2() (ft_has("avx2") && ft_has("bmi") && ft_has("bmi2") && ft_has("popcnt"))
    #define ft_avx512() (ft_avx2() && ft_has("avx512f") && ft_has("avx512bw") && \
        ft_has("avx512dq") && ft_has("avx512vl") && ft_has("avx512vpopcntdq"))
    #elif defined(_M_X64)
    #include <windows.h>
    #define ft_avx2() IsProcessorFeaturePresent(40) /* PF_AVX2_INSTRUCTIONS_AVAILABLE */
    #define ft_avx512() 0
    #else
    #define ft_avx2() 0
    #define ft_avx512() 0
    #endif
    """
    bint ft_avx2()
    bint ft_avx512()


def instruction_sets():
    """Their names, best first."""
    return ["avx512"] * bool(ft_avx512()) + ["avx2"] * bool(ft_avx2()) + ["portable"]
