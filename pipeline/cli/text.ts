import { inert } from "./table.ts";

/** Text from a model or a server, safe for a terminal, with its lines and tabs kept. */
export const inertLines = (text: string): string => text.replace(/[^\n\t]+/g, inert);
