"""Private. Calls the compiler's own functions: in a confined copy, or through lldb."""
