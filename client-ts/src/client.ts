/** The client. One serves any number of cases at once. */

import { Case } from "./case.js";
import { NotFound } from "./errors.js";
import { type EventOptions, type EventPage, readEvents } from "./feed.js";
import { SessionPool } from "./session.js";
import { type ClientOptions, Transport } from "./transport.js";
import type { Input, Method, Reply, Route, Schemas } from "./types.js";

/** A workflow and your own reference, with an `objective` to open the case if there is none. Or a known case's ID. */
type Task = (Partial<Schemas["NewCase"]> & { workflow: string; reference: string }) | { id: string };

export type CaseOptions = Task & Schemas["ResumeRequest"];

export class Client {
  readonly #transport: Transport;
  readonly #sessions: SessionPool;

  constructor(options: ClientOptions = {}) {
    this.#transport = new Transport(options);
    this.#sessions = new SessionPool(this.#transport);
  }

  /** Opens or resumes a case, and holds its lease while `work` runs. */
  async case<T>(options: CaseOptions, work: (held: Case) => T | PromiseLike<T>): Promise<T> {
    const held = await this.hold(options);
    try {
      return await work(held);
    } finally {
      await held.release();
    }
  }

  /** Opens or resumes a case, and holds its lease until `release()` or the end of an `await using`. */
  async hold({ takeover, provider, model, ...task }: CaseOptions): Promise<Case> {
    const [session, record] = await this.#sessions.enter(await this.#find(task), { takeover, provider, model });
    return new Case(session, record, () => this.#sessions.leave(session));
  }

  /** The next events after a cursor, or after "now". */
  events(options: EventOptions = {}): Promise<EventPage> {
    return readEvents(this.#transport, options);
  }

  /** Calls any route, named as in the OpenAPI document but without `/api/v1`. */
  request<M extends Method, R extends Route<M>>(method: M, route: R, input: Input<M, R>): Promise<Reply<M, R>> {
    return this.#transport.request(method, route, input);
  }

  async #find(task: Task): Promise<string> {
    if ("id" in task && Object.keys(task).length === 1) {
      if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(task.id)) return task.id.toLowerCase();
      throw new TypeError("A case's `id` is a UUID. For a name of your own, use `reference`.");
    }
    if ("id" in task || !task.workflow || !task.reference) {
      throw new TypeError(
        "Give a `workflow` and your own `reference` for the task, by which a restarted worker finds the same case. " +
          "Or give a case's `id` alone.",
      );
    }
    const { workflow, reference, objective } = task;
    if (objective !== undefined) return (await this.request("post", "/cases", { body: { ...task, objective } })).id;
    const [found] = (await this.request("get", "/cases", { query: { workflow, reference } })).results;
    if (!found) throw new NotFound(`No case in “${workflow}” has that reference. To open one, give its \`objective\`.`);
    return found.id;
  }
}
