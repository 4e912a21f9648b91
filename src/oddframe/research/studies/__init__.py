"""The publications' studies, and leaving each kind of evidence out."""
