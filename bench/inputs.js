import fs from 'node:fs';
import { join } from 'node:path';
import { filesystemToolset } from '@makaio/tools-filesystem';
import { git, scratch } from './workbench.js';

/** Calls tools as a host would, confined to `cwd`, and returns their data. */
export function toolsIn(cwd) {
  const confined = { cwd, constraints: { allowedDirectories: [cwd] } };
  return async (name, input, context = confined) => {
    const result = await filesystemToolset.tools[name].execute(input, context);
    if (!result.success) throw new Error(result.error.message);
    return result.data;
  };
}

/** Numbered lines of code, to about `bytes`. */
export function source(bytes, isAscii = true, firstLine = 0) {
  const note = isAscii ? 'kept for the next request' : 'für die nächste Anfrage — 次の要求';
  const lines = [];
  for (let size = 0, line = firstLine; size < bytes; line++) {
    lines.push(`  const value${line} = compute("item", ${(line * 7919) % 1000});${line % 3 ? '' : ` // ${note}`}\n`);
    size += Buffer.byteLength(lines.at(-1));
  }
  return lines.join('');
}

/** One file in a folder of its own, written in parts so that making it does not raise the peak memory. */
export function fileOf(bytes, isAscii = true) {
  const folder = scratch();
  const path = join(folder, 'file.ts');
  for (let written = 0; written < bytes; written += 50_000) {
    fs.appendFileSync(path, source(Math.min(bytes - written, 50_000), isAscii, written / 25));
  }
  return { folder, path, tool: toolsIn(folder) };
}

/** Makes every call a first call. */
export const NO_CACHES = { MAKAIO_FS_CACHE_MB: '0' };

/** Source files spread over a committed tree. Whatever is done to them is undone when the process ends. */
export function filesToChange(root, count) {
  const all = git(root, 'ls-files', '-z', '*.c', '*.js')
    .split('\0')
    .filter((name) => name && !/(^|\/)\./.test(name));
  const names = Array.from({ length: count }, (_, index) => all[Math.floor(((index + 0.5) * all.length) / count)]);
  git(root, 'update-index', '-q', '--refresh');
  process.on('exit', () => fs.existsSync(root) && git(root, 'checkout', '-q', '--', ...names));
  return names;
}

export function appendLine(root, names) {
  for (const name of names) fs.appendFileSync(join(root, name), '// A change.\n');
}

export function countLines(text) {
  let lines = 1;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) lines++;
  return lines;
}
