"""One module for each command, with a click `command`. Its first line is its help."""
