"""Model versions, stored features, and the results that a version gives a movie."""
