/** One request to Casekeep, repeated under one Idempotency-Key until it is answered. */

import { randomUUID } from "node:crypto";

import { CasekeepError, errorOf, type Problem, Unavailable } from "./errors.js";
import { now, sleep } from "./timing.js";
import type { Input, Method, Reply, Route } from "./types.js";
import { isPlainObject } from "./values.js";

const FIRST_PAUSE = 0.1;
const MAX_PAUSE = 3;

export interface ClientOptions {
  /** By default, CASEKEEP_URL. */
  url?: string;
  /** By default, CASEKEEP_TOKEN. */
  token?: string;
  /** Seconds to wait for one answer. By default, 30. */
  timeout?: number;
  /** Seconds to keep repeating a request. By default, 15. */
  retryFor?: number;
  fetch?: (url: URL, request: RequestInit) => Promise<Response>;
  /** Is told of what went wrong without stopping a call, such as a late report. By default, `console.warn`. */
  warn?: (message: string) => void;
}

interface AnyInput {
  path?: Record<string, string | number>;
  query?: Record<string, string | number | boolean | string[] | null | undefined>;
  body?: unknown;
  idempotencyKey?: string;
}

/** For a request whose reply the server may keep back. It is sent once. */
interface Holding {
  /** These seconds do not count toward the timeout. */
  heldFor?: number;
  signal?: AbortSignal;
}

export class Transport {
  readonly url: string;
  readonly warn: (message: string) => void;
  readonly #token: string;
  readonly #timeout: number;
  readonly #retryFor: number;
  readonly #fetch: NonNullable<ClientOptions["fetch"]>;

  constructor(options: ClientOptions) {
    this.url = (options.url ?? process.env.CASEKEEP_URL ?? "").trim().replace(/(\/api\/v1)?\/*$/, "");
    this.#token = (options.token ?? process.env.CASEKEEP_TOKEN ?? "").trim();
    if (!/^https?:\/\//.test(this.url) || !URL.canParse(this.url)) {
      throw new TypeError("Pass `url`, or set CASEKEEP_URL, to Casekeep's address, with its http:// or https://.");
    }
    if (!/^[!-~]+$/.test(this.#token)) {
      throw new TypeError("Pass `token`, or set CASEKEEP_TOKEN, to what `casekeep add_token NAME` prints.");
    }
    this.#timeout = options.timeout ?? 30;
    this.#retryFor = options.retryFor ?? 15;
    if (!(this.#timeout > 0 && this.#timeout <= 86_400 && this.#retryFor >= 0)) {
      throw new RangeError("`timeout` is seconds, above 0 and at most a day. `retryFor` is seconds, 0 or more.");
    }
    this.#fetch = options.fetch ?? fetch;
    this.warn = options.warn ?? console.warn;
  }

  async request<M extends Method, R extends Route<M>>(
    method: M,
    route: R,
    input: Input<M, R>,
    holding: Holding = {},
  ): Promise<Reply<M, R>> {
    const { body, idempotencyKey = randomUUID(), ...parameters } = input as AnyInput;
    const url = this.#address(route, parameters);
    const request: RequestInit = {
      method: method.toUpperCase(),
      body: method === "get" ? undefined : JSON.stringify(body ?? {}),
      redirect: "manual",
      headers: {
        Authorization: `Bearer ${this.#token}`,
        "Content-Type": "application/json",
        // Casekeep gives a reviewer's edit only to a client that says that it applies one.
        "User-Agent": "casekeep-client (edits)",
        ...(method === "post" && { "Idempotency-Key": idempotencyKey }),
      },
    };
    const giveUpAt = now() + this.#retryFor;
    for (let pause = 0; ; pause = Math.min(Math.max(FIRST_PAUSE, pause * 2), MAX_PAUSE)) {
      try {
        return (await this.#exchange(url, request, holding)) as Reply<M, R>;
      } catch (error) {
        if (!isTemporary(error) || holding.heldFor) throw error;
        const wait = Math.max(error.problem?.retry_after ?? 0, (pause * (1 + Math.random())) / 2);
        // The first repeat is at once and unconditional: the server may only have closed an idle connection.
        if (wait && now() + wait > giveUpAt) throw error;
        await sleep(wait);
      }
    }
  }

  #address(route: string, { path = {}, query = {} }: AnyInput): URL {
    const filled = route.replace(/\{(\w+)\}/g, (_, name: string) => {
      const value = String(path[name] ?? "");
      // A URL drops these segments, which would make it another route.
      if (/^\.{0,2}$/.test(value)) throw new TypeError(`${route} needs \`${name}\`, which cannot be empty or dots.`);
      return encodeURIComponent(value);
    });
    const url = new URL(`${this.url}/api/v1${filled}`);
    for (const [name, value] of Object.entries(query)) {
      for (const each of [value ?? []].flat()) url.searchParams.append(name, String(each));
    }
    return url;
  }

  async #exchange(url: URL, request: RequestInit, { heldFor = 0, signal: stop }: Holding): Promise<unknown> {
    const timeout = AbortSignal.timeout(Math.ceil((this.#timeout + heldFor) * 1000));
    let response: Response, text: string;
    try {
      const signal = stop ? AbortSignal.any([timeout, stop]) : timeout;
      response = await this.#fetch.call(undefined, url, { ...request, signal });
      text = await response.text();
    } catch (cause) {
      // A pause throws the error that an abort gives everywhere else.
      if (stop?.aborted) await sleep(0, stop);
      // Reading `timeout` here also keeps it from being collected, since `any` holds it only weakly.
      const what = timeout.aborted ? "answer in time" : "answer";
      throw new Unavailable(`Casekeep did not ${what} at ${this.url}. Check that it is running.`, { cause });
    }
    const reply = response.status === 204 ? {} : parseObject(text);
    if (reply && response.ok) return reply;
    const problem: Problem =
      typeof reply?.code === "string" && typeof reply.detail === "string"
        ? { ...reply, detail: reply.detail }
        : { detail: `${this.url} answered HTTP ${response.status}, but not as Casekeep does. Check the address.` };
    const retryAfter = Number(response.headers.get("Retry-After"));
    throw errorOf(response.status, retryAfter > 0 ? { ...problem, retry_after: retryAfter } : problem);
  }
}

function isTemporary(error: unknown): error is CasekeepError {
  return error instanceof Unavailable || (error instanceof CasekeepError && error.code === "idempotency_in_progress");
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const parsed: unknown = JSON.parse(text);
    return isPlainObject(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}
