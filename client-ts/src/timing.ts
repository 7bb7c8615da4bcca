/** Clocks, pauses and taking turns. Every duration in the client is in seconds. */

import { setTimeout } from "node:timers/promises";

/** The monotonic clock. */
export function now(): number {
  return performance.now() / 1000;
}

export function sleep(seconds: number, signal?: AbortSignal): Promise<void> {
  return setTimeout(Math.max(seconds, 0) * 1000, undefined, { signal });
}

/** Starts a stopwatch. The monotonic clock stands still while a machine sleeps, and the other can be set back. */
export function stopwatch(): () => number {
  const [monotonic, wall] = [now(), Date.now()];
  return () => Math.max(now() - monotonic, (Date.now() - wall) / 1000);
}

/** Runs the tasks of each key one after another. */
export class Locks {
  readonly #last = new Map<string, Promise<unknown>>();

  async run<T>(key: string, task: () => Promise<T>): Promise<T> {
    const running = (this.#last.get(key) ?? Promise.resolve()).then(task, task);
    this.#last.set(key, running);
    try {
      return await running;
    } finally {
      if (this.#last.get(key) === running) this.#last.delete(key);
    }
  }

  get busy(): boolean {
    return this.#last.size > 0;
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.#last.values());
  }
}
