// Ranges of a movie's frames, played end to end. Maps between source and output frame indices.
export class Splice {
  /** `ranges` are sorted, disjoint and not empty: `{ first, end }`, with an exclusive end. */
  constructor(ranges) {
    let position = 0;
    this.ranges = ranges.map(({ first, end }) => {
      position += end - first;
      return { first, end, position: position - (end - first) };
    });
    this.frameCount = position;
    this.first = ranges[0].first;
    this.last = ranges.at(-1).end - 1;
  }

  /** A frame that is left out maps to the next one that is kept, or to the last. */
  toOutput(frame) {
    const range = this.ranges.find(({ end }) => frame < end);
    return range ? range.position + Math.max(0, frame - range.first) : this.frameCount - 1;
  }

  toSource(index) {
    const range = this.ranges.findLast(({ position }) => position <= index);
    return range ? Math.min(range.first + index - range.position, this.last) : this.first;
  }

  /** Return a source for `Stream`, whose chunks the server encodes from these ranges. */
  createSource(playback, rate, { chunkFrames = playback.chunk_frames, size } = {}) {
    const getChunkUrl = (index) => {
      const [start, stop] = [index * chunkFrames, (index + 1) * chunkFrames];
      const frames = this.ranges.flatMap(({ first, end, position }) => {
        const low = first + Math.max(0, start - position);
        const high = Math.min(end, first + stop - position);
        return low < high ? `${low}-${high}` : [];
      });
      return `${playback.excerpt_url}&frames=${frames}&at=${start}${size ? `&size=${size}` : ""}`;
    };
    const { frameCount } = this;
    return { mediaType: playback.media_type, rate, frameCount, chunkFrames, getChunkUrl };
  }
}
