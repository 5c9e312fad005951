import { z } from "zod";

export const QueueSettings = z.strictObject({ url: z.string() });
export type QueueSettings = z.output<typeof QueueSettings>;
