"""What is said in a movie: matching its lines, word lists, transcripts and corrections."""
