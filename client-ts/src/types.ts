/** The API's shapes, by their names in the OpenAPI document. `openapi.ts` is generated from it at each build. */

import type { components, paths } from "./openapi.js";

export type Schemas = components["schemas"];
export type Attempt = Schemas["AttemptView"];
export type Blocker = Schemas["BlockerDetails"];
export type Outcome = Schemas["OutcomeView"];
export type Proposal = Schemas["ProposalView"];
export type RecoveryRecord = Schemas["RecoveryRecord"];

export type Method = "get" | "post" | "put" | "delete";

type Routes = { [Path in keyof paths as Path extends `/api/v1${infer Route}` ? Route : never]: paths[Path] };

/** The routes that take a method, without `/api/v1`. */
export type Route<M extends Method> = {
  [R in keyof Routes]: Routes[R][M] extends { responses: unknown } ? R : never;
}[keyof Routes];

type Operation<M extends Method, R> = R extends keyof Routes ? Routes[R][M] : never;
type JsonOf<Message> = Message extends { content: { "application/json": infer Json } } ? Json : never;
type BodyOf<Op> = Op extends { requestBody?: infer Request } ? JsonOf<Request> : never;

/** A request's `path` and `query` parameters, and its `body`. */
export type Input<M extends Method, R> = (Operation<M, R> extends { parameters: infer Given }
  ? Omit<Given, "header" | "cookie">
  : never) & { body?: BodyOf<Operation<M, R>>; idempotencyKey?: string };

export type Reply<M extends Method, R> =
  Operation<M, R> extends { responses: infer Replies } ? JsonOf<Replies[keyof Replies & (200 | 201 | 202)]> : never;
