"""Private. The Report as plain data, and the forms that it is shown in."""
