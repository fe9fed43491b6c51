// A project outside the checkout that uses the installed package.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { npm, output, repository, run } from './run.js';

const SOURCE = `
import { createMakaioIgnoreProvider, filesystemToolset, formatToolResult, openWorkspace } from '@makaio/tools-filesystem';

const { tools } = filesystemToolset;
const cwd = process.cwd();
const context = { cwd, constraints: { fileAccessRules: await createMakaioIgnoreProvider({ globalIgnorePath: null })(cwd, [cwd]) } };
await tools.write_file.execute({ path: 'note.txt', content: 'old' }, context);
await tools.edit_file.execute({ path: 'note.txt', old_string: 'old', new_string: 'new' }, context);
const read = await tools.read_file.execute({ path: 'note.txt' }, context);
const content: string = read.success ? read.data.content : read.error.message;
// @ts-expect-error Inputs are typed for each tool.
const refused = await tools.grep_files.execute({ path: 'note.txt' }, context);
const found = formatToolResult('grep_files', await tools.grep_files.execute({ pattern: 'new', glob: '*.txt', path: 'note.txt' }, context));
await using workspace = await openWorkspace(cwd);
console.log(JSON.stringify([content, refused.success, found.type === 'text' && found.text.endsWith('1:new'), (await workspace.capture('note.txt')).kind]));
`;

export function temporaryFolder() {
  const folder = fs.mkdtempSync(join(tmpdir(), 'makaio-fs-install-'));
  process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Installs the package, type-checks a strict program against it, and runs that and the command. */
export function checkConsumer(installArguments, env = process.env) {
  const cwd = temporaryFolder();
  fs.writeFileSync(join(cwd, 'package.json'), '{ "type": "module", "private": true }');
  fs.writeFileSync(join(cwd, 'main.ts'), SOURCE);
  npm(['install', '--no-audit', '--no-fund', '@types/node@20', ...installArguments], { cwd, env });
  run(
    process.execPath,
    [
      join(repository, 'node_modules/typescript/bin/tsc'),
      '--strict',
      '--target',
      'es2022',
      '--module',
      'nodenext',
      'main.ts',
    ],
    { cwd },
  );
  assert.deepEqual(JSON.parse(output(process.execPath, ['main.js'], { cwd, env })), ['new', false, true, 'text']);
  assert.match(output(join(cwd, 'node_modules/.bin/makaio-fs'), ['--version'], { cwd, env }), /^\d+\.\d+/);
  return cwd;
}
