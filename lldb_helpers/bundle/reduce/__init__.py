"""Shrinks a bundle's module or source while it still fails."""
