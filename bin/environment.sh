# Sourced with $root and $group set. Leaves $python ready to run the checkout's code.
python=$root/.venv/bin/python
stamp=$root/.venv/installed-$group
if ! [[ -x $python && $stamp -nt $root/requirements.txt && $stamp -nt $root/pyproject.toml &&
    $stamp -nt $root/constraints.txt ]]; then
    # From the root, where a version manager finds .python-version.
    expected=python$(<"$root/.python-version")
    (cd "$root" && "${PYTHON:-$(command -v "$expected" || echo python3)}" bin/prepare "$group")
fi
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
