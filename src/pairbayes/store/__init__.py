"""The files that pass from one stage to the next."""
