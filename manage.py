#!/usr/bin/env python
"""Django's own commands, with the database running: `.venv/bin/python manage.py shell`."""

import sys

from django.core.management import execute_from_command_line

from mediaindex.cli import runtime
from mediaindex.core.errors import SetupError

if __name__ == "__main__":
    try:
        with runtime.connect_database():
            execute_from_command_line(sys.argv)
    except SetupError as error:
        sys.exit(str(error))
