"""The public verbs: each reads, computes, and returns a result."""
