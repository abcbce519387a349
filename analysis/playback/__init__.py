"""On-demand transcoding of any source file into chunks that a browser plays gaplessly."""
