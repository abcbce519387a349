"""Browser playback: chunks transcoded on demand by subprocesses, their cache and the timeline."""
