"""Movies, their shots, stills and subtitles, and finding media files on disk."""
