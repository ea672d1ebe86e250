"""Finds the pass that makes a compile fail. `find.find_culprit` is the way in."""
