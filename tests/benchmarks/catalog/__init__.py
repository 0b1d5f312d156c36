"""The parts of the area `catalog`. All but `offline` need Django, set up on the installation that is walked."""
