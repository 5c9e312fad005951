/** Every meta-agent call is stored, so that it can be read later and a resumed round does not pay for it again. */
import { hashOf } from "../../../core/random.ts";
import type { MetaCall } from "../../../core/types.ts";
import type { Round } from "../round.ts";

type Answer = Pick<MetaCall, "reply" | "finish" | "promptTokens" | "completionTokens">;

/** `key` is whatever else, besides the request's text, decides the answer. */
export async function journalled(
  { buffer, cycle }: Round,
  stage: MetaCall["stage"],
  request: string,
  key: unknown,
  call: () => Promise<Answer>,
): Promise<Pick<Answer, "reply" | "finish">> {
  const id = hashOf(cycle, stage, request, key).slice(0, 20);
  const [stored] = await buffer.query<Answer>("SELECT reply, finish FROM meta_calls WHERE id = $id", { id });
  if (stored) return stored;
  const answer = await call();
  await buffer.record("meta_calls", [{ id, cycle, stage, request, ...answer }]);
  return answer;
}
