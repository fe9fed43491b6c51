import { sep } from 'node:path';
import type { ToolContext } from '../context.js';
import { readPage } from '../tools/read-page.js';

interface Named {
  path?: string;
  digest?: string;
  source?: string;
  destination?: string;
  files?: { path: string }[];
}

/** The digest of each file as an agent last read or wrote it. */
export class KnownFiles {
  readonly #digests = new Map<string, string>();

  digestOf(path: string): string | null {
    return this.#digests.get(path) ?? null;
  }

  /** Takes in the data of a call that worked and was no dry run. Most results carry no digest, so the file is asked. */
  learn(name: string, data: Named, context: ToolContext): Promise<unknown> | undefined {
    const { path, digest, source, destination, files = [] } = data;
    if (path && digest) this.#digests.set(path, digest);
    else if (source && destination) this.#move(source, destination);
    else if (path && (name === 'write_file' || name === 'read_file')) return this.#refresh(path, context);
    else if (name === 'apply_patch' || name === 'replace_in_files')
      return Promise.all(files.map((file) => this.#refresh(file.path, context)));
    return undefined;
  }

  async #refresh(path: string, context: ToolContext): Promise<void> {
    const page = await readPage.execute({ path, limit: 1, encoding: 'utf-8' }, { ...context, signal: undefined });
    if (page.success) this.#digests.set(path, page.data.digest);
    else this.#digests.delete(path);
  }

  #move(source: string, destination: string): void {
    for (const [path, digest] of [...this.#digests]) {
      if (path !== source && !path.startsWith(source + sep)) continue;
      this.#digests.delete(path);
      this.#digests.set(destination + path.slice(source.length), digest);
    }
  }
}
