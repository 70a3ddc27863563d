# The stubs of classic/parts.pyx.
