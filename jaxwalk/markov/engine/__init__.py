"""The sampling engine: alias tables, the step, recorders, and the two kernels that execute them."""
