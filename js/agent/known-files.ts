import { sep } from 'node:path';
import type { ToolContext } from '../context.js';
import { readPage } from '../tools/read-page.js';

interface Named {
  path?: string;
  /** Only a call on one file has it. */
  digest?: string | undefined;
  created?: boolean;
  source?: string;
  destination?: string;
  /** A deletion has a count here. */
  files?: { path: string; from?: string }[] | number;
}

const isWithin = (path: string, top: string): boolean => path === top || path.startsWith(top + sep);

/** The digest of each file as an agent last read or wrote it. */
export class KnownFiles {
  readonly #digests = new Map<string, string>();
  readonly #context: ToolContext;

  constructor(context: ToolContext) {
    this.#context = context;
  }

  digestOf(path: string): string | null {
    return this.#digests.get(path) ?? null;
  }

  /** The known files at or below these paths that nobody else has changed. */
  async currentIn(paths: string[]): Promise<Set<string>> {
    const known = [...this.#digests].filter(([path]) => paths.some((top) => isWithin(path, top)));
    const now = await Promise.all(known.map(([path]) => this.#read(path)));
    return new Set(known.filter(([, digest], index) => digest === now[index]).map(([path]) => path));
  }

  /** For a call that showed or replaced the whole file. */
  learn({ path, digest }: Named): Promise<void> | undefined {
    if (path && !digest) return this.#refresh(path);
    if (path && digest) this.#digests.set(path, digest);
    return undefined;
  }

  /**
   * For a change to a part of some files. One that someone else had changed stays out of date, since the model has still
   * not seen that. `current` is from before the change. With `isAimed`, the model knew what it changed in each file.
   */
  async follow(
    { path, digest, created, source, destination, files: listed }: Named,
    current: Set<string>,
    isAimed: boolean,
  ): Promise<void> {
    const files = Array.isArray(listed) ? listed : [];
    for (const [from, to] of [[source, destination], ...files.map((file) => [file.from, file.path])]) {
      if (from && to && !current.has(from)) this.#move(from, to);
      else if (from && to) current.add(to);
    }
    const changed = path ? [path] : files.map((file) => file.path);
    const unknown = isAimed || created ? changed.filter((file) => !this.#digests.has(file)) : [];
    await Promise.all([...current, ...unknown].map((file) => this.learn({ path: file, digest })));
  }

  async #read(path: string): Promise<string | undefined> {
    const page = await readPage.execute({ path, limit: 1, encoding: 'utf-8' }, this.#context);
    return page.success ? page.data.digest : undefined;
  }

  async #refresh(path: string): Promise<void> {
    const digest = await this.#read(path);
    if (digest) this.#digests.set(path, digest);
    else this.#digests.delete(path);
  }

  #move(source: string, destination: string): void {
    for (const [path, digest] of [...this.#digests].filter(([path]) => isWithin(path, source))) {
      this.#digests.delete(path);
      this.#digests.set(destination + path.slice(source.length), digest);
    }
  }
}
