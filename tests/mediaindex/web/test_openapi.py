"""The API against its own schema, with requests that schemathesis makes up."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import call_command

from mediaindex.accounts import tokens
from mediaindex.models import Token, Webhook
from tests.support.masters import add_master
from tests.support.numbered import write_numbered

OPTIONS = {
    "--seed": "1",
    # The coverage phase takes minutes, so it runs only when it is asked for.
    "--phases": os.environ.get("MEDIAINDEX_SCHEMATHESIS_PHASES", "fuzzing"),
    "--max-examples": "10",
    "--generation-database": "none",
    # A schema can't say that an id must exist, or that a scene must end after it starts.
    "--exclude-checks": "positive_data_acceptance",
    # A made-up address must never be stored where a worker could call it.
    "--exclude-name-regex": "^POST /api/webhooks/",
}


def test_the_schema_is_valid(version):
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())


@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_schemathesis_finds_no_fault(live_server, version, admin_user, tmp_path, settings):
    settings.PLAYBACK_CACHE_DIR = tmp_path / "cache"
    folder = tmp_path / "library"
    folder.mkdir()
    add_master(write_numbered(folder / "a.mp4", 100), version, {1: {"violence": 0.9}})
    token, secret = tokens.create_token(admin_user, "schemathesis")
    Token.objects.filter(id=token.id).update(id=2**40 + 12345)  # where no DELETE will find it
    options = OPTIONS | {"--header": f"Authorization: Bearer {secret}"}
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{live_server.url}/api/schema/"]
    done = subprocess.run(
        [*command, "--no-shrink", *(f"{name}={value}" for name, value in options.items())],
        env=os.environ
        | {"SCHEMATHESIS_HOOKS": str(Path(__file__).parents[2] / "support/openapi_hooks.py")},
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not Webhook.objects.exists()
