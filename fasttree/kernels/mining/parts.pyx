# The kernels of itemsets, rules and treatments.
