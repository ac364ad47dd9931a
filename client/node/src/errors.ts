/** A request was refused, or not answered. `code` is the protocol's; `id` is the saga's, after a `start`. */
export class SkaldError extends Error {
  override readonly name = "SkaldError";

  constructor(
    readonly code: string,
    message: string,
    readonly id?: string,
  ) {
    super(message);
  }
}
