"""`mediaindex webhooks`."""

from argparse import Namespace

from django.core.exceptions import ValidationError

from mediaindex.catalogue import restore_pause
from mediaindex.cli import output
from mediaindex.core.errors import UsageError
from mediaindex.models import Webhook
from mediaindex.models.installation import Activity
from mediaindex.models.webhooks import DEFAULT_EVENTS, Event
from mediaindex.webhooks import delivery


def run_command(args: Namespace) -> int:
    match args.action:
        case "add":
            webhook = delivery.create_webhook(args.url, _parse_events(args.events))
            output.print_note("The secret signs each message. It is shown only this once.")
            output.print_line(f"id: {webhook.id}")
            output.print_line(f"secret: {webhook.secret}")
        case "list":
            _list_webhooks(args.json)
        case "test":
            if error := delivery.send_ping(_get_webhook(args.id)):
                output.print_note(f"The message did not arrive: {error}")
                return 1
            output.print_note("The message arrived.")
        case "resend":
            count = delivery.requeue_undelivered(_get_webhook(args.id))
            output.print_note(f"{output.format_count(count, 'message')} will be sent again.")
        case "remove":
            _get_webhook(args.id).delete()
    if Activity.WEBHOOKS in restore_pause.get_paused_activities():
        output.print_note(restore_pause.describe_pause() or "")
    return 0


def _parse_events(names: list[str] | None) -> list[str]:
    if unknown := sorted(set(names or ()).difference(Event.values)):
        raise UsageError(f"--event: {unknown[0]!r} is not one of {', '.join(Event.values)}.")
    return names or DEFAULT_EVENTS


def _get_webhook(webhook_id: int) -> Webhook:
    if webhook := Webhook.objects.filter(id=webhook_id).first():
        return webhook
    raise ValidationError(f"There is no webhook {webhook_id}.")


def _list_webhooks(as_json: bool) -> None:
    for webhook in delivery.get_webhooks_with_counts():
        names = ("id", "events", "delivered", "waiting", "abandoned", "last_error")
        row = {"url": webhook.shown_url} | {name: getattr(webhook, name) for name in names}
        if as_json:
            output.print_json(row)
        else:
            counts = "{delivered:,} delivered, {waiting:,} waiting, {abandoned:,} abandoned"
            output.print_line(f"{{id:<4}} {{url}}  ({counts})".format_map(row))
