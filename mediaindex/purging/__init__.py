"""Permanently delete movies and uploads, and exclude their content from later scans."""
