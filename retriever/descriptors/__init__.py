"""The plugin contract, the registry, and the public conformance checks."""
