"""The public calls: check arguments, choose parts, run, and wrap the result."""
