/** Where a served model is, and how hard it may be pushed. Settings name the key's variable, never the key. */
import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import { VariableName } from "../../core/variables.ts";

export const Endpoint = z.strictObject({
  provider: z.enum(["openai", "anthropic"]),
  model: z.string().min(1),
  baseUrl: z
    .url({ protocol: /^https?$/, error: "give a URL like http://127.0.0.1:8000/v1" })
    .refine((url) => !/^[^/]*\/\/[^/]*@|[?#]/.test(url), "it may hold no password or query; use apiKeyEnv")
    .optional(),
  apiKeyEnv: VariableName.optional(),
  tools: z.enum(["auto", "native", "text"]).default("auto"),
  /** Seconds for one attempt. */
  timeout: z.number().positive().max(86_400).default(600),
  retries: z.int().min(0).max(20).default(6),
  concurrency: z.int().positive().default(16),
  requestsPerMinute: z.number().min(0.01).optional(),
  /** Per million tokens. */
  price: z.strictObject({ input: z.number().nonnegative(), output: z.number().nonnegative() }).optional(),
  /** Further fields of each request. A null takes a field out. */
  body: z.record(z.string(), z.json()).default({}),
});

export type Endpoint = z.output<typeof Endpoint>;

const HOSTED = {
  openai: { url: "https://api.openai.com/v1", variable: "OPENAI_API_KEY" },
  anthropic: { url: "https://api.anthropic.com", variable: "ANTHROPIC_API_KEY" },
};

export const urlOf = ({ provider, baseUrl }: Endpoint): string =>
  (baseUrl ?? HOSTED[provider].url).replace(/\/+$/, "");

/** A provider's usual variable is read only for its own address, so that its key never goes elsewhere. */
export function keyVariable(endpoint: Endpoint): string | undefined {
  const { url, variable } = HOSTED[endpoint.provider];
  return endpoint.apiKeyEnv ?? (urlOf(endpoint) === url ? variable : undefined);
}

export function keyOf(endpoint: Endpoint): string | undefined {
  const variable = keyVariable(endpoint);
  if (!variable) return;
  const key = process.env[variable]?.trim();
  if (!key) throw new InputError(`the environment variable ${variable}, for the key, is not set.`);
  if (/[^ -~]/.test(key)) throw new InputError(`the key in ${variable} holds characters that no key has.`);
  return key;
}
