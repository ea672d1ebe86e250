"""A folder with the report, the module, and a script that fails again. See docs/bundles.md."""
