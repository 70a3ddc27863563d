# The stubs of linear/parts.pyx.
