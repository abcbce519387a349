// Runs requests one at a time, in order. A failure cancels all that are still queued.
export class RequestQueue {
  #tail = Promise.resolve();
  #generation = 0;

  /** `onFailure` is awaited with a task's error before any later task runs. */
  constructor(onFailure) {
    this.onFailure = onFailure;
  }

  /** Resolves to whether `task` ran and succeeded. */
  enqueue(task) {
    const generation = this.#generation;
    this.#tail = this.#tail.then(async () => {
      if (generation !== this.#generation) return false;
      try {
        await task();
        return true;
      } catch (error) {
        await this.onFailure(error);
        return false;
      }
    });
    return this.#tail;
  }

  cancelQueued() {
    this.#generation += 1;
  }
}
