/** A served model. Connecting tries it with a few short calls, so that a bad setting fails at once. */
import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import { type Model, type ModelReply, type ModelRequest, RequestRefused } from "../model.ts";
import { callerOf, EndpointError } from "./limits.ts";
import { Endpoint, keyOf, keyVariable } from "./settings.ts";

const PROBE: ModelRequest = {
  messages: [{ role: "user", content: "Say OK." }],
  temperature: 1,
  maxTokens: 16,
  seed: 0,
  constraint: null,
};
const PROBE_TOOL = { name: "wait", description: "Waits for a moment.", parameters: { properties: {} } };
const PROBE_SCHEMA = z.toJSONSchema(z.strictObject({ ok: z.boolean() }));

/** Statuses that may be one request's fault. llama.cpp answers 500 to a tool call that it cannot parse. */
const mayBeRefusal = (error: unknown): error is EndpointError =>
  error instanceof EndpointError && [400, 413, 422, 500].includes(error.status ?? 0);

export interface ConnectOptions {
  /** The temperatures that it will be asked for; some models take only 1. */
  temperatures?: number[];
}

async function open(endpoint: Endpoint, { temperatures = [1] }: ConnectOptions): Promise<Model> {
  const key = keyOf(endpoint);
  const call = callerOf(endpoint, key);
  const dialect =
    endpoint.provider === "anthropic"
      ? (await import("./anthropic.ts")).anthropic(endpoint, key)
      : await (await import("./openai.ts")).openai(endpoint, key, call);
  const send = (request: ModelRequest): Promise<ModelReply> =>
    call((signal) => dialect.send(request, signal));
  const offer = (extra: Partial<ModelRequest>): Promise<ModelReply | EndpointError> =>
    send({ ...PROBE, ...extra }).catch((error) => (mayBeRefusal(error) ? error : Promise.reject(error)));

  const [plain] = await Promise.all(
    [...new Set(temperatures)].map((temperature) => send({ ...PROBE, temperature })),
  );
  let nativeTools = false;
  if (endpoint.tools !== "text") {
    const reply = await offer({ tools: [PROBE_TOOL] });
    // A chat template with no place for tools drops them silently, and the prompt stays as long as it was.
    nativeTools =
      !(reply instanceof Error) && (!plain.promptTokens || reply.promptTokens !== plain.promptTokens);
    if (!nativeTools && endpoint.tools === "native") {
      const cause = reply instanceof Error ? reply.message : "its chat template leaves them out";
      throw new InputError(`${endpoint.model} takes no native tools (${cause}). Set tools: text.`);
    }
  }
  let takesSchema: boolean | undefined;

  return {
    version: "base",
    tokenizer: plain.promptIds ? endpoint.model : null,
    nativeTools,
    unconstrained: !dialect.constrains,
    async generate(request) {
      try {
        return await send(takesSchema === false ? { ...request, schema: undefined } : request);
      } catch (error) {
        if (!mayBeRefusal(error)) throw error;
        // An empty account also gives a 400. Only if a simple request passes was it this one's fault.
        await send({ ...PROBE, temperature: request.temperature });
        if (request.schema) {
          takesSchema ??= !((await offer({ schema: PROBE_SCHEMA })) instanceof Error);
          if (!takesSchema) return send({ ...request, schema: undefined });
        }
        throw new RequestRefused(error.message);
      }
    },
  };
}

/** Throws an InputError for a missing or bad key, a wrong model name, or a setting that the endpoint refuses. */
export async function connect(
  settings: z.input<typeof Endpoint>,
  options: ConnectOptions = {},
): Promise<Model> {
  const { data: endpoint, error } = Endpoint.safeParse(settings);
  if (error) throw new InputError(z.prettifyError(error));
  try {
    return await open(endpoint, options);
  } catch (failure) {
    const status = failure instanceof EndpointError ? (failure.status ?? 0) : 0;
    if (status < 300 || status >= 500 || status === 429) throw failure;
    const variable = keyVariable(endpoint);
    const forKey = variable ? `Check the key in ${variable}.` : "Name the key's variable in apiKeyEnv.";
    const advice =
      status === 401 || status === 403
        ? forKey
        : status <= 399 || status === 404
          ? "Check model and baseUrl."
          : "";
    throw new InputError(`${(failure as Error).message}\n${advice}`.trim());
  }
}
