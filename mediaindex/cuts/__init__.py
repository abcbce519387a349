"""Cut versions: the frames to remove from a movie so that it meets a rating."""
