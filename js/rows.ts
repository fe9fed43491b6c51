import { WIDE } from './generated.js';

/** Reads a result's bulk in the order that `src/answer/rows.rs` wrote it. */
export class Rows {
  readonly #blocks: string[];
  readonly #numbers: Uint32Array | null;
  #nextNumber = 0;
  #nextBlock = 0;
  #block = '';
  #position = 0;

  constructor(blocks: string[], numbers: Uint32Array | null) {
    this.#blocks = blocks;
    this.#numbers = numbers;
  }

  /** The bulk when it is a single string. */
  only(): string | undefined {
    return this.#blocks[0];
  }

  number(): number {
    const word = this.#word();
    return word === WIDE ? this.#word() * 2 ** 32 + this.#word() : word;
  }

  text(): string {
    const length = this.#word();
    if (this.#position + length > this.#block.length) {
      this.#block = this.#blocks[this.#nextBlock++] as string;
      this.#position = 0;
    }
    this.#position += length;
    return this.#block.slice(this.#position - length, this.#position);
  }

  /** A count, then that many items. */
  list<Item>(item: (rows: Rows) => Item): Item[] {
    const items = new Array<Item>(this.number());
    for (let index = 0; index < items.length; index++) items[index] = item(this);
    return items;
  }

  #word(): number {
    return (this.#numbers as Uint32Array)[this.#nextNumber++] as number;
  }
}
