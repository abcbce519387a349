// The commands that move the player and the timeline, on every page that has them.
import { frameCount, shots, timecode } from "./data.js";
import { getElement } from "./format.js";

/** `withSelection(action)` returns a command that calls `action({ first, end })`, if selected. */
export function createTransportCommands(player, timeline, withSelection) {
  getElement("reveal-all")?.addEventListener("change", () => player.render());
  return {
    "play-pause": () => (player.speed ? player.stop() : player.play()),
    "shuttle-back": () => player.shuttle(-1),
    "shuttle-forward": () => player.shuttle(1),
    stop: () => player.stop(),
    "previous-frame": () => player.step(-1),
    "next-frame": () => player.step(1),
    "previous-second": () => player.step(-timecode.nominalRate),
    "next-second": () => player.step(timecode.nominalRate),
    "previous-shot": () => player.seek(shots.starts[shots.findIndex(player.frame - 1)] ?? 0),
    "next-shot": () => player.seek(shots.starts[shots.findIndex(player.frame) + 1] ?? player.frame),
    "play-scene": withSelection(({ first, end }) => player.playRange(first, end - 1)),
    "go-to-in": withSelection(({ first }) => player.step(first - player.frame)),
    "go-to-out": withSelection(({ end }) => player.step(end - 1 - player.frame)),
    start: () => player.seek(0),
    end: () => player.seek(frameCount - 1),
    "type-timecode": () => getElement("timecode").focus(),
    reveal: () => player.reveal(),
    "reveal-all": () => getElement("reveal-all")?.click(),
    mute: () => player.toggleMute(),
    "full-screen": () => player.toggleFullScreen(),
    retry: () => player.stream.retry(),
    "zoom-in": () => timeline.zoom(2),
    "zoom-out": () => timeline.zoom(1 / 2),
    "zoom-fit": () => timeline.zoom(0),
    help: () => getElement("help").showModal(),
  };
}
