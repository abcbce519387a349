// DOM and formatting helpers for the review panel.
import { timecode, tracks } from "./data.js";

export const getElement = (id) => document.getElementById(id);
export const getField = (parent, name) => parent.querySelector(`[data-field="${name}"]`);

export const createElement = (tag, properties) =>
  Object.assign(document.createElement(tag), properties);

export const formatTime = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const formatConcepts = (names) =>
  names.map((name) => tracks.get(name)?.label ?? name).join(", ");

export const formatLength = ({ first, end }) => formatDuration(timecode.toSeconds(end - first));

export function formatDuration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const wholeSeconds = Math.round(seconds);
  return `${Math.floor(wholeSeconds / 60)} min ${String(wholeSeconds % 60).padStart(2, "0")} s`;
}
