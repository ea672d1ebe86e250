"""Private. A stopped process or a core as facts: memory, symbols, frames."""
