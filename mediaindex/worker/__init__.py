"""The worker process, which claims jobs and runs periodic tasks."""
