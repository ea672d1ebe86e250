"""Private. A core as a file, without lldb."""
