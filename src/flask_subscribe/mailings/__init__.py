"""Posts, letters and digests: what is to be mailed, and its release to the readers."""
