"""Schemathesis hooks that confine generated requests to the test's directory and processes."""

from pathlib import Path

import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and isinstance(case.body.get("path"), str | int | float):
        case.body["path"] = str(Path.cwd())
    if isinstance(case.body, dict) and case.path.startswith("/api/concept"):
        case.body["examples"] = [2**40]  # rejected before the text encoder is loaded
    if isinstance(case.query, dict):
        case.query.pop("text", None)  # a text query would load the text encoder
    for name, value in (case.path_parameters or {}).items():
        if type(value) is int:
            case.path_parameters[name] = min(abs(value) % 4, 1)  # mostly a row that exists
        elif case.path.startswith("/api/models/"):
            case.path_parameters[name] = "fusion-1"
