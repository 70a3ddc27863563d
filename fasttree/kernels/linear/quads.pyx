# Four doubles at once, for the sums whose order must not depend on the instruction set.

cdef extern from "intrinsics.h" nogil:
    ctypedef struct Quad "ft_quad":
        pass
    Quad quad_of "ft_quad_of"(double x)
    Quad quad_load "ft_quad_load"(const double* source)
    Quad quad_widen "ft_quad_widen"(const float* source)
    void quad_store "ft_quad_store"(double* target, Quad a)
    Quad quad_add "ft_quad_add"(Quad a, Quad b)
    Quad quad_sub "ft_quad_sub"(Quad a, Quad b)
    Quad quad_mul "ft_quad_mul"(Quad a, Quad b)
    Quad quad_min "ft_quad_min"(Quad a, Quad b)
    Quad quad_max "ft_quad_max"(Quad a, Quad b)
    Quad quad_fill "ft_quad_fill"(Quad a, Quad b)  # a, or b where a is NaN
    Quad quad_where "ft_quad_where"(Quad a, Quad b)  # b, or 0 where a is 0 or NaN
    double quad_sum "ft_quad_sum"(Quad a)


cdef inline Quad quad_add_product(Quad total, Quad a, const double* b) noexcept nogil:
    return quad_add(total, quad_mul(a, quad_load(b)))
