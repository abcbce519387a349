"""Clips and reels: MP4 files of ranges of movies, rendered as jobs."""
