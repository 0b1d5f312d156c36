"""Running an installation: migrations, the web server, the workers and their broker."""
