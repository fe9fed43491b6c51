import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { snapshot, temporaryFolder, unixOnly } from './support/sandbox.js';

const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

test('each module uses only those that the manual lists below it', () => {
  const table = fs.readFileSync(at('docs/architecture.md'), 'utf8').split('## ')[1];
  const rows = [...table.matchAll(/^\| (`.*?) \|/gm)].map(([, names]) => names.match(/\w+/g));
  const rowOf = (module) => rows.findIndex((names) => names.includes(module));
  const sources = Object.entries(snapshot(at('src'), { skip: ['lib.rs', 'tests.rs', 'tests'], folders: false }));
  const moduleOf = (file) => file.match(/\w+/)[0];
  assert.deepEqual(new Set(rows.flat()), new Set(sources.map(([file]) => moduleOf(file))));
  for (const [file, code] of sources) {
    const used = [...code.matchAll(/\bcrate::(\w+|\{.*\})/g)].flatMap(([, names]) => names.match(/\w+/g));
    for (const module of used.filter((name) => name !== moduleOf(file)))
      assert.ok(rowOf(module) > rowOf(moduleOf(file)), `${file} uses ${module}`);
  }
});

test('a field on which Rust and Zod disagree fails the build', unixOnly, (t) => {
  const cwd = temporaryFolder(t);
  for (const name of ['js', 'tsconfig.json', 'package.json']) fs.cpSync(at(name), join(cwd, name), { recursive: true });
  fs.symlinkSync(at('node_modules'), join(cwd, 'node_modules'));
  const changes = [
    ['delete-path', 'recursive: flag', 'force: flag("Extra"), recursive: flag'],
    ['edit-file', 'encoding: encoding(),', ''],
    ['move-file', 'source: z.string(),', 'source: z.string().optional(),'],
    ['git-status', "'type_changed', ", ''],
  ];
  for (const [tool, text, replacement] of changes) {
    const file = join(cwd, `js/tools/${tool}.ts`);
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(text, replacement));
  }
  const { stdout } = spawnSync(process.execPath, [at('node_modules/typescript/bin/tsc'), '--noEmit'], {
    cwd,
    encoding: 'utf8',
  });
  const blamed = [...stdout.matchAll(/^js\/tools\/([\w-]+)\.ts.*Expected 2 arguments/gm)].map(([, tool]) => tool);
  assert.deepEqual(blamed.sort(), changes.map(([tool]) => tool).sort());
});
