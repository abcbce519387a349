"""The dramatiq broker, which uses the application's PostgreSQL database."""

import atexit
import uuid
from typing import Any

import dramatiq
from django.db import connection
from dramatiq_postgres import PostgresBroker
from psycopg_pool import ConnectionPool

QUEUE = "jobs"
ACTOR = "run_job"


def _get_connection_options() -> dict[str, Any]:
    """Return Django's connection options, so that `sslmode` and others apply to the broker too."""
    options = connection.get_connection_params()
    return {key: options[key] for key in options.keys() - {"context", "cursor_factory"}}


pool = ConnectionPool(
    kwargs=_get_connection_options,
    min_size=0,
    max_size=8,
    open=True,
    check=ConnectionPool.check_connection,
)
atexit.register(pool.close)

# No middleware: its time limit can't interrupt C code, so job rows track retries and timeouts.
broker = PostgresBroker(pool=pool, results=False, middleware=[])


def send_job(job_id: int) -> None:
    """Enqueue a message for `job_id`. The message id is fixed, so resending adds no duplicate."""
    broker.enqueue(
        dramatiq.Message(
            queue_name=QUEUE,
            actor_name=ACTOR,
            args=(job_id,),
            kwargs={},
            options={},
            message_id=str(uuid.UUID(int=job_id)),
        )
    )
