"""The operating system username, for audit records."""

import getpass


def get_username() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # a container's uid may have no passwd entry
        return "the command line"
