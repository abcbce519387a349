"""Still extraction reports progress, so the hang timeout doesn't end a long run of it."""

from multiprocessing import Pipe

from PIL import Image

from analysis.decoding.filmstrip import FilmstripWriter
from mediaindex.subprocesses.__main__ import AnalysisServer
from mediaindex.subprocesses.rpc_protocol import ReplyKind, decode_reply
from tests.support.numbered import probe_features, write_numbered


def test_each_still_sends_a_heartbeat(tmp_path):
    path, times_s = tmp_path / "a.mp4", [0.0, 0.4, 0.8]
    write_numbered(path, 25)
    (tmp_path / "features").write_bytes(probe_features(path).to_bytes())
    with (tmp_path / "filmstrip").open("wb") as file, FilmstripWriter(file) as writer:
        for time_s in times_s:
            writer.add(time_s, Image.new("L", (16, 9)))

    parent_end, child_end = Pipe()
    AnalysisServer(child_end).extract_stills(
        path, tmp_path / "features", times_s, tmp_path / "filmstrip"
    )
    for _ in times_s:
        assert parent_end.poll()
        assert decode_reply(parent_end.recv_bytes(), bytes_only=False)[0] is ReplyKind.PROGRESS
