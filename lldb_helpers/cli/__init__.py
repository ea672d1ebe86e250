"""Private. The lldb-helpers program. It starts lldb and never imports it."""
