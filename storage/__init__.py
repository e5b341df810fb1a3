"""Bytes at rest: the cache, the records of a run, results, and other programs' formats."""
