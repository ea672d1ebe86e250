"""Shrinks the sources of a compile of Swift or SIL."""
