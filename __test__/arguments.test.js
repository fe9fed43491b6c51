import assert from 'node:assert/strict';
import { homedir } from 'node:os';
import { test } from 'node:test';
import { z } from 'zod';
import { callsIn, opened, sandbox, snapshot, tools, unixOnly } from './support/sandbox.js';

test('a key that a tool does not know stops the call, also in a registry that parses first', async (t) => {
  const box = sandbox(t, { f: 'keep' });
  for (const [name, input] of [
    ['delete_file', { path: 'f', dry_run: true }],
    ['write_file', { path: 'f', content: '', mode: 'append' }],
    ['write_file', { path: 'f', content: '', expected_digest: '0' }],
    ['read_file', { path: 'f', start_line: 2 }],
    ['list_directory', { path: '.', depth: 2 }],
  ]) {
    assert.equal(tools[name].inputSchema.safeParse(input).success, false);
    await box.fails(name, input, 'invalid_input', /the keys are path/);
  }
  assert.deepEqual(snapshot(box.root), { f: 'keep' });
});

test('null and an empty string mean absent in every optional field of an added tool', async (t) => {
  const box = sandbox(t, { f: 'a' });
  const required = {
    read_page: { path: 'f' },
    glob_files: { pattern: '*' },
    grep_files: { pattern: 'a' },
    edit_file: { path: 'f', old_string: 'a', new_string: 'a' },
  };
  for (const [name, input] of Object.entries(required)) {
    const { inputSchema } = tools[name];
    for (const blank of [null, '']) {
      const filled = { ...Object.fromEntries(Object.keys(inputSchema.shape).map((key) => [key, blank])), ...input };
      assert.deepEqual(await box.ok(name, inputSchema.parse(filled)), await box.ok(name, input));
    }
    for (const io of ['input', 'output']) {
      const schema = z.toJSONSchema(inputSchema, { io });
      assert.deepEqual(schema.required, Object.keys(input));
      for (const field of Object.values(schema.properties))
        assert.ok(typeof field.type === 'string' && field.description);
    }
  }
});

test('a path that needs expanding is refused with its spelling, and ./~ is a name', unixOnly, async (t) => {
  const box = sandbox(t, { 'a b': '' });
  const home = new RegExp(`Use "${homedir()}/notes.md"`);
  for (const path of ['~/notes.md', '$HOME/notes.md']) {
    await box.fails('write_file', { path, content: '', createDirectories: true }, 'invalid_path', home);
    await box.fails('move_file', { source: 'a b', destination: path }, 'invalid_path', home);
    await box.fails(
      'apply_patch',
      { patch: `*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch` },
      'invalid_path',
      home,
    );
  }
  const { message } = await box.fails('read_file', { path: `file://${box.root}/a%20b` }, 'invalid_path');
  await box.ok('read_file', { path: /Use "(.*?)"/.exec(message)[1] });
  assert.deepEqual(snapshot(box.root), { 'a b': '' });
  await box.ok('write_file', { path: './~/x', content: 'x', createDirectories: true });
  assert.equal((await (await opened(t, box.root)).capture('~/x')).content, 'x');
});

test('a limit beside the constraints is refused', async (t) => {
  const { root } = sandbox(t, { f: '' });
  for (const misplaced of [
    { allowedDirectories: [] },
    { fileAccessRules: { isDenied: () => true } },
    { maxFileSize: 0 },
  ])
    await callsIn({ cwd: root, ...misplaced }).fails('read_file', { path: 'f' }, 'invalid_context', /belongs in/);
});

test('every constraint is refused beside the constraints', async (t) => {
  const box = sandbox(t, { f: '' });
  for (const key of ['maxImageSide', 'maxImageBytes', 'keepFileForm', 'maxFileSize', 'allowedDirectories']) {
    const { error } = await tools.read_file.execute({ path: 'f' }, { cwd: box.root, [key]: 1 });
    assert.match(error.message, new RegExp(`${key} belongs`));
  }
});
