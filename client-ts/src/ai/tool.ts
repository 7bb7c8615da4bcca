/** An AI SDK tool whose effect goes through Casekeep. */

import type { JSONValue, ModelMessage, Tool, ToolExecutionOptions } from "ai";

import { BINDING_OPTIONS, type BindingOptions, BoundCall, checkBinding } from "../binding.js";
import { checkCall, type EffectOptions } from "../calls.js";
import type { Case } from "../case.js";
import { EffectRunner } from "../effect-runner.js";
import type { SentEffect } from "../effects.js";
import { CasekeepError } from "../errors.js";
import { awaited, isNote, type Note, outputOf, toolError, type Waiting } from "./answers.js";
import { Conversation } from "./conversation.js";
import { pausedCalls } from "./messages.js";

export type ToolGuardOptions<Input, Output> = BindingOptions<Input> & EffectOptions<Output>;

/** What the tool's own `execute` gets. Pass `idempotencyKey` on to the destination. */
export type ToolCallOptions = ToolExecutionOptions & { idempotencyKey?: string };

type Check = (input: unknown, toolCallId: string, messages: ModelMessage[]) => Promise<Waiting | undefined>;

/** By a guarded tool's `execute`, which a copy of the tool shares: what a call of it must wait for. */
export const checks = new WeakMap<object, Check>();

/** The same tool to the model. Each of its calls runs once, and only as approved. One that must wait pauses the run. */
export function guardedTool<Input extends object, Output>(
  held: Case,
  tool: Tool<Input, Output>,
  options: ToolGuardOptions<NoInfer<Input>, NoInfer<Output>>,
): Tool<Input, Output | Note> {
  // The SDK's conditional types do not resolve for a type parameter.
  const { execute: original, toModelOutput, needsApproval, ...rest } = tool as Tool<object, unknown>;
  if (!original) throw new TypeError("Only a tool that has `execute` can be guarded.");
  if (needsApproval) throw new TypeError("Casekeep's policy says which calls need approval. Remove `needsApproval`.");
  checkCall(original, options, BINDING_OPTIONS);
  checkBinding(options);
  const { session } = held;
  const description = options.description ?? (rest.description?.trim().split("\n")[0] || undefined);

  const bind = (input: unknown, context: ToolExecutionOptions) => {
    const send = (args: Input, { idempotencyKey }: SentEffect) => {
      const given: ToolCallOptions = { ...context, idempotencyKey };
      return original.call(tool, args, given) as Output | PromiseLike<Output>;
    };
    return new BoundCall(send, input as Input, options, { fromModel: true, warn: session.transport.warn });
  };

  const find = async (call: BoundCall<Input, Output>, { toolCallId, messages, abortSignal }: ToolExecutionOptions) => {
    const signal = AbortSignal.any([abortSignal, options.signal].filter((each) => each !== undefined));
    const conversation = new Conversation(held, call.asked, toolCallId, messages);
    const outcome = await conversation.outcome();
    const runner = new EffectRunner(session, outcome, call, { ...options, description, signal });
    return { runner, outcome, key: conversation.key };
  };

  const check: Check = async (input, toolCallId, messages) => {
    const context = { toolCallId, messages };
    try {
      await (await find(bind(input, context), context)).runner.prepare();
    } catch (error) {
      // A value that the model got wrong is for the model to hear, from `execute`.
      if (error instanceof RangeError) return undefined;
      if (!(error instanceof CasekeepError)) throw error;
      const waitsFor = awaited(error);
      return waitsFor && { for: waitsFor, toolCallId, error };
    }
    return undefined;
  };

  const execute = async (input: object, context: ToolExecutionOptions) => {
    let call: BoundCall<Input, Output> | undefined;
    let found: Awaited<ReturnType<typeof find>> | undefined;
    try {
      call = bind(input, context);
      found = await find(call, context);
      return outputOf(await found.runner.run(), call.asked, found.outcome, found.key);
    } catch (error) {
      throw toolError(error, call?.secrets ?? [], found?.outcome);
    }
  };
  checks.set(execute, check);

  const guarded: Tool<object, unknown> = {
    ...rest,
    // A note would not fit the tool's own.
    outputSchema: undefined,
    execute,
    // The SDK asks again when it resumes a paused call, and denies the call unless the answer is still yes.
    needsApproval: async (input, { toolCallId, messages }) =>
      pausedCalls(messages).some(({ call }) => call.toolCallId === toolCallId) ||
      (await check(input, toolCallId, messages)) !== undefined,
    toModelOutput:
      toModelOutput &&
      ((given) =>
        isNote(given.output) ? { type: "json", value: given.output as unknown as JSONValue } : toModelOutput(given)),
  };
  return guarded as Tool<Input, Output | Note>;
}
