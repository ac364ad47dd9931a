// The statements of barrier.sql, which every language shares.
import { readFileSync } from "node:fs";

let statements: Map<string | undefined, string | undefined> | undefined;

export function statement(name: string, dialect: string): string {
  if (!statements) {
    const source = readFileSync(new URL("barrier.sql", import.meta.url), "utf8");
    statements = new Map([...source.matchAll(/^-- name: (.+)\n([^]*?);$/gm)].map((match) => [match[1], match[2]]));
  }
  return statements.get(`${name} ${dialect}`) ?? statements.get(name)!;
}
