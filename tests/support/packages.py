"""One programme at 25 frames a second, packaged in each supported way.

Most packages have two reels. Each reel has white, silent handles that its entry point skips.
"""

import os
import struct
import subprocess
import uuid

import av

from tests.support.media import run_ffmpeg

RATE, SAMPLE_RATE = 25, 48_000
HEAD_FRAMES, TAIL_FRAMES = 7, 5
TITLE = "The Programme"
# One line in each reel, at these seconds after the reel's entry point.
LINE_OFFSET_S = 1.0
MPEG2 = ("-c:v", "mpeg2video", "-q:v", 3, "-g", 12, "-bf", 2)
H264 = ("-c:v", "libx264", "-preset", "ultrafast", "-crf", 16, "-g", 25, "-bf", 2)
JPEG2000 = ("-c:v", "jpeg2000", "-format", "j2k", "-q:v", 8)
PCM = ("-c:a", "pcm_s24le", "-ar", SAMPLE_RATE)


def split_reels(programme):
    with av.open(programme) as container:
        frame_count = sum(bool(packet.size) for packet in container.demux(video=0))
    split = frame_count // 2 + 3
    return range(split), range(split, frame_count)


def write_reel(programme, path, frames, *options, has_handles=True):
    head, tail = (HEAD_FRAMES, TAIL_FRAMES) if has_handles else (0, 0)
    first, end, delay, padding = (
        count * SAMPLE_RATE // RATE for count in (frames.start, frames.stop, head, tail)
    )
    video = f"trim=start_frame={frames.start}:end_frame={frames.stop},setpts=N/{RATE}/TB,fps={RATE}"
    video += f",tpad=start={head}:stop={tail}:color=white"
    audio = f"aresample={SAMPLE_RATE},atrim=start_sample={first}:end_sample={end},asetpts=N/SR/TB"
    audio += f",adelay={delay}S:all=1,apad=pad_len={padding}"
    path.parent.mkdir(parents=True, exist_ok=True)
    run_ffmpeg("-i", programme, "-vf", video, "-af", audio, *options, path)
    return path


def write_sound_atom(programme, path, frames, **options):
    atom = ("-vn", "-ac", 1, *PCM, "-f", "mxf_opatom")
    return write_reel(programme, path, frames, *atom, **options)


def wrap_timed_text(path, document):
    """Write an MXF file with only the packets that finding its text needs."""
    partition = bytes.fromhex("060e2b34020501010d01020101020400") + b"\x58" + bytes(0x58)
    key = bytes.fromhex("060e2b34010201010d01030117010b01")
    data = document.encode()
    path.write_bytes(partition + key + b"\x83" + len(data).to_bytes(3) + data)
    return path


def get_asset_id(path):
    return uuid.uuid5(uuid.NAMESPACE_URL, path.name).urn


def write_asset_map(directory, name):
    assets = sorted(path for path in directory.rglob("*") if path.is_file())
    entries = (
        f"<Asset><Id>{get_asset_id(path)}</Id><Size>{path.stat().st_size}</Size></Asset>"
        for path in assets
    )
    packing_list = directory / "PKL.xml"
    packing_list.write_text(f"<PackingList><AssetList>{''.join(entries)}</AssetList></PackingList>")
    entries = (
        f"<Asset><Id>{get_asset_id(path)}</Id><ChunkList><Chunk>"
        f"<Path>{path.relative_to(directory)}</Path></Chunk></ChunkList></Asset>"
        for path in (*assets, packing_list)
    )
    (directory / name).write_text(
        '<AssetMap xmlns="http://www.smpte-ra.org/schemas/429-9/2007/AM">'
        f"<AssetList>{''.join(entries)}</AssetList></AssetMap>"
    )


def write_imf(directory, programme):
    """The second composition is the second reel alone."""
    segments = []
    for number, frames in enumerate(split_reels(programme), 1):
        picture = write_reel(programme, directory / f"video{number}.mxf", frames, "-an", *MPEG2)
        sound = write_sound_atom(programme, directory / f"audio{number}.mxf", frames)
        begin_s = LINE_OFFSET_S + HEAD_FRAMES / RATE
        text = wrap_timed_text(
            directory / f"text{number}.mxf",
            '<tt xmlns="http://www.w3.org/ns/ttml" xml:lang="en"><body><div>'
            f'<p begin="{begin_s}s" end="{begin_s + 1}s">Reel {number}</p></div></body></tt>',
        )
        sequences = (
            f"<cc:{tag}><TrackId>{uuid.uuid5(uuid.NAMESPACE_URL, tag).urn}</TrackId>"
            f"<ResourceList><Resource><EditRate>{rate} 1</EditRate>"
            f"<IntrinsicDuration>{(HEAD_FRAMES + len(frames) + TAIL_FRAMES) * rate // RATE}"
            f"</IntrinsicDuration><EntryPoint>{HEAD_FRAMES * rate // RATE}</EntryPoint>"
            f"<SourceDuration>{len(frames) * rate // RATE}</SourceDuration>"
            f"<TrackFileId>{get_asset_id(path)}</TrackFileId></Resource></ResourceList></cc:{tag}>"
            for tag, path, rate in (
                ("MainImageSequence", picture, RATE),
                ("MainAudioSequence", sound, SAMPLE_RATE),
                ("SubtitlesSequence", text, RATE),
            )
        )
        segments.append(f"<Segment><SequenceList>{''.join(sequences)}</SequenceList></Segment>")
    for name, title, chosen in (("CPL", TITLE, segments), ("CPL_short", "Short", segments[1:])):
        (directory / f"{name}.xml").write_text(
            '<CompositionPlaylist xmlns="http://www.smpte-ra.org/schemas/2067-3/2016" '
            'xmlns:cc="http://www.smpte-ra.org/schemas/2067-2/2016">'
            f"<Id>{uuid.uuid5(uuid.NAMESPACE_URL, name).urn}</Id>"
            f"<ContentTitle>{title}</ContentTitle><CompositionTimecode>"
            f"<TimecodeDropFrame>0</TimecodeDropFrame><TimecodeRate>{RATE}</TimecodeRate>"
            "<TimecodeStartAddress>10:00:00:00</TimecodeStartAddress></CompositionTimecode>"
            f"<EditRate>{RATE} 1</EditRate><SegmentList>{''.join(chosen)}</SegmentList>"
            "</CompositionPlaylist>"
        )
    write_asset_map(directory, "ASSETMAP.xml")
    return directory / "CPL.xml"


def write_dcp(directory, programme):
    reels = []
    for number, frames in enumerate(split_reels(programme), 1):
        reel = directory / f"reel{number}"
        picture = write_reel(programme, reel / f"j2c{number}.mxf", frames, "-an", *JPEG2000)
        sound = write_sound_atom(programme, reel / f"pcm{number}.mxf", frames)
        ticks = round((LINE_OFFSET_S + HEAD_FRAMES / RATE) % 1 * 250)
        (text := reel / f"sub{number}.xml").write_text(
            '<DCSubtitle Version="1.0"><Language>English</Language><Font>'
            f'<Subtitle TimeIn="00:00:01:{ticks:03}" TimeOut="00:00:02:{ticks:03}">'
            f"<Text>Reel</Text><Text>{number}</Text></Subtitle></Font></DCSubtitle>"
        )
        assets = (
            f"<{tag}><Id>{get_asset_id(path)}</Id><EditRate>{RATE} 1</EditRate>"
            f"<IntrinsicDuration>{HEAD_FRAMES + len(frames) + TAIL_FRAMES}</IntrinsicDuration>"
            f"<EntryPoint>{HEAD_FRAMES}</EntryPoint><Duration>{len(frames)}</Duration></{tag}>"
            for tag, path in (
                ("MainPicture", picture),
                ("MainSound", sound),
                ("MainSubtitle", text),
            )
        )
        reels.append(f"<Reel><AssetList>{''.join(assets)}</AssetList></Reel>")
    (directory / "cpl.xml").write_text(
        '<CompositionPlaylist xmlns="http://www.digicine.com/PROTO-ASDCP-CPL-20040511#">'
        f"<ContentTitleText>{TITLE}</ContentTitleText><ReelList>{''.join(reels)}</ReelList>"
        "</CompositionPlaylist>"
    )
    write_asset_map(directory, "ASSETMAP")
    return directory / "cpl.xml"


def write_atoms(programme, picture, sound, frames):
    options = ("-an", *MPEG2, "-timecode", "10:00:00:00", "-f", "mxf_opatom")
    write_reel(programme, picture, frames, *options, has_handles=False)
    write_sound_atom(programme, sound, frames, has_handles=False)


def write_op_atom(directory, programme):
    frames = range(split_reels(programme)[1].stop)
    write_atoms(programme, directory / "clipV1.mxf", directory / "clipA1.mxf", frames)
    return directory / "clipV1#.mxf"


def write_p2(directory, programme):
    """One recording that spans two clips."""
    contents, names = directory / "CONTENTS", ["0001AB", "0002CD", ""]
    (contents / "CLIP").mkdir(parents=True)
    for frames, name, following in zip(split_reels(programme), names, names[1:], strict=False):
        write_atoms(
            programme, contents / f"VIDEO/{name}.MXF", contents / f"AUDIO/{name}00.MXF", frames
        )
        (contents / f"CLIP/{name}.XML").write_text(
            '<P2Main xmlns="urn:schemas-Professional-Plug-in:P2:ClipMetadata:v3.1"><ClipContent>'
            f"<Relation><Connection><Next><ClipName>{following}</ClipName></Next></Connection>"
            "</Relation><EssenceList><Video/><Audio/></EssenceList>"
            f"<ClipMetadata><UserClipName>{TITLE}</UserClipName></ClipMetadata></ClipContent></P2Main>"
        )
    return contents / "VIDEO/0001AB#.MXF"


def write_dvd(directory, programme):
    """Title 1 is a short extra. Title 2 has two cells, and a VOB boundary inside the first."""
    directory.mkdir(parents=True)
    first, second = split_reels(programme)
    options = ("-target", "pal-dvd", "-aspect", "16:9", "-b:v", "4M")
    clips = [
        write_reel(programme, directory / f"{index}.mpg", frames, *options, has_handles=False)
        for index, frames in enumerate((range(RATE), first, second))
    ]
    (project := directory / "dvd.xml").write_text(
        f'<dvdauthor><vmgm/><titleset><titles><pgc><vob file="{clips[0]}"/></pgc>'
        f'<pgc><vob file="{clips[1]}"/><vob file="{clips[2]}"/></pgc>'
        "</titles></titleset></dvdauthor>"
    )
    command = ["dvdauthor", "-o", directory, "-x", project]
    subprocess.run(
        command, env=os.environ | {"VIDEO_FORMAT": "PAL"}, check=True, capture_output=True
    )
    for path in (*clips, project):
        path.unlink()
    data = (directory / "VIDEO_TS/VTS_01_1.VOB").read_bytes()
    boundary = len(data) // 2048 // 3 * 2048
    (directory / "VIDEO_TS/VTS_01_1.VOB").write_bytes(data[:boundary])
    (directory / "VIDEO_TS/VTS_01_2.VOB").write_bytes(data[boundary:])
    return directory / "VIDEO_TS/VIDEO_TS.IFO"


def write_iso(directory, programme):
    disc = write_dvd(directory / ".disc", programme).parents[1]
    subprocess.run(
        ["genisoimage", "-quiet", "-udf", "-o", directory / "disc.iso", disc], check=True
    )
    return directory / "disc.iso"


def write_bluray(directory, programme):
    root, items = directory / "BDMV", b""
    for number, frames in enumerate(split_reels(programme), 1):
        path = write_reel(
            programme, root / f"STREAM/0000{number}.m2ts", frames, *H264, "-c:a", "ac3"
        )
        with av.open(path) as container:
            first_s = next(container.decode(video=0)).time + HEAD_FRAMES / RATE
        ticks = (round(time_s * 45_000) for time_s in (first_s, first_s + len(frames) / RATE))
        items += struct.pack(">H5s4sHBII12x", 32, b"0000%d" % number, b"M2TS", 1, 0, *ticks)
    (root / "PLAYLIST").mkdir()
    (root / "index.bdmv").write_bytes(b"INDX0200")
    playlist = b"MPLS0200" + struct.pack(">I28xI2xHH", 40, len(items) + 6, 2, 0) + items
    for name in ("00000.mpls", "00001.mpls"):  # discs often repeat a playlist
        (root / "PLAYLIST" / name).write_bytes(playlist)
    return root / "PLAYLIST/00000.mpls"


def write_hls(directory, programme):
    directory.mkdir(parents=True)
    options = ("-c:a", "aac", "-hls_time", 1, "-hls_playlist_type", "vod")
    run_ffmpeg("-i", programme, *H264, *options, directory / "index.m3u8")
    return directory / "index.m3u8"


def write_hls_renditions(directory, programme):
    """A master playlist, fragmented MP4, sound and subtitles apart, and a worse variant."""
    directory.mkdir(parents=True)
    run_ffmpeg(
        *("-i", programme, "-map", "0:v", "-map", "0:v", "-map", "0:a", *H264, "-c:a", "aac"),
        *("-filter:v:1", "negate,scale=160:90", "-hls_time", 1, "-hls_playlist_type", "vod"),
        *("-hls_segment_type", "fmp4", "-var_stream_map", "v:0,name:high v:1,name:low a:0,name:en"),
        directory / "%v/media.m3u8",
    )
    starts_s = [reel.start / RATE + LINE_OFFSET_S for reel in split_reels(programme)]
    cues = [
        f"{start_s // 60:02.0f}:{start_s % 60:06.3f} --> {(start_s + 1) // 60:02.0f}:"
        f"{(start_s + 1) % 60:06.3f}\nReel {number}\n\n"
        for number, start_s in enumerate(starts_s, 1)
    ]
    (directory / "0.vtt").write_text(f"WEBVTT\n\n{cues[0]}")
    (directory / "1.vtt").write_text(f"WEBVTT\n\n{''.join(cues)}")
    (directory / "text.m3u8").write_text(
        "#EXTM3U\n#EXTINF:2,\n0.vtt\n#EXTINF:9,\n1.vtt\n#EXT-X-ENDLIST\n"
    )
    (directory / "master.m3u8").write_text(
        '#EXTM3U\n#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="en",URI="en/media.m3u8"\n'
        '#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="en",LANGUAGE="en",URI="text.m3u8"\n'
        '#EXT-X-STREAM-INF:BANDWIDTH=100,AUDIO="a",SUBTITLES="s"\nlow/media.m3u8\n'
        '#EXT-X-STREAM-INF:BANDWIDTH=900,AUDIO="a",SUBTITLES="s"\nhigh/media.m3u8\n'
    )
    return directory / "master.m3u8"


def write_sequence(directory, programme, suffix, *options):
    """The frames are numbered from 10:00:00:00. Only the WAV's duration gives their rate."""
    directory.mkdir(parents=True)
    pattern = directory / f"reel.%07d.{suffix}"
    run_ffmpeg("-i", programme, *options, "-start_number", 36_000 * RATE, pattern)
    run_ffmpeg("-i", programme, *PCM, directory / "mix.wav")
    return directory / f"reel.#.{suffix}"


TO_LINEAR_LIGHT = "format=gbrp16,lutrgb=r=gammaval(2.2):g=gammaval(2.2):b=gammaval(2.2)"
WRITERS = {
    "imf": write_imf,
    "dcp": write_dcp,
    "op-atom": write_op_atom,
    "p2": write_p2,
    "dvd": write_dvd,
    "iso": write_iso,
    "bluray": write_bluray,
    "hls": write_hls,
    "hls-renditions": write_hls_renditions,
    "dpx": lambda *paths: write_sequence(*paths, "dpx", "-pix_fmt", "gbrp10le"),
    "exr": lambda *paths: write_sequence(*paths, "exr", "-vf", TO_LINEAR_LIGHT, "-format", "half"),
    "tiff": lambda *paths: write_sequence(
        *paths, "tif", "-pix_fmt", "rgb24", "-compression_algo", "raw"
    ),
    "j2c": lambda *paths: write_sequence(*paths, "j2c", *JPEG2000),
}
