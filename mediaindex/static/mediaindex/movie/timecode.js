// Source timecode. A port of analysis.core.timecode; a browser test checks that both agree.
const ROUNDING_S = 0.002;

export class Timecode {
  constructor({ rate: [numerator, denominator], start_frame, drop_frame }) {
    this.rate = numerator / denominator;
    this.nominalRate = Math.max(1, Math.round(this.rate));
    this.start = start_frame;
    this.droppedPerMinute = drop_frame ? this.nominalRate / 15 : 0;
  }

  toFrame(seconds) {
    return Math.floor((seconds + ROUNDING_S) * this.rate);
  }

  toSeconds(frame) {
    return frame / this.rate;
  }

  /** The frame's timecode as a count of labels, including those that drop-frame skips. */
  toLabelNumber(frame) {
    const { nominalRate, droppedPerMinute } = this;
    const count = this.start + frame;
    const shortMinute = 60 * nominalRate - droppedPerMinute;
    const tenMinutes = 10 * shortMinute + droppedPerMinute;
    const shortMinutes = Math.floor(
      Math.max(0, (count % tenMinutes) - droppedPerMinute) / shortMinute,
    );
    return count + droppedPerMinute * (9 * Math.floor(count / tenMinutes) + shortMinutes);
  }

  /** The frame with label `number`, or with the next label if drop-frame skips that one. */
  fromLabelNumber(number) {
    const minutes = Math.floor(number / (60 * this.nominalRate));
    const firstOfMinute =
      minutes * 60 * this.nominalRate + (minutes % 10 ? this.droppedPerMinute : 0);
    return (
      Math.max(number, firstOfMinute) -
      this.droppedPerMinute * (minutes - Math.floor(minutes / 10)) -
      this.start
    );
  }

  format(frame) {
    const number = this.toLabelNumber(frame);
    const seconds = Math.floor(number / this.nominalRate);
    const fields = [
      (seconds / 3600) % 24,
      (seconds / 60) % 60,
      seconds % 60,
      number % this.nominalRate,
    ];
    const [h, m, s, f] = fields.map((field) => String(Math.floor(field)).padStart(2, "0"));
    return `${h}:${m}:${s}${this.droppedPerMinute ? ";" : ":"}${f}`;
  }

  /** The frame index for timecode `text`, or null if it is invalid. Separators are optional. */
  parse(text) {
    const match = text.trim().match(/^(\d\d?)\D?(\d\d)\D?(\d\d)\D?(\d\d\d??)$/);
    if (!match) return null;
    const [h, m, s, f] = match.slice(1).map(Number);
    if (h > 23 || m > 59 || s > 59 || f >= this.nominalRate) return null;
    const getFrameOnDay = (day) =>
      this.fromLabelNumber((((24 * day + h) * 60 + m) * 60 + s) * this.nominalRate + f);
    // The timecode may wrap at midnight.
    return getFrameOnDay(0) < 0 ? getFrameOnDay(1) : getFrameOnDay(0);
  }
}
