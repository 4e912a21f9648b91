"""The page, clips and pictures of a scan."""
