"""House ratings, and the rating and advisory that a movie's confirmed scenes call for."""
