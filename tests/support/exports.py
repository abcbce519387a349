"""Runs exports, and parses them with independent readers."""

import csv
import io
import json
import zipfile

import pycmx

from mediaindex.exports.formats import export_search
from mediaindex.search import Query, Search

# Scenes at 2-4 s and 6-8 s. The second has the higher score.
SHOTS = [{}, {"violence": 0.7, "fights": 0.8}, {}, {"violence": 0.9}]


def run_export(name, limit=None, **query):
    export = export_search(Search(Query(**query)), name, limit)
    data = b"".join(export.chunks)
    if export.name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}
    return data.decode("utf-8-sig")


def parse_edl_events(text):
    edl = pycmx.parse_cmx3600(io.StringIO(text))
    return [event.edits[0] for event in edl.events]


def parse_csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def parse_avid_markers(text):
    return list(csv.reader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE))


def parse_otio_clips(text):
    return json.loads(text)["tracks"]["children"][0]["children"]
