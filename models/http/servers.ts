/**
 * What vLLM, SGLang and llama.cpp add to the OpenAI API: token ids, log-probs and decoding constraints.
 * Each is told to sample from the whole distribution, since their defaults cut it short. Log-probs are
 * kept only where they are those of the distribution that was sampled.
 */
import { z } from "zod";
import type { Constraint } from "../../core/types.ts";
import type { ModelReply, ModelRequest } from "../model.ts";

const Ids = z.array(z.int()).nullish();

export const Completion = z.object({
  prompt_token_ids: Ids,
  usage: z.object({ prompt_tokens: z.int(), completion_tokens: z.int() }).nullish(),
  choices: z
    .array(
      z.object({
        // SGLang ends a request that it dropped with "abort", and vLLM one that broke with "error".
        finish_reason: z
          .string()
          .refine((reason) => reason !== "abort" && reason !== "error", "the server gave the request up")
          .nullish(),
        message: z.object({
          content: z.string().nullish(),
          tool_calls: z
            .array(
              z.object({
                id: z.string().nullish(),
                function: z.object({ name: z.string(), arguments: z.string().nullish() }),
              }),
            )
            .nullish(),
        }),
        prompt_token_ids: Ids,
        token_ids: Ids,
        response_token_ids: Ids,
        logprobs: z
          .object({
            content: z
              .array(
                z.object({
                  id: z.int().nullish(),
                  logprob: z.number().nullish(),
                  prob: z.number().nullish(),
                }),
              )
              .nullish(),
          })
          .nullish(),
      }),
    )
    .min(1),
});

type Completion = z.output<typeof Completion>;
type Tokens = Pick<ModelReply, "promptIds" | "completionIds" | "logprobs">;

/** Posts to a route beside /v1. */
export type Post = (route: string, body: object) => Promise<unknown>;

export interface Server {
  fields(request: ModelRequest): object;
  tokens(completion: Completion, request: ModelRequest, body: object, post: Post): Tokens | Promise<Tokens>;
}

/** vLLM's stand-in for a log-prob that it does not have. */
const SENTINEL = -9999;

/** Ids count only if there are as many as the server billed, and log-probs only if each id has one. */
function tokensOf(
  { usage, choices }: Completion,
  prompt: number[] | null | undefined,
  completion: number[] | null | undefined,
  faithful: boolean,
): Tokens {
  const whole = (ids: typeof prompt, count?: number) =>
    ids && ids.length === count ? Int32Array.from(ids) : null;
  const completionIds = whole(completion, usage?.completion_tokens);
  const values = choices[0].logprobs?.content?.map(({ logprob, prob }) => logprob ?? Math.log(prob ?? 0));
  const usable =
    faithful && values?.length === completionIds?.length && values?.every((value) => value > SENTINEL);
  return {
    promptIds: whole(prompt, usage?.prompt_tokens),
    completionIds,
    logprobs: values && usable ? Float32Array.from(values) : null,
  };
}

const isFree = ({ constraint, schema, temperature }: ModelRequest): boolean =>
  !constraint && !schema && temperature > 0;

export function regexOf({ choices, prefixes }: Constraint): string {
  const literal = (text: string): string =>
    text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("\n", "\\n");
  return `(${[...choices.map(literal), ...prefixes.map((prefix) => `${literal(prefix)}(.|\\n)*`)].join("|")})`;
}

function grammarOf({ choices, prefixes }: Constraint): string {
  const literal = (text: string): string =>
    `"${text.replace(/["\\\p{Cc}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;
  return `root ::= ${[...choices.map(literal), ...prefixes.map((prefix) => `${literal(prefix)} .*`)].join(" | ")}`;
}

const WHOLE = {
  logprobs: true,
  return_token_ids: true,
  top_k: -1,
  top_p: 1,
  min_p: 0,
  repetition_penalty: 1,
};

/** By the `owned_by` of their model lists. */
export const SERVERS: Record<string, Server> = {
  vllm: {
    fields: ({ constraint }) => ({
      ...WHOLE,
      structured_outputs: constraint && { regex: regexOf(constraint) },
    }),
    // Its log-probs come before temperature.
    tokens: (completion, request) =>
      tokensOf(
        completion,
        completion.prompt_token_ids,
        completion.choices[0].token_ids,
        isFree(request) && request.temperature === 1,
      ),
  },
  sglang: {
    fields: ({ constraint }) => ({ ...WHOLE, regex: constraint && regexOf(constraint) }),
    tokens(completion, request) {
      const [{ prompt_token_ids, response_token_ids }] = completion.choices;
      return tokensOf(completion, prompt_token_ids, response_token_ids, isFree(request));
    },
  },
  llamacpp: {
    fields: ({ constraint }) => ({
      logprobs: true,
      top_logprobs: 1,
      post_sampling_probs: true,
      samplers: ["temperature"],
      grammar: constraint && grammarOf(constraint),
    }),
    // It lists no token that ends inside a character, and such a reply keeps no completion ids.
    async tokens(completion, request, body, post) {
      const { prompt } = z.object({ prompt: z.string() }).parse(await post("apply-template", body));
      const asked = { model: (body as { model: string }).model, content: prompt, add_special: true };
      const { tokens } = z.object({ tokens: Ids }).parse(await post("tokenize", asked));
      const sampled = completion.choices[0].logprobs?.content?.flatMap(({ id }) => id ?? []);
      // With tools it holds calls to a grammar.
      return tokensOf(completion, tokens, sampled, isFree(request) && !request.tools);
    },
  },
};
