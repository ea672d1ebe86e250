"""Runs a command as our own child, and hands each compiler that it starts to an lldb."""
