import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import fs from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pngOf } from '../../__test__/support/images.js';
import { countLines, fileOf, NO_CACHES, source, toolsIn } from '../inputs.js';
import { git, importPeer, scratch, spawned } from '../workbench.js';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

const patch = (count, target) => ({
  name: `patch ${count} file${count > 1 ? 's' : ''}`,
  targets: { 'git apply': target },
  setUp() {
    const [folder, text] = [scratch(), source(20_000)];
    const paths = Array.from({ length: count }, (_, index) => join(folder, `${index}.ts`));
    const writeAll = (content) => paths.map((path) => writeFileSync(path, content));
    writeAll(text);
    git(folder, 'init', '-q');
    git(folder, 'add', '-A');
    writeAll(text.replace('value20 =', 'renamed =').replace('value300 =', 'other ='));
    const [input, tool] = [git(folder, 'diff'), toolsIn(folder)];
    return {
      before: () => writeAll(text),
      ours: () => tool('apply_patch', { patch: input }),
      'git apply': () => spawned('git', ['apply'], { cwd: folder, input }),
      comparable: () => paths.map((path) => readFileSync(path, 'utf8')),
    };
  },
});

export default [
  {
    name: 'edit 50 KB',
    targets: { 'fs.promises': 2.5, 'server-filesystem': 5 },
    async setUp() {
      const { path, tool } = fileOf(50_000);
      const { applyFileEdits } = await importPeer('@modelcontextprotocol/server-filesystem', 'dist/lib.js');
      const [text, oldText, newText] = [readFileSync(path), 'const value500 =', 'let renamed500 = 1 +'];
      return {
        before: () => fs.writeFile(path, text),
        ours: () => tool('edit_file', { path, old_string: oldText, new_string: newText }),
        'fs.promises': async () => fs.writeFile(path, (await fs.readFile(path, 'utf8')).replace(oldText, newText)),
        'server-filesystem': () => applyFileEdits(path, [{ oldText, newText }], false),
        comparable: () => readFileSync(path, 'utf8'),
      };
    },
  },
  patch(1, 5),
  patch(50, 2),
  {
    name: 'page of 20 KB',
    targets: { 'fs.promises': 3 },
    env: NO_CACHES,
    setUp() {
      const { path, tool } = fileOf(20_000);
      return {
        ours: () => tool('read_page', { path }),
        async 'fs.promises'() {
          const bytes = await fs.readFile(path);
          const content = isUtf8(bytes) && !bytes.includes(0) && bytes.toString();
          return { content, totalLines: countLines(content), digest: sha256(bytes) };
        },
        comparable: ({ content, totalLines, digest }) => [content, totalLines, digest],
      };
    },
  },
  {
    name: 'first page of 100 MB',
    targets: { 'SHA-256 in memory': 0.83 },
    mostMegabytes: 16,
    env: NO_CACHES,
    setUp() {
      const { path, tool } = fileOf(100e6);
      const bytes = readFileSync(path);
      return {
        ours: async () => (await tool('read_page', { path })).digest,
        'SHA-256 in memory': () => sha256(bytes),
        comparable: String,
      };
    },
  },
  {
    name: 'later page of 100 MB',
    targets: { 'first page': 100 },
    async setUp() {
      const [known, fresh] = [fileOf(100e6), fileOf(100e6)];
      const page = ({ tool, path }) => tool('read_page', { path, offset: 1e6 });
      await sleep(300);
      await page(known);
      return {
        before: () => fs.utimes(fresh.path, new Date(), new Date()),
        ours: () => page(known),
        'first page': () => page(fresh),
        comparable: ({ content, digest }) => [content, digest],
      };
    },
  },
  {
    name: 'image of 2 MB',
    targets: { 'fs.promises': 1.5 },
    setUp() {
      const folder = scratch();
      const [path, tool] = [join(folder, 'image.png'), toolsIn(folder)];
      writeFileSync(path, pngOf(2000, 1000, 0));
      return {
        ours: async () => (await tool('read_image', { path })).data,
        'fs.promises': () => fs.readFile(path, 'base64'),
        comparable: String,
      };
    },
  },
];
