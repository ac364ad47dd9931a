// Shows and takes JSON, character for character.
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { closes, opens, tokensOf, typedJson } from "../data/json";
import type { Json } from "../data/protocol";
import { bytes, visible } from "./format";

// A payload may have 4 MiB. The screen gets this much at first, and the download has it all.
const firstCharacters = 4000;

function laidOut(json: Json, characters: number): ComponentChildren[] {
  const parts: ComponentChildren[] = [];
  const nesting: string[] = [];
  let previous = "";
  for (const { text, offset } of tokensOf(json)) {
    if (offset >= characters) break;
    if (closes(text)) nesting.pop();
    const startsLine = previous === "," || opens(previous) !== closes(text);
    if (startsLine) parts.push(`\n${"  ".repeat(nesting.length)}`);
    if (opens(text) || closes(text) || text === "," || text === ":") {
      parts.push(text === ":" ? ": " : text);
    } else {
      const kind = startsLine && nesting.at(-1) === "{" ? "key" : text.startsWith('"') ? "string" : "literal";
      parts.push(<bdi class={kind}>{visible(text.slice(0, characters - offset))}</bdi>);
    }
    if (opens(text)) nesting.push(text);
    previous = text;
  }
  return parts;
}

export function download(name: string, json: string) {
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.json` }).click();
  URL.revokeObjectURL(href);
}

export function Payload({ name, json }: { name: string; json: Json }) {
  const [characters, setCharacters] = useState(firstCharacters);
  const parts = useMemo(() => laidOut(json, characters), [json, characters]);
  return (
    <figure class="payload" aria-label={name}>
      <figcaption>
        <span>{name}</span>
        {json.length > characters && (
          <button onClick={() => setCharacters(characters * 4)}>Show more of {bytes(json.length)}</button>
        )}
        {isSecureContext && <button onClick={() => void navigator.clipboard.writeText(json)}>Copy</button>}
        <button onClick={() => download(name.toLowerCase(), json)}>Download</button>
      </figcaption>
      <pre>
        {parts}
        {json.length > characters && "…"}
      </pre>
    </figure>
  );
}

/** A payload in a table, which costs nothing until it is opened. */
export function FoldedPayload({ name, json }: { name: string; json: Json }) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="name">{visible(json.length > 60 ? `${json.slice(0, 60)}…` : json)}</summary>
      {open && <Payload name={name} json={json} />}
    </details>
  );
}

/** Keeps its form from being sent while it holds anything but JSON. */
export function JsonField({ name, label }: { name: string; label: string }) {
  const check = ({ currentTarget: field }: { currentTarget: HTMLTextAreaElement }) => {
    try {
      typedJson(field.value);
      field.setCustomValidity("");
    } catch (fault) {
      field.setCustomValidity((fault as SyntaxError).message);
    }
  };
  return (
    <label>
      {label}
      <textarea name={name} rows={3} spellcheck={false} placeholder="JSON, or nothing" onInput={check} />
    </label>
  );
}

export type Fields = Record<string, string | undefined>;

/** An onSubmit handler that gives `use` the form's fields. */
export const submitted = (use: (fields: Fields) => unknown) => (event: Event) => {
  event.preventDefault();
  use(Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement)) as Fields);
};
