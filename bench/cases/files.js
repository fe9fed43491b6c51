import { lstatSync } from 'node:fs';
import fs from 'node:fs/promises';
import { join } from 'node:path';
import { createAgentTools, createMakaioIgnoreProvider } from '@makaio/tools-filesystem';
import { countLines, fileOf, NO_CACHES, source, toolsIn } from '../inputs.js';
import { requirePeer, scratch, tree } from '../workbench.js';

/** The least that Node needs for the same answer. It checks no scope and validates nothing. */
async function plainRead(path) {
  const content = await fs.readFile(path, 'utf8');
  return { content, totalLines: countLines(content) };
}

const text = ({ content, totalLines }) => ({ content, totalLines });

async function withRules(provider, cwd) {
  return { cwd, constraints: { fileAccessRules: await provider(cwd, [cwd]) } };
}

const read = (label, bytes, target, isAscii = true) => ({
  name: `read ${label}${isAscii ? '' : ', not ASCII'}`,
  targets: { 'fs.promises': target },
  setUp() {
    const { path, tool } = fileOf(bytes, isAscii);
    return { ours: () => tool('read_file', { path }), 'fs.promises': () => plainRead(path), comparable: text };
  },
});

/** An agent is idle between calls, and a virtual machine then gives free memory back to its host. */
const afterPause = (plain) => ({
  ...plain,
  hasNoMemory: true,
  leastRounds: 3,
  setUp: () => ({ ...plain.setUp(), before: () => new Promise((resolve) => setTimeout(resolve, 6000)) }),
});

const budgetedListing = {
  name: 'list large, under a budget',
  targets: { 'the 20 ms allowed': 1 },
  timesItself: true,
  hasNoMemory: true,
  env: NO_CACHES,
  async setUp() {
    const agent = await createAgentTools({ directories: [tree('large')] });
    const ours = async () => {
      const start = performance.now();
      const { isError } = await agent.call('list_directory', { path: '.', recursive: true });
      return isError ? Number.NaN : performance.now() - start;
    };
    return { ours, 'the 20 ms allowed': () => 20, comparable: Number.isFinite };
  },
};

const change = (name, target, prepare, ours, peer) => ({
  name,
  targets: { 'fs.promises': target },
  setUp() {
    const folder = scratch();
    const [path, content, tool] = [join(folder, 'file.ts'), source(4096), toolsIn(folder)];
    return {
      before: () => prepare(path, content),
      ours: () => ours(tool, path, content),
      'fs.promises': () => peer(path, content),
      comparable: () => fs.readFile(path, 'utf8').catch(() => null),
    };
  },
});

const write = (tool, path, content) => tool('write_file', { path, content });
const writeOther = (path, content) => fs.writeFile(path, content.toUpperCase());

function listWithFdir(root) {
  const { fdir } = requirePeer('fdir');
  const collator = new Intl.Collator('en');
  return async () => {
    const crawler = new fdir()
      .withFullPaths()
      .withDirs()
      .exclude((name) => name[0] === '.');
    const entries = [];
    for (const found of await crawler.crawl(root).withPromise()) {
      const isFolder = found.endsWith('/');
      const path = isFolder ? found.slice(0, -1) : found;
      const name = path.slice(path.lastIndexOf('/') + 1);
      if (path === root || name[0] === '.') continue;
      // Blocking stats are several times faster than promised ones, so the peer gets those.
      const stat = isFolder ? undefined : lstatSync(path);
      entries.push({ name, path, isFolder, size: stat?.isFile() ? stat.size : undefined });
    }
    return {
      entries: entries.sort((one, other) => other.isFolder - one.isFolder || collator.compare(one.name, other.name)),
    };
  };
}

const list = (size) => [
  {
    name: `list ${size}`,
    targets: { fdir: 2.5 },
    env: NO_CACHES,
    setUp() {
      const root = tree(size);
      const tool = toolsIn(root);
      return {
        ours: () => tool('list_directory', { path: root, recursive: true }),
        fdir: listWithFdir(root),
        comparable: ({ entries }) => [
          entries.map(({ name }) => name),
          entries.map(({ path, size }) => `${path} ${size}`).sort(),
        ],
      };
    },
  },
  {
    name: `list ${size}, rules on`,
    targets: { 'no rules': 0.8 },
    env: NO_CACHES,
    setUp() {
      const root = tree(size);
      const [tool, input, provider] = [toolsIn(root), { path: root, recursive: true }, createMakaioIgnoreProvider()];
      return {
        ours: async () => tool('list_directory', input, await withRules(provider, root)),
        'no rules': () => tool('list_directory', input),
        comparable: ({ entries }) =>
          entries.filter(({ name }) => /\.[cj]s?$/.test(name) && !name.includes('-credentials.')),
      };
    },
  },
];

export default [
  read('4 KB', 4096, 6),
  read('4 KB', 4096, 3, false),
  read('100 KB', 100_000, 2),
  read('100 KB', 100_000, 2, false),
  read('10 MB', 10e6, 4),
  read('10 MB', 10e6, 4, false),
  { ...read('4 KB, name by name', 4096, 4), env: { MAKAIO_FS_NO_OPENAT2: '1' } },
  afterPause(read('7 MB after a pause', 7e6, 2, false)),
  budgetedListing,
  {
    name: 'read 200 lines of 100 MB',
    targets: { 'fs.promises': 20 },
    mostMegabytes: 16,
    setUp() {
      const { path, tool } = fileOf(100e6);
      const [offset, limit] = [1e6, 200];
      return {
        ours: () => tool('read_file', { path, offset, limit }),
        async 'fs.promises'() {
          const lines = (await fs.readFile(path, 'utf8')).split('\n');
          return { content: lines.slice(offset, offset + limit).join('\n'), totalLines: lines.length };
        },
        comparable: text,
      };
    },
  },
  {
    name: 'read 4 KB, 1,000 at once',
    targets: { 'fs.promises': 3 },
    async setUp() {
      const folder = scratch();
      const tool = toolsIn(folder);
      const paths = Array.from({ length: 1000 }, (_, index) => join(folder, `${index}.ts`));
      for (const [index, path] of paths.entries()) await fs.writeFile(path, source(4096, true, index));
      return {
        ours: () => Promise.all(paths.map((path) => tool('read_file', { path }))),
        'fs.promises': () => Promise.all(paths.map(plainRead)),
        comparable: (results) => results.map(text),
      };
    },
  },
  {
    name: 'read 4 KB, with the rule provider',
    targets: { 'fs.promises': 4 },
    async setUp() {
      const { folder, path, tool } = fileOf(4096);
      await fs.writeFile(join(folder, '.makaioignore'), 'secrets/\n*.key\n!public.key\n');
      const provider = createMakaioIgnoreProvider({ globalIgnorePath: join(folder, 'absent') });
      return {
        ours: async () => tool('read_file', { path }, await withRules(provider, folder)),
        'fs.promises': () => plainRead(path),
        comparable: text,
      };
    },
  },
  change('overwrite 4 KB', 2, writeOther, write, fs.writeFile),
  change('create 4 KB', 1.5, (path) => fs.rm(path, { force: true }), write, fs.writeFile),
  change(
    'delete',
    1.2,
    fs.writeFile,
    (tool, path) => tool('delete_file', { path }),
    async (path) => {
      if ((await fs.lstat(path)).isFile()) await fs.unlink(path);
    },
  ),
  ...list('medium'),
  ...list('large'),
];
