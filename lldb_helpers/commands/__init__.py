"""Private. The lldb commands and breakpoints, and the CLI's batch entry: parse, call, print."""
