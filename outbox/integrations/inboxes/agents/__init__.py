"""Built-in agents and their runs."""
