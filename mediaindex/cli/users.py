"""`mediaindex users`."""

from argparse import Namespace

from django.core.exceptions import ValidationError

from mediaindex.accounts import tokens, users
from mediaindex.cli import output


def run_command(args: Namespace) -> int:
    try:
        fields = _run_action(args)
    except ValidationError as error:
        output.print_note(f"{args.name}: {' '.join(error.messages)}")
        return 1
    for label, value in {"username": args.name, **fields}.items():
        output.print_line(f"{label}: {value}")
    return 0


def _run_action(args: Namespace) -> dict[str, str]:
    match args.action:
        case "add":
            return {"password": users.create_user(args.name, args.role), "role": args.role}
        case "set-role":
            users.set_role(args.name, args.role)
            return {"role": args.role}
        case "set-groups":
            users.set_groups(args.name, args.groups)
            return {"groups": "; ".join(args.groups)}
        case "token":
            _, secret = tokens.create_token(
                users.get_user_by_name(args.name), "From the command line"
            )
            return {"token": secret}
        case _:
            return {"password": users.reset_password(args.name)}
