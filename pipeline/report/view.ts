/** The viewer: the report's pages, read as the campaign writes. It listens on loopback, and only answers GET. */
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import { Hono } from "hono";
import { raw } from "hono/html";
import { InputError, messageOf } from "../../core/errors.ts";
import { hashOf } from "../../core/random.ts";
import { empty, html, short } from "./html.ts";
import { type Address, type Medium, NotFound, queryOf, readByIds } from "./page.ts";
import { documentOf, homeOf, POLICY, renderPage, sourceOf } from "./render.ts";
import { Site } from "./site.ts";

const DEFAULT_PORT = 4680;

export interface ViewOptions {
  /** Default: 4680, or any free port if that is taken. 0 is any free port. */
  port?: number;
}

export interface Viewer {
  url: string;
  close(): Promise<void>;
}

/** Swaps in the page as it now stands, keeping what is open and what has the focus. It waits for a reader who types or selects. */
const SCRIPT = `
let page = document.querySelector(".page");
const busy = () => document.hidden || document.activeElement.closest("form") || !getSelection().isCollapsed;
const stops = () => [...page.querySelectorAll("a,summary,[tabindex]")];
const nameOf = (stop) => stop?.getAttribute("href") ?? stop?.parentNode.dataset.key ?? stop?.ariaLabel;
async function refresh() {
  if (busy() || (await (await fetch("/revision")).text()) === page.dataset.revision) return;
  const reply = await fetch(location.href);
  const next = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector(".page");
  if (!reply.ok || busy()) return;
  const open = new Map([...page.querySelectorAll("details")].map((one) => [one.dataset.key, one.open]));
  for (const one of next.querySelectorAll("details")) one.open = open.get(one.dataset.key) ?? one.open;
  const focused = nameOf(stops().find((stop) => stop === document.activeElement));
  page.replaceWith(next);
  page = next;
  if (focused) stops().find((stop) => nameOf(stop) === focused)?.focus({ preventScroll: true });
}
const tick = () => setTimeout(() => refresh().catch(() => {}).then(tick), 3000);
tick();`;

const LIVE_POLICY = `${POLICY}; script-src ${sourceOf(SCRIPT)}; connect-src 'self'; form-action 'self'`;

const HEADERS = {
  "Content-Security-Policy": `${LIVE_POLICY}; frame-ancestors 'none'`,
  "Cross-Origin-Resource-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  "Cache-Control": "no-store",
};

/** Any port, so that a tunnel works. A site that points its own name at 127.0.0.1 still sends that name. */
const LOCAL_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** The reader's pages are too many and too large to keep. */
const isKept = ({ page }: Address): boolean => page !== "trajectory";

function appOf(site: Site): Hono {
  const medium: Medium = {
    site,
    live: true,
    href: (address) => `/?${queryOf(address)}`,
    read: async (campaign, id) => (await readByIds(await site.buffer(campaign), [id]))[0],
  };
  async function revision(): Promise<string> {
    await site.refresh();
    return hashOf(site.revision()).slice(0, 16);
  }
  return new Hono()
    .use(async (context, next) => {
      for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
      if (!LOCAL_HOST.test(context.req.header("host") ?? ""))
        return context.text("Open the viewer at 127.0.0.1 or localhost.", 403);
      if (context.req.method !== "GET") return context.text("The viewer only reads.", 405, { Allow: "GET" });
      await next();
    })
    .get("/revision", async (context) => context.text(await revision()))
    .get("/", async (context) => {
      const now = await revision();
      const address: Address = { ...(await homeOf(site)), ...context.req.query() };
      const render = () => renderPage(medium, address);
      const page = await (isKept(address) ? site.cached(queryOf(address), now, render) : render());
      const body = html`<div class="page" data-revision="${now}">${page}</div><script>${raw(SCRIPT)}</script>`;
      return context.html(
        documentOf([address.in, address.page].filter(Boolean).join(" · "), LIVE_POLICY, "viewer", body),
      );
    })
    .onError((error, context) => {
      const body = html`<main>${empty([short(messageOf(error), 2000), html` <a href="/">Go to the first page</a>`])}</main>`;
      return context.html(
        documentOf("Error", LIVE_POLICY, "viewer", body),
        error instanceof NotFound ? 404 : 500,
      );
    });
}

/** Serves a campaign's or a comparison's folder until `close` is called. */
export async function startViewer(dir: string, { port }: ViewOptions = {}): Promise<Viewer> {
  const site = await Site.open([dir]);
  const server = createAdaptorServer({ fetch: appOf(site).fetch, overrideGlobalObjects: false }) as Server;
  const listen = (on: number) => once(server.listen(on, "127.0.0.1"), "listening");
  await listen(port ?? DEFAULT_PORT).catch((error: unknown) => {
    if (port === undefined) return listen(0);
    throw new InputError(`Cannot listen on port ${port}: ${messageOf(error)}. Give another --port.`);
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
      await site.close();
    },
  };
}
