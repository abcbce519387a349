"""The command line. Each command is a lazily imported module with `run_command(args)`."""

import importlib
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext

from mediaindex.cli.parser import build_parser
from mediaindex.core import config
from mediaindex.core.errors import ConflictError, SetupError, UsageError

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if device := getattr(args, "device", None):
        os.environ[config.DEVICE_VARIABLE] = device

    from mediaindex.cli import output

    output.start_logging()
    _stop_cleanly_on_signals()
    try:
        return _run_with_database(args) if args.needs_database else _run_command(args)
    except (SetupError, UsageError) as error:
        output.print_note(f"mediaindex {args.command}: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 0 if args.runs_until_stopped else INTERRUPTED
    except BrokenPipeError:  # the reader closed stdout, as `| head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _run_command(args: Namespace) -> int:
    return importlib.import_module(f"mediaindex.cli.{args.command}").run_command(args)


def _run_with_database(args: Namespace) -> int:
    from django.core.exceptions import ValidationError

    from mediaindex.cli import runtime

    is_long_running = args.runs_until_stopped or args.wait
    with (
        runtime.open_installation(),
        runtime.watch_postgres() if is_long_running else nullcontext(),
    ):
        try:
            return _run_command(args)
        except ValidationError as error:
            raise SetupError(" ".join(error.messages)) from error
        except ConflictError as error:
            raise SetupError(str(error)) from error
        except PermissionError as error:
            raise SetupError(f"Can't use {error.filename}: {error.strerror}.") from error


def _stop_cleanly_on_signals() -> None:
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # respect nohup
        signals.append(signal.SIGHUP)

    def raise_interrupt(*_: object) -> None:
        # Ignore further signals: they would interrupt the cleanup and leave PostgreSQL running.
        for signal_number in signals:
            signal.signal(signal_number, lambda *_: None)
        raise KeyboardInterrupt

    for signal_number in signals:
        signal.signal(signal_number, raise_interrupt)
