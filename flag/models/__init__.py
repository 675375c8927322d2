"""CatGCN and RHGN. ``graphs`` and ``splits`` need only the core; the rest needs the gnn extra."""
