"""Keeps the index equal to the server. Requests and the worker run the same steps, and may do so at once."""
