/** An AI SDK agent whose refunds go through Casekeep. */

import { generateText, type LanguageModel, type ModelMessage, stepCountIs, tool } from "ai";
import { Client } from "casekeep-client";
import { guardedTool, resume } from "casekeep-client/ai";
import { z } from "zod";

/** Takes a ticket's conversation as far as it can go. Save the messages that it returns, and call it again with them. */
export function work(model: LanguageModel, shopUrl: string, workflow: string, ticket: string, saved: ModelMessage[]) {
  const refund = tool({
    description: "Refund an order.",
    inputSchema: z.object({ order: z.string(), amount: z.string() }),
    execute: async ({ order, amount }): Promise<unknown> => {
      const headers = { "Content-Type": "application/json" };
      const body = JSON.stringify({ reference: order, amount });
      const response = await fetch(shopUrl, { method: "POST", headers, body });
      if (!response.ok) throw new Error(`The shop answered ${response.status}.`);
      return response.json();
    },
  });

  return new Client().case(
    { workflow, reference: ticket, objective: "Settle a return", open_ended: true, takeover: true },
    async (held) => {
      const tools = {
        refund: guardedTool(held, refund, { action: "refund", destination: "shop", subject: "order", currency: "USD" }),
      };
      const { messages, waiting } = await resume(saved, tools);
      if (waiting.length) return saved;

      const system = (await held.brief()).text;
      const { response } = await generateText({ model, system, tools, messages, stopWhen: stepCountIs(10) });
      return [...messages, ...response.messages];
    },
  );
}
