"""Posts and letters: their snapshots, their release, and the digests that gather them."""
