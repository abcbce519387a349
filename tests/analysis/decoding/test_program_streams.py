"""MPEG program streams with an audio track that is in neither their first nor last seconds."""

import numpy as np
import pytest

from analysis.decoding.decode import Decoder
from analysis.decoding.probe import probe_media
from analysis.playback.recheck import verify_features
from tests.support.media import run_ffmpeg
from tests.support.numbered import CLICK_OFFSET_S, CLICKS, build_legacy_features
from tests.support.playback import DecodedChunks

START_S, END_S, DURATION_S = 14, 17, 24


def write_program_stream(path, codec, muxer, *, has_opening_audio=False):
    """The padding makes the file larger than what FFmpeg reads at either end."""
    bit_rate = ("-b:v", "6M", "-minrate", "6M", "-maxrate", "6M", "-bufsize", "1800k")
    opening = ("-f", "lavfi", "-i", "anoisesrc=d=3:a=0.05", "-map", 2) if has_opening_audio else ()
    run_ffmpeg(
        *("-f", "lavfi", "-i", f"color=s=320x180:d={DURATION_S}", "-itsoffset", START_S),
        *("-f", "lavfi", "-i", f"aevalsrc='{CLICKS}':s=48000:d={END_S - START_S}", *opening),
        *("-map", 0, "-map", 1, "-c:v", "mpeg2video", *bit_rate, "-c:a", codec, "-f", muxer, path),
    )
    return path


@pytest.mark.parametrize(("codec", "muxer"), [("mp2", "mpeg"), ("ac3", "vob")])
def test_a_track_in_mid_file_is_analysed_and_played(tmp_path, codec, muxer):
    path = write_program_stream(tmp_path / "a.mpg", codec, muxer)
    assert not probe_media(path).has_audio
    played = DecodedChunks(path)
    features = played.features
    assert (features.info.sound_codec, features.error_message) == (codec, None)
    assert features.video_spans == [pytest.approx((0, DURATION_S), abs=0.1)]
    assert features.audio_spans == [pytest.approx((START_S, END_S), abs=0.1)]
    assert played.ticks_s == pytest.approx(np.arange(START_S + CLICK_OFFSET_S, END_S), abs=0.03)
    assert verify_features(path, build_legacy_features(path, []), (), lambda: None) is None


def test_a_pass_without_video_keeps_the_time_of_a_late_track(tmp_path):
    path = write_program_stream(tmp_path / "a.mpg", "mp2", "vob", has_opening_audio=True)
    decoder = Decoder(path, probe_media(path), decodes_video=False)
    list(decoder.iter_windowed())
    assert decoder.coverage.get_decoded_audio()[-1] == pytest.approx((START_S, END_S), abs=0.1)
    assert [track.number for track in decoder.selection.sound_tracks] == [1, 2]
