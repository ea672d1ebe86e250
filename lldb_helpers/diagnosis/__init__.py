"""Private. What happened: kind of failure, pass, culprit and signature, as a Report."""
