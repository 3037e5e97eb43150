"""The `Command` framework, and the adapters between validated settings and the library."""
