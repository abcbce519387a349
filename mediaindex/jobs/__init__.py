"""The job queue: leases, dispatch, control and status."""
