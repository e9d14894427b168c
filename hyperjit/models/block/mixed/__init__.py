"""What the mixed-membership models share: their bases, and their fits by EM."""
