/** What a page is given. The report and the viewer differ only in what they put here. */
import type { ReplayBuffer } from "../../buffer/buffer.ts";
import type { Origin, Trajectory } from "../../core/types.ts";
import { type Content, type Html, html, whole } from "./html.ts";
import type { CampaignFolder, Site } from "./site.ts";

/** Names a page: `page` is its kind, `in` its campaign or comparison, and the rest is the page's own. */
export type Address = Record<string, string | undefined>;

export function queryOf(address: Address): string {
  const given = Object.entries(address).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return String(new URLSearchParams(given.sort()));
}

export interface Medium {
  site: Site;
  /** A server answers, so pages can offer filters and more rows. */
  live: boolean;
  href(address: Address): string;
  read(campaign: CampaignFolder, id: string): Promise<Trajectory | undefined>;
}

export interface Context extends Medium {
  address: Address;
  campaign: CampaignFolder;
  buffer: ReplayBuffer;
  /** A link to a page of the same campaign. */
  link(address: Address, text: Content): Html;
}

export type Page = (context: Context) => Promise<Content>;

export class NotFound extends Error {}

export const readByIds = (buffer: ReplayBuffer, ids: string[]): Promise<Trajectory[]> =>
  buffer.read("id IN (SELECT unnest($ids))", { ids });

/** The one or two episodes of a reader's page. The second may be of another campaign. */
export function episodesOf({
  id = "",
  beside,
  in: name,
  besideIn = name,
}: Address): { id: string; name?: string }[] {
  return [{ id, name }, ...(beside ? [{ id: beside, name: besideIn }] : [])];
}

export const ORIGINS: Origin[] = ["collect", "screen", "gate", "measure", "import"];

export function offsetOf({ from = "" }: Address): number {
  return /^\d{1,9}$/.test(from) ? Number(from) : 0;
}

/** Says which of the rows are shown, and leads to the others where a server can give them. */
export function pager({ address, live, link }: Context, size: number, total: number, key = "from"): Content {
  if (total <= size) return null;
  const from = offsetOf({ from: address[key] });
  const to = (offset: number, text: string): Html => link({ ...address, [key]: String(offset) }, text);
  const [first, last, all] = [from + 1, Math.min(from + size, total), total].map(whole);
  return html`<p class="note pager"><span>${first} to ${last} of ${all}${!live && "; coevo view shows the rest"}</span>${
    live && [
      from > 0 && to(Math.max(from - size, 0), "Previous"),
      from + size < total && to(from + size, "Next"),
    ]
  }</p>`;
}
