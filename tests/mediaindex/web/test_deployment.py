"""Settings and imports of the web process."""

import json
import os
import subprocess
import sys

DJANGO_SETTINGS = {"DJANGO_SETTINGS_MODULE": "mediaindex.settings"}


def test_the_deployment_checks_pass_behind_tls():
    check = [sys.executable, "-m", "django", "check", "--deploy", "--fail-level", "WARNING"]
    env = os.environ | DJANGO_SETTINGS | {"MEDIAINDEX_PUBLIC_URL": "https://media.example.org"}
    process = subprocess.run(check, env=env, capture_output=True, text=True, check=False)
    assert "no issues (2 silenced)" in process.stdout, process.stderr


def test_hsts_covers_only_the_public_host():
    script = (
        "import json; from mediaindex import settings as s; "
        "print(json.dumps([name for name in dir(s) if 'HSTS' in name and getattr(s, name)]))"
    )
    env = os.environ | DJANGO_SETTINGS | {"MEDIAINDEX_PUBLIC_URL": "https://media.example.org"}
    output = subprocess.check_output([sys.executable, "-c", script], env=env)
    assert json.loads(output) == ["SECURE_HSTS_SECONDS"]


def test_the_web_process_loads_no_decoder():
    code = (
        "import django, sys; django.setup(); import mediaindex.urls, mediaindex.web.server;"
        "print(*{'av', 'decord', 'torch'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | DJANGO_SETTINGS)
    assert output.strip() == b""
