# The nodes of a tree that is being learned. A branch that no case takes has no node until the tree is written out.

from libc.stdlib cimport malloc

cdef enum:
    BY_BOUND = -1
    EVERY_LEVEL = 0
    TWIGS_A_CHUNK = 128


cdef struct Question:
    double bound  # values up to this take the first branch
    int32_t column  # -1 at a leaf
    int32_t level  # BY_BOUND, EVERY_LEVEL, or the code that takes the first branch of two

QUESTION = np.dtype([("bound", "f8"), ("column", "i4"), ("level", "i4")])


cdef struct Twig:
    Question question
    Twig* parent
    Twig* child
    Twig* sibling  # in order of branch
    int32_t branch
    double* totals  # by class
    double weight
    double errors  # as a leaf
    double cost  # the estimated errors of its subtree
    intp n_cases
    bint is_whole  # whether all weights are whole numbers
    bint is_settled  # pruned, or for PART expanded, since its cases last changed
    # Growth.
    Crowd crowd
    Crowd shared  # among its children
    double share  # of its parent's shared cases, or -1 if it has none still to take
    bint is_heir  # it is split last, and so may take over its parent's memory
    void* block  # owned
    double* histogram  # owned: each class's row in it, and then the rows
    double grown_errors  # of its subtree, before any collapsing
    bint meets_missing  # whether its subtree tests a column that lacks values
    # PART.
    void* children_block  # owned
    bint is_stale  # its crowd has not caught up with the rules
    double entropy  # for each unit of weight
    Twig* best_leaf  # itself, if it counts as a leaf


cdef void* allocate(intp n_bytes) except NULL nogil:
    cdef void* memory = malloc(n_bytes + 1)
    if memory == NULL:
        with gil:
            raise MemoryError(f"Could not allocate {n_bytes:,} bytes")
    return memory


cdef inline void release(Twig* twig) noexcept nogil:
    free(twig.block)
    free(twig.children_block)
    free(twig.histogram)
    twig.block = twig.children_block = twig.histogram = NULL


cdef inline void make_leaf(Twig* twig) noexcept nogil:
    twig.question.column, twig.child = -1, NULL


cdef inline void sum_up(Twig* twig, intp n_classes) noexcept nogil:
    cdef double weight = 0, largest = 0
    cdef intp k
    for k in range(n_classes):
        weight += twig.totals[k]
        largest = max(largest, twig.totals[k])
    twig.weight, twig.errors = weight, weight - largest


cdef inline void add_cases(double* totals, const Case* cases, intp n) noexcept nogil:
    cdef double run = 0
    cdef intp i
    # Cases are mostly in order of class, and a long run adds up faster in a register.
    if n < 64:
        for i in range(n):
            totals[cases[i].label] += cases[i].weight
        return
    for i in range(n):
        run += cases[i].weight
        if i + 1 == n or cases[i + 1].label != cases[i].label:
            totals[cases[i].label] += run
            run = 0


cdef inline void weigh(Twig* twig, const Case* cases, intp n, intp n_classes) noexcept nogil:
    memset(twig.totals, 0, n_classes * sizeof(double))
    add_cases(twig.totals, cases, n)
    sum_up(twig, n_classes)
    twig.n_cases = n


@cython.final
@cython.no_gc_clear
cdef class Nursery:
    """Twigs that never move. It frees all that they own, however the work ends."""
    cdef Buffer chunks
    cdef intp size
    cdef Twig* spare

    def __cinit__(self, intp n_classes):
        self.chunks = Buffer()
        self.size = sizeof(Twig) + n_classes * sizeof(double)

    def __dealloc__(self):
        cdef intp chunk, i
        for chunk in range(self.chunks.used // sizeof(char*)):
            if (<char**>self.chunks.data)[chunk] != NULL:
                for i in range(TWIGS_A_CHUNK):
                    release(<Twig*>((<char**>self.chunks.data)[chunk] + i * self.size))
                free((<char**>self.chunks.data)[chunk])

    cdef Twig* sprout(self, Twig* parent, intp branch) except NULL nogil:
        cdef char** chunk
        cdef Twig* twig
        cdef intp i
        if self.spare == NULL:
            chunk = <char**>self.chunks.append(sizeof(char*))
            chunk[0] = <char*>memset(allocate(TWIGS_A_CHUNK * self.size), 0, TWIGS_A_CHUNK * self.size)
            for i in range(TWIGS_A_CHUNK - 1, -1, -1):
                twig = <Twig*>(chunk[0] + i * self.size)
                twig.sibling, self.spare = self.spare, twig
        twig = self.spare
        self.spare = twig.sibling
        memset(twig, 0, self.size)
        twig.question.column, twig.parent, twig.branch, twig.share = -1, parent, <int32_t>branch, -1
        twig.totals = <double*>(twig + 1)
        return twig

    cdef void cut_children(self, Twig* top) noexcept nogil:
        """Make a leaf, and take back all that was below it."""
        cdef Twig* twig = top.child
        cdef Twig* following
        while twig != NULL:
            following = twig.child
            if following != NULL:
                twig.child, following.sibling = following.sibling, twig
            else:
                following = twig.sibling
                release(twig)
                twig.sibling, self.spare = self.spare, twig
            twig = following
        free(top.children_block)
        top.children_block = NULL
        make_leaf(top)


cdef inline int push_twig(Buffer stack, Twig* twig) except -1 nogil:
    (<Twig**>stack.append(sizeof(Twig*)))[0] = twig
    return 0


cdef inline Twig* twig_at(Buffer twigs, intp index) noexcept nogil:
    return (<Twig**>twigs.data)[index]


cdef inline intp count_twigs(Buffer twigs) noexcept nogil:
    return twigs.used // sizeof(Twig*)
