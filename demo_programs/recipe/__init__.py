"""How build.py makes the demo programs and the debug-built compilers."""
