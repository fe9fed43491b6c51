// Usage: npm run bench:growth
// Runs each tool at its benchmark size and at ten times that, and fails if the time grows far faster than the job.

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { pngOf } from '../__test__/support/images.js';
import { NO_CACHES, source, toolsIn } from './inputs.js';
import { git, scratch, tree } from './workbench.js';

/** Ten times the job, with room for noise and for leaving the processor's caches. */
const MOST_GROWTH = 25;

Object.assign(process.env, NO_CACHES);

/** Hard-linked copies of a tree, without its repository. */
function copies(size, times) {
  const folder = scratch();
  for (let copy = 0; copy < times; copy++) {
    execFileSync('cp', ['-al', tree(size), join(folder, `${copy}`)]);
    fs.rmSync(join(folder, `${copy}`, '.git'), { recursive: true });
  }
  return folder;
}

async function measure(times) {
  const milliseconds = {};
  const time = async (folder, name, input, { rounds = 3, before } = {}) => {
    milliseconds[name] = Number.POSITIVE_INFINITY;
    for (let round = 0; round < rounds; round++) {
      before?.();
      const start = performance.now();
      await toolsIn(folder)(name, input);
      milliseconds[name] = Math.min(milliseconds[name], performance.now() - start);
    }
  };
  const files = scratch();
  const put = (name, content) => () => fs.writeFileSync(join(files, name), content);
  const [text, edited, names] = [
    source(10e6),
    source(50_000 * times),
    Array.from({ length: 50 * times }, (_, index) => `p${index}`),
  ];
  for (let part = 0; part < 10 * times; part++) fs.appendFileSync(join(files, 'long'), text);
  await time(files, 'write_file', { path: 'f', content: text.repeat(times) });
  await time(files, 'read_file', { path: 'f' });
  await time(files, 'read_page', { path: 'long' });
  await time(files, 'read_image', { path: 'i' }, { before: put('i', pngOf(2000, 1000 * times, 0)) });
  await time(
    files,
    'edit_file',
    { path: 'e', old_string: 'item', new_string: 'thing', replace_all: true },
    { before: put('e', edited) },
  );
  const patch = `*** Begin Patch\n${names.map((name) => `*** Update File: ${name}\n+more\n`).join('')}*** End Patch`;
  await time(
    files,
    'apply_patch',
    { patch },
    { before: () => names.map((name) => put(name, text.slice(0, 20_000))()) },
  );
  await time(files, 'delete_file', { path: 'd' }, { before: put('d', source(4096 * times)) });

  const repository = copies('small', 10 * times);
  git(repository, 'init', '-q');
  git(repository, 'add', '-A');
  git(repository, 'commit', '-qm', 'Import');
  for (let index = 0; index < 25 * times; index++)
    fs.writeFileSync(join(repository, `new${index}`), text.slice(0, 20_000));
  await time(repository, 'git_status', {});
  await time(repository, 'git_diff', {});

  const large = scratch();
  fs.renameSync(copies('large', times), join(large, 'tree'));
  await time(large, 'list_directory', { path: 'tree', recursive: true }, { rounds: 2 });
  await time(large, 'glob_files', { pattern: '**/*.c' });
  await time(large, 'find_files', { query: 'sched core' });
  await time(large, 'grep_files', { pattern: 'EINVAL' }, { rounds: 2 });
  await time(large, 'move_file', { source: 'tree', destination: 'moved' }, { rounds: 1 });
  await time(large, 'delete_path', { path: 'moved', recursive: true }, { rounds: 1 });
  return milliseconds;
}

const [once, tenfold] = [await measure(1), await measure(10)];
const rows = Object.keys(once).map((tool) => ({
  tool,
  ms: once[tool],
  'ms at 10x': tenfold[tool],
  growth: tenfold[tool] / once[tool],
}));
console.table(
  JSON.parse(JSON.stringify(rows, (_, value) => (typeof value === 'number' ? Number(value.toFixed(1)) : value))),
);
process.exitCode = Number(rows.some(({ growth }) => growth > MOST_GROWTH));
