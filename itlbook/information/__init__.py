"""Entropy and information of Gram matrices. Import the public names from `itlbook`."""
