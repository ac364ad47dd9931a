// All that decides what a page shows is in the address's fragment, so any view can be shared as a link.
import { useLayoutEffect, useState } from "preact/hooks";
import { type Query, queryString } from "../data/api";

export interface Route {
  section: string;
  name: string;
  query: Record<string, string | undefined>;
}

export const link = (section: string, name = "", query: Query = {}) =>
  `#/${section}${name && `/${encodeURIComponent(name)}`}${queryString(query)}`;

export const go = (href: string) => location.assign(href);

/** Changes the current page's query, without a new entry in the browser's history. */
export function amend(changes: Query) {
  const { section, name, query } = currentRoute();
  location.replace(link(section, name, { ...query, ...changes }));
}

function currentRoute(): Route {
  const [, section = "", name = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  try {
    return { section, name: decodeURIComponent(name), query: Object.fromEntries(new URLSearchParams(query)) };
  } catch {
    return { section: "malformed", name: "", query: {} };
  }
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useListener("hashchange", () => setRoute(currentRoute()));
  return route;
}

/** Listens on the window with the first `listener` given, for as long as the component is shown. */
export function useListener<E extends Event>(type: string, listener: (event: E) => void) {
  useLayoutEffect(() => {
    addEventListener(type, listener as EventListener);
    return () => removeEventListener(type, listener as EventListener);
  }, [type]);
}
