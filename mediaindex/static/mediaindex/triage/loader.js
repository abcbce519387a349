// Fetches the chunks of many tiles a few at a time, so that the server's encoders aren't swamped.
import { fetchChunk } from "../movie/stream.js";

const MAX_CONCURRENT_REQUESTS = 3;
const queues = { visible: [], prefetched: [] };
let activeCount = 0;

function startNext() {
  const start = activeCount < MAX_CONCURRENT_REQUESTS && (queues.visible.shift() ?? queues.prefetched.shift());
  if (start) start();
}

function enqueueFetch(queue, url, signal) {
  return new Promise((resolve, reject) => {
    queue.push(async () => {
      activeCount += 1;
      await (signal.aborted ? Promise.reject(signal.reason) : fetchChunk(url)).then(resolve, reject);
      activeCount -= 1;
      startNext();
    });
    startNext();
  });
}

export const fetchVisibleChunk = (url, signal) => enqueueFetch(queues.visible, url, signal);

/** Load `url` into the HTTP cache, once no visible tile is waiting. */
export const prefetchChunk = (url, signal) =>
  enqueueFetch(queues.prefetched, url, signal).catch(() => {});
