"""The caller's table as the kernels need it: a schema, raw columns, bins and targets."""
