# The stubs of construction/parts.pyx.
