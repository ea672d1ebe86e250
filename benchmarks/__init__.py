"""Speed targets, as ratios from one run. `make bench` runs them all; use an idle machine."""
