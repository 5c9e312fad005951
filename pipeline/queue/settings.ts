/** Where the queue is. A URL with a password is named by its variable, so that it reaches no file. */
import { unescape as decoded } from "node:querystring";
import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import { VariableName } from "../../core/variables.ts";

const Url = z
  .string()
  .refine(
    (url) => /^(redis|valkey)s?:\/\/[^/?#]+(\/\d*)?$/.test(url) && URL.canParse(url),
    "give a URL like redis://127.0.0.1:6379/0",
  );

export const QueueSettings = z
  .strictObject({
    url: Url.refine(
      (url) => !url.includes("@"),
      "it may hold no password; put the URL in a variable, and name that in urlEnv",
    ).optional(),
    urlEnv: VariableName.optional(),
  })
  .refine(({ url, urlEnv }) => (url === undefined) !== (urlEnv === undefined), "give either url or urlEnv");

export type QueueSettings = z.output<typeof QueueSettings>;

export function addressOf({ url, urlEnv = "" }: QueueSettings): URL {
  const text = url ?? process.env[urlEnv]?.trim();
  if (!text) throw new InputError(`queue.urlEnv: the environment variable ${urlEnv} is not set.`);
  const { error } = Url.safeParse(text);
  if (error) throw new InputError(`queue.urlEnv: in ${urlEnv}, ${error.issues[0].message}.`);
  return new URL(text.replace(/^valkey/, "redis"));
}

/** The password, as the URL spells it and as Redis gets it. */
export function passwordsOf({ urlEnv = "" }: QueueSettings = {}): string[] {
  const text = process.env[urlEnv]?.trim() ?? "";
  const spelled = /:\/\/[^:]*:(.+)@/.exec(text)?.[1];
  return spelled ? [spelled, decoded(spelled)] : [];
}
