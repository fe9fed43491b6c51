import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { extractToolFilePaths, previewToolCall } from '@makaio/tools-filesystem';
import { inChild } from './support/child.js';
import { gitIn } from './support/git.js';
import { FOLDER, jsonBytes, raw, sandbox, snapshot, tools, utf16 } from './support/sandbox.js';

const FILES = { f: 'a\nb\n', 'd/x': '1\n2\n3', 'd/e/y': raw('\0\n'), empty: FOLDER };
const patch = (lines) => ({ patch: `*** Begin Patch\n${lines.replaceAll('|', '\n')}\n*** End Patch` });

/** Each call, what its preview lists, and a file whose content it depends on. */
const CALLS = [
  ['write_file', { path: 'n/new', content: 'x\n', createDirectories: true }, ['added n/new +1 -0'], 'n/new'],
  ['write_file', { path: 'f', content: 'a\nB\nc\n' }, ['updated f +2 -1'], 'f'],
  ['write_file', { path: 'f', content: 'c\n', append: true }, ['updated f +1 -0'], 'f'],
  ['edit_file', { path: 'f', old_string: 'b', new_string: 'B' }, ['updated f +1 -1'], 'f'],
  ['replace_in_files', { pattern: 'b', replacement: 'B' }, ['updated f +1 -1'], 'f'],
  ['delete_file', { path: 'f' }, ['deleted f +0 -2'], 'f'],
  ['delete_path', { path: 'empty' }, ['deleted empty +0 -0'], 'empty/late'],
  ['delete_path', { path: 'd', recursive: true }, ['deleted d/e/y +0 -0', 'deleted d/x +0 -3'], 'd/x'],
  ['delete_path', { path: 'd', recursive: true }, ['deleted d/e/y +0 -0', 'deleted d/x +0 -3'], 'd/e/late'],
  ['move_file', { source: 'f', destination: 'g' }, ['moved f g +0 -0'], 'f'],
  ['move_file', { source: 'd', destination: 'g' }, ['moved d g +0 -0'], 'd/x'],
  [
    'apply_patch',
    patch('*** Update File: f|*** Move to: g|-a|+A|*** Delete File: d/x|*** Add File: h|+h'),
    ['deleted d/x +0 -3', 'moved f g +1 -1', 'added h +1 -0'],
    'd/x',
  ],
];

async function previewed(box, name, input) {
  const result = await previewToolCall(name, input, box.context);
  assert.ok(result.success, result.error?.message);
  return result.data;
}

test('a preview changes nothing, and its token commits just what the plain call does', async (t) => {
  const changing = Object.values(tools).filter(({ metadata }) => metadata.annotations.destructive);
  assert.deepEqual(new Set(CALLS.map(([name]) => name)), new Set(changing.map(({ metadata }) => metadata.name)));
  for (const [name, input, listed] of CALLS) {
    const [box, plain] = [sandbox(t, FILES), sandbox(t, FILES)];
    const { files, token, truncated } = await previewed(box, name, input);
    const short = (path) => path?.slice(box.root.length + 1).replaceAll('\\', '/');
    const line = ({ action, from, path, additions, deletions }) => [
      action,
      short(from),
      short(path),
      `+${additions} -${deletions}`,
    ];
    assert.deepEqual([files.map((file) => line(file).filter(Boolean).join(' ')), truncated], [listed, undefined]);
    assert.deepEqual(snapshot(box.root), snapshot(plain.root));

    for (const file of ['f', 'd/x', 'd']) fs.utimesSync(box.path(file), 1000, 1000);
    await box.with({ expectedPreview: token }).ok(name, input);
    await plain.ok(name, input);
    assert.deepEqual(snapshot(box.root), snapshot(plain.root));
  }
});

test('a token is refused once the content or the input differs', async (t) => {
  for (const [name, input, , file] of CALLS) {
    const box = sandbox(t, FILES);
    const { token } = await previewed(box, name, input);
    fs.mkdirSync(box.path('n'));
    fs.writeFileSync(box.path(file), 'a\nb\nother\n');
    const before = snapshot(box.root);
    await box.with({ expectedPreview: token }).fails(name, input, 'content_changed');
    assert.deepEqual(snapshot(box.root), before);
  }
  const box = sandbox(t, FILES);
  const edit = { path: 'f', old_string: 'a', new_string: 'A' };
  const guarded = box.with({ expectedPreview: (await previewed(box, 'edit_file', edit)).token });
  await guarded.fails('edit_file', { ...edit, new_string: 'B' }, 'content_changed');
  await guarded.fails('delete_file', { path: 'f' }, 'content_changed');
  await box.with({ expectedPreview: null }).fails('edit_file', edit, 'invalid_context');
  fs.rmSync(box.path('f'));
  await guarded.fails('edit_file', edit, 'content_changed', /Not found/);
});

test("another process's token works, and git applies the patches of a preview", async (t) => {
  const [box, twin] = [sandbox(t, FILES), sandbox(t, FILES)];
  const input = patch('*** Update File: f|-a|+A|*** Delete File: d/x|*** Add File: h|+h');
  const { data } = inChild(
    box.context,
    `report(await api.previewToolCall('apply_patch', ${JSON.stringify(input)}, context));`,
  );
  await box.with({ expectedPreview: data.token }).ok('apply_patch', input);
  gitIn(twin.root)('apply', { input: data.files.map((file) => file.patch).join('') });
  assert.deepEqual(snapshot(box.root), snapshot(twin.root));
});

test('a preview reads text in its encoding, fits the budget, and refuses what the call would', async (t) => {
  const many = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`many/${index}`, '']));
  const box = sandbox(t, { wide: utf16('é\n'), latin: raw('\xE9\n'), '.env': 'KEY', ...many });
  const edit = { old_string: 'é', new_string: 'ü' };
  for (const input of [
    { path: 'wide', ...edit },
    { path: 'latin', encoding: 'latin1', ...edit },
  ])
    assert.match((await previewed(box, 'edit_file', input)).files[0].patch, /-é\n\+ü\n$/);

  const deletion = ['delete_path', { path: 'many', recursive: true }];
  const cut = await previewed(box.with({ maxResponseBytes: 1000 }), ...deletion);
  assert.ok(cut.truncated && cut.files.length > 0 && jsonBytes(cut) <= 1000);
  assert.equal(cut.token, (await previewed(box, ...deletion)).token);

  const { context } = await box.withRules();
  for (const [name, input, reason] of [
    ['delete_file', { path: '.env' }, 'denied_by_rule'],
    ['write_file', { path: '../outside/secret', content: '' }, 'outside_scope'],
    ['edit_file', { path: 'wide', old_string: 'x', new_string: '' }, 'no_match'],
    ['edit_file', { path: 'wide' }, 'invalid_input'],
    ['read_file', { path: 'wide' }, 'invalid_input'],
    ['toString', {}, 'invalid_input'],
  ])
    assert.equal((await previewToolCall(name, input, context)).error.details.reason, reason);
});

test('the paths for approval are those that the call uses, also while the input is incomplete', (t) => {
  const box = sandbox(t);
  for (const [name, input, paths] of [
    ['git_diff', { path: 'a', bytesBase64: btoa('b') }, ['b']],
    ['git_diff', { area: 'nonsense', limit: 'x' }, ['']],
    ['edit_file', { path: 'a' }, ['a']],
    ['move_file', { source: 'a' }, ['a']],
    ['glob_files', { pattern: '*', cwd: 'a' }, ['a']],
    ['write_file', { file_path: 'a' }, ['a']],
    ['apply_patch', { patch: 'nonsense' }, []],
    ['delete_path', null, []],
  ])
    assert.deepEqual(extractToolFilePaths(name, input, box.root), paths.map(box.path), name);
});
