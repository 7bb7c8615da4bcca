/** Reading the event feed, and waiting on it. */

import { Unavailable } from "./errors.js";
import { now, sleep } from "./timing.js";
import type { Transport } from "./transport.js";
import type { Input, Schemas } from "./types.js";

// The least time between requests, for when the server does not hold them.
const FIRST_PAUSE = 0.1;
const MAX_PAUSE = 1;
// Some proxies give up on a reply after 30 seconds. The times differ, so that waiters drift apart after an outage.
const holdSeconds = () => 24 + 4 * Math.random();

type Query = NonNullable<Input<"get", "/events">["query"]>;
type Page = Schemas["Feed"];

export type EventOptions = Omit<Query, "wait" | "stamp"> & {
  /** If there are no events, the seconds to wait for one. */
  wait?: number;
  signal?: AbortSignal;
};

export interface EventPage {
  events: Schemas["FeedEvent"][];
  /** Pass it as `after` to get what follows. */
  cursor: string;
}

export async function readEvents(transport: Transport, options: EventOptions): Promise<EventPage> {
  const { wait = 0, signal, ...query } = options;
  const { results, cursor } = await nextNews(transport, query, now() + wait, signal);
  return { events: results, cursor };
}

/** Waits while something holds of a case, and returns whether it ended in time. An outage does not end the wait. */
export async function waitWhile(
  transport: Transport,
  holds: () => Promise<boolean>,
  { caseId, until, signal }: { caseId: string; until: number; signal?: AbortSignal },
): Promise<boolean> {
  let page: Page | undefined;
  do {
    try {
      // The cursor and the stamp are taken before the case is read, so that no change falls between them.
      page = page
        ? await nextNews(transport, { after: page.cursor, case: caseId, stamp: page.stamp ?? undefined }, until, signal)
        : await request(transport, { after: "now", case: caseId }, 0);
      if (!(await holds())) return true;
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      page = undefined;
      await sleep(Math.min(until - now(), MAX_PAUSE), signal);
    }
  } while (now() < until);
  return false;
}

/** The first page with events, or with another stamp than the query's. When the time is up, an empty one. */
async function nextNews(transport: Transport, query: Query, until: number, signal?: AbortSignal): Promise<Page> {
  for (let pause = FIRST_PAUSE; ; pause = Math.min(pause * 2, MAX_PAUSE)) {
    const askedAt = now();
    const page = await request(transport, query, Math.min(until - askedAt, holdSeconds()), signal);
    if (page.results.length || (query.stamp && query.stamp !== page.stamp)) return page;
    if (!page.next) {
      if (!(now() < until)) return page;
      await sleep(Math.min(askedAt + pause, until) - now(), signal);
    }
    query = { ...query, after: page.cursor };
  }
}

/** One page, which the server may hold for `wait` seconds. If that fails, it is asked for in the ordinary way. */
async function request(transport: Transport, query: Query, wait: number, signal?: AbortSignal): Promise<Page> {
  // If a held reply were lost, "now" would be a later time when it was asked again.
  if (wait > 0 && query.after !== "now") {
    try {
      return await transport.request("get", "/events", { query: { ...query, wait } }, { heldFor: wait, signal });
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
    }
  }
  return transport.request("get", "/events", { query });
}
