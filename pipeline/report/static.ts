/**
 * The report: the viewer's pages in one file, with no script. It takes the campaigns' pages first, and then the
 * episodes that they link to, a few from each page in turn, for as long as they fit.
 */
import { raw } from "hono/html";
import { hashOf } from "../../core/random.ts";
import type { Trajectory } from "../../core/types.ts";
import { counted, html, note, whole } from "./html.ts";
import { type Address, episodesOf, type Medium, NotFound, queryOf, readByIds } from "./page.ts";
import { documentOf, homeOf, POLICY, renderPage, TABS } from "./render.ts";
import type { Site } from "./site.ts";

const MAX_READER_PAGES = 600;
/** Episodes are read for this many pages at a time. */
const BATCH = 60;
/** Kept free for the footer. */
const RESERVE = 1000;

export interface Contents {
  pages: number;
  /** Campaign pages that did not fit. */
  pagesLeftOut: number;
  trajectories: number;
  trajectoriesLeftOut: number;
}

const anchorOf = (address: Address): string => `p${hashOf(queryOf(address)).slice(0, 12)}`;
const keyOf = ({ name, id }: { name?: string; id: string }): string => JSON.stringify([name, id]);

/** The episodes of these reader's pages, by `keyOf`. One read of many costs about as much as a read of one. */
async function readAll(site: Site, addresses: Address[]): Promise<Map<string, Trajectory>> {
  const found = new Map<string, Trajectory>();
  for (const campaign of site.campaigns) {
    const ids = addresses.flatMap(episodesOf).flatMap(({ name, id }) => (name === campaign.name ? [id] : []));
    for (const episode of ids.length > 0 ? await readByIds(await site.buffer(campaign), ids) : [])
      found.set(keyOf({ name: campaign.name, id: episode.id }), episode);
  }
  return found;
}

/** The first of each list, then the second of each, and so on. */
function interleaved<T>(lists: T[][]): T[] {
  return lists
    .flatMap((list) => list.map((item, rank) => ({ item, rank })))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}

function footerOf({ pagesLeftOut, trajectories, trajectoriesLeftOut }: Contents): string {
  const pages =
    pagesLeftOut > 0 ? ` For its size, it leaves out ${counted(pagesLeftOut, "page")} of its campaigns.` : "";
  return `This report holds ${whole(trajectories)} of ${whole(trajectories + trajectoriesLeftOut)} trajectories.${pages} A grey link leads to something that it left out; coevo view opens everything.`;
}

export async function renderReport(
  site: Site,
  maxBytes: number,
): Promise<{ text: string; contents: Contents }> {
  const wrap = (body: string): string =>
    documentOf(
      site.folders.map(({ name }) => name).join(", "),
      `${POLICY}; form-action 'none'`,
      "report",
      raw(body),
    );
  const pages = new Map<string, string>();
  let room = maxBytes - Buffer.byteLength(wrap("")) - RESERVE;

  /** Gives the page's links to episodes, or null if it does not fit. */
  async function add(address: Address, episodes?: Map<string, Trajectory>): Promise<Address[] | null> {
    const links: Address[] = [];
    const medium: Medium = {
      site,
      live: false,
      read: async ({ name }, id) => episodes?.get(keyOf({ name, id })),
      href(to) {
        if (to.page === "trajectory") links.push(to);
        return `#${anchorOf(to)}`;
      },
    };
    const page = String(
      html`<div class="page" id="${anchorOf(address)}" tabindex="-1">${await renderPage(medium, address)}</div>\n`,
    );
    if (Buffer.byteLength(page) > room) return null;
    room -= Buffer.byteLength(page);
    pages.set(anchorOf(address), page);
    return links;
  }

  const main = [
    await homeOf(site),
    ...site.comparisons.map(({ name }) => ({ page: "comparison", in: name })),
    ...site.campaigns.flatMap(({ name }) => Object.keys(TABS).map((page) => ({ page, in: name }))),
  ];
  const linked: (Address[] | null)[] = [];
  for (const address of main) if (!pages.has(anchorOf(address))) linked.push(await add(address));
  // The links of the first page are those that a reader is most likely to follow.
  const [home, ...rest] = linked.map((links) => links ?? []);
  const wanted = [...new Map([...home, ...interleaved(rest)].map((to) => [anchorOf(to), to])).values()].slice(
    0,
    MAX_READER_PAGES,
  );

  const shown = new Set<string>();
  let stored = 0;
  for (const [index, campaign] of site.campaigns.entries()) {
    const buffer = await site.buffer(campaign);
    stored += (await buffer.query<{ count: number }>("SELECT count(*) AS count FROM trajectories"))[0].count;
    const own = wanted.filter((address) => address.in === campaign.name);
    // Each campaign has an even share of the room, and passes on what it does not use.
    const others = Math.floor(room * (1 - 1 / (site.campaigns.length - index)));
    room -= others;
    for (let start = 0; start < own.length; start += BATCH) {
      const [batch, before] = [own.slice(start, start + BATCH), pages.size];
      const episodes = await readAll(site, batch);
      for (const address of batch) {
        // A manifest or a gate's pair may name an episode that has been pruned.
        const added = await add(address, episodes).catch((error) =>
          error instanceof NotFound ? null : Promise.reject(error),
        );
        for (const episode of added ? episodesOf(address) : []) shown.add(keyOf(episode));
      }
      if (pages.size === before) break;
    }
    room += others;
  }

  const contents = {
    pages: pages.size,
    pagesLeftOut: linked.filter((links) => !links).length,
    trajectories: shown.size,
    trajectoriesLeftOut: stored - shown.size,
  };
  const body = [...pages.values()]
    .join("")
    .replace(/<a href="#(\w+)"/g, (link, anchor) => (pages.has(anchor) ? link : "<a"));
  return { text: wrap(`${body}<footer>${note(footerOf(contents))}</footer>`), contents };
}
