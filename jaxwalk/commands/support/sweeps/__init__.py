"""The stages that `sweep` and `merge` share: the manifest, the shards, the assembly of results, and the report."""
