"""The h-ABCD benchmark: power-law degrees and community sizes, with a set level of noise."""
