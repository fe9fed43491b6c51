// What a checkpoint should capture of a folder, worked out without the package.

import fs from 'node:fs';
import { exactly } from './checkpoints.js';

export const MAX_FILE_SIZE = 2000;
export const isWithin = (path, top) => path === top || path.startsWith(`${top}/`);
export const isFolder = (value) => value?.startsWith('folder') === true;
export const contentOf = (value) => /^file \d+ (.*)/s.exec(value ?? '')?.[1];
export const folderOf = (path) => path.split('/').slice(0, -1).join('/');

/** The only patterns that the model's ignore files hold. */
export const RULES = ['*.log', 'build', 'b', 'src', '*'];
const matches = (rules, name) => rules.includes('*') || rules.includes(name.endsWith('.log') ? '*.log' : name);

/** `tracked` are the paths in git's index, and `outerRules` the patterns from outside the tree. */
export function record({ root, tracked, outerRules, hasNested }) {
  const disk = exactly(root, { skip: ['.git'] });
  const isIgnored = (path) =>
    path.split('/').some((name, depth, names) => {
      const isInNested = hasNested && names[0] === 'nested';
      const top = isInNested ? 1 : 0;
      const files = names.slice(top, depth + 1).map((_, at) => [...names.slice(0, top + at), '.gitignore'].join('/'));
      const rules = files.flatMap((file) => contentOf(disk.get(file))?.split('\n') ?? []);
      return matches(isInNested ? rules : [...rules, ...Object.values(outerRules).flat()], name);
    });
  const isTracked = (path) =>
    tracked.some((name) => name === path || (isWithin(name, path) && isFolder(disk.get(path))));
  const isHidden = (path) => (isIgnored(path) && !isTracked(path)) || contentOf(disk.get(path))?.length > MAX_FILE_SIZE;
  const tops = [...disk.keys()].filter((path) => isDenied(path) || isHidden(path));
  const files = new Map();
  for (const [path, value] of disk) {
    const { ino, birthtimeNs, mtimeNs } = fs.lstatSync(Buffer.from(`${root}/${path}`, 'latin1'), { bigint: true });
    if (!isFolder(value)) files.set(path, { id: `${ino} ${birthtimeNs}`, written: `${mtimeNs} ${value}` });
  }
  const omits = (path) => tops.some((top) => isWithin(path, top));
  return { disk, files, omits, captures: (path) => disk.has(path) && !omits(path) };
}

export const isDenied = (path) => /(^|\/)\.env(\/|$)/.test(path);
