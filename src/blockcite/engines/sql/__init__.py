"""A stranger's SQL, made safe to run: the guard, and the databases that it stands before."""
