# The stubs of mining/parts.pyx.
