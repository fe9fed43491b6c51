// Usage: npm start -- [FOLDER]
// Runs the tools on a real folder, and prints what a model would see. It changes nothing.

import { resolve } from 'node:path';
import { createMakaioIgnoreProvider, filesystemToolset, formatToolResult } from '@makaio/tools-filesystem';

const cwd = process.argv[2] ? resolve(process.env.INIT_CWD ?? '.', process.argv[2]) : resolve('.');
const fileAccessRules = await createMakaioIgnoreProvider()(cwd, [cwd]);

async function show(name, input) {
  const start = performance.now();
  const result = await filesystemToolset.tools[name].execute(input, {
    cwd,
    constraints: { fileAccessRules, maxResponseBytes: 3000 },
  });
  console.log(`\n▸ ${name} ${JSON.stringify(input)}  (${(performance.now() - start).toFixed(1)} ms)`);
  console.log(formatToolResult(name, result).text.replace(/^/gm, '  '));
  return result.data;
}

if (!(await show('list_directory', { path: '.' }))) process.exit(1);
await show('glob_files', { pattern: '**/*.{md,json}', limit: 8 });
const [match] = (await show('grep_files', { pattern: '^# |\\bTODO\\b|^import ', limit: 5 }))?.matches ?? [];
if (match) {
  await show('read_page', { path: match.file, offset: match.line - 1, limit: 3, line_numbers: true });
  console.log('\nThe next call is a dry run.');
  await show('edit_file', {
    path: match.file,
    old_string: match.text,
    new_string: match.text.toUpperCase(),
    dry_run: true,
  });
}
await show('git_status', { limit: 8 });
console.log('\nThe next two are refused.');
await show('read_file', { path: '../elsewhere.txt' });
await show('read_file', { path: '.env' });
