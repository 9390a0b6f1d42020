"""Everything that is done to a picture. It knows nothing of sources, poses or policies."""
