// Short inputs that ask for gigabytes. Each runs in a process that the system stops at 2.5 GB.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { deflateSync } from 'node:zlib';
import { inChild } from './support/child.js';
import { linuxOnly, sandbox } from './support/sandbox.js';

const TOO_LARGE = 'result_too_large';
const SIXTY_MEGABYTES = `${'x'.repeat(99)}\n`.repeat(6e5);
const times = (count, text) => Array.from({ length: count }, (_, index) => text(index)).join('');

/** Each case is a tool, its input, and the reason that it fails for, or else fields of its answer. */
function check(box, cases, run = 'call(name, input)') {
  const body = `
    const outcomes = [];
    for (const [name, input, expected] of ${JSON.stringify(cases)}) {
      const { data, error } = await ${run};
      outcomes.push(error?.details.reason ?? Object.fromEntries(Object.keys(expected).map((key) => [key, data[key]])));
    }
    report(outcomes);`;
  assert.deepEqual(
    inChild(box.context, body, { shell: 'ulimit -d 2500000', flags: ['--max-old-space-size=1024'] }),
    cases.map(([, , expected]) => expected),
  );
}

test('a replacement that would add too much is refused, in one file or in all together', linuxOnly, (t) => {
  const box = sandbox(t, { lines: 'abcdefg\n'.repeat(1e6), line: 'a'.repeat(8e6) });
  for (let index = 0; index < 100; index++) fs.writeFileSync(box.path(`${index}.small`), 'a'.repeat(1000));
  const replace = (glob, pattern, replacement) => ['replace_in_files', { glob, pattern, replacement, regex: true }];
  check(box, [
    [...replace('lines', 'x*', 'y'.repeat(1000)), TOO_LARGE],
    [...replace('line', 'a+', '$0'.repeat(1000)), TOO_LARGE],
    [...replace('*.small', 'a', 'y'.repeat(50_000)), TOO_LARGE],
    [...replace('lines', '(x?)', '$1'.repeat(1e5)), 'invalid_pattern'],
    [...replace('0.small', 'a', '\n'.repeat(2e5)), { totalReplacements: 1000, truncated: true }],
  ]);
  assert.deepEqual([fs.statSync(box.path('lines')).size, box.read('1.small').length], [8e6, 1000]);
});

test('a rename across 300 MB works, and a file past the limit is refused unread', linuxOnly, (t) => {
  const source = `oldName\n${SIXTY_MEGABYTES.slice(0, 1e7)}`;
  const box = sandbox(t, Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`src/${index}`, source])));
  fs.writeFileSync(box.path('huge'), 'oldName');
  fs.truncateSync(box.path('huge'), 2 ** 30 + 1);
  check(box, [
    ['replace_in_files', { path: 'src', pattern: 'oldName', replacement: 'aLongerName' }, { totalReplacements: 30 }],
    ['replace_in_files', { path: 'huge', pattern: 'oldName', replacement: 'new' }, TOO_LARGE],
  ]);
  assert.ok(box.read('src/29').startsWith('aLongerName\n'));
});

/** Gives the git diff that adds a file of any name from this binary data. */
function binaryPatch(kind, data) {
  const digits = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';
  const deflated = deflateSync(data);
  const lines = times(Math.ceil(deflated.length / 52), (index) => {
    const bytes = deflated.subarray(52 * index, 52 * index + 52);
    const padded = Buffer.concat([bytes, Buffer.alloc(3)]);
    const word = (at) => times(5, (place) => digits[Math.floor(padded.readUInt32BE(4 * at) / 85 ** (4 - place)) % 85]);
    return `${digits[9 + bytes.length]}${times(Math.ceil(bytes.length / 4), word)}\n`;
  });
  const body = `GIT binary patch\n${kind} ${data.length}\n${lines}\n`;
  return (name) => `diff --git a/${name} b/${name}\nnew file mode 100644\nindex 0000000..1111111\n${body}`;
}

test('an edit or a patch that would add too much is refused', linuxOnly, (t) => {
  const box = sandbox(t, { small: 'a'.repeat(30_000), large: SIXTY_MEGABYTES });
  const copy = (name) => `diff --git a/large b/${name}\nsimilarity index 100%\ncopy from large\ncopy to ${name}\n`;
  const literal = binaryPatch('literal', Buffer.alloc(1e8));
  check(box, [
    ['edit_file', { path: 'small', old_string: 'a', new_string: 'y'.repeat(70_000), replace_all: true }, TOO_LARGE],
    ['apply_patch', { patch: times(200, copy) }, TOO_LARGE],
    ['apply_patch', { patch: times(40, literal) }, TOO_LARGE],
    // One delta says that it makes 1 GiB, and the other that it is 2 GB long.
    ['apply_patch', { patch: binaryPatch('delta', Buffer.from('008080808004', 'hex'))('f') }, TOO_LARGE],
    [
      'apply_patch',
      { patch: binaryPatch('delta', Buffer.alloc(0))('f').replace('delta 0', `delta ${2e9}`) },
      TOO_LARGE,
    ],
    ['apply_patch', { patch: copy('copy') + literal('zeros') }, {}],
  ]);
  assert.deepEqual(fs.readdirSync(box.root), ['copy', 'large', 'small', 'zeros']);
});

test('memory does not go with the number of short lines, or of anchors in them', linuxOnly, (t) => {
  const line = times(100, (index) => `${index},`);
  const box = sandbox(t, { small: 'a'.repeat(30_000), blank: `a${'\n'.repeat(1e8)}`, same: `${line}\n`.repeat(1e5) });
  const patch = (path, body) => ({ patch: `*** Begin Patch\n*** Update File: ${path}\n${body}*** End Patch` });
  const anchors = times(5000, (index) => `@@ ${line.substr(index % 250, 8 + index / 250)}\n+new\n`);
  const manyLines = { path: 'small', old_string: 'a', new_string: '\n'.repeat(5000), replace_all: true };
  check(box.with({ maxResponseBytes: 50_000 }), [
    ['edit_file', { ...manyLines, dry_run: true }, { replacements: 30_000, truncated: true }],
    ['edit_file', { path: 'blank', old_string: 'b\n\nc', new_string: 'd' }, TOO_LARGE],
    ['edit_file', { path: 'blank', old_string: 'a', new_string: 'b' }, { replacements: 1 }],
    ['apply_patch', patch('blank', '-c\n+d\n'), TOO_LARGE],
    ['apply_patch', patch('same', anchors), 'no_match'],
  ]);
});

test('a preview holds no more patches than it can show', linuxOnly, (t) => {
  const box = sandbox(t, { 0: `${'x'.repeat(6e7)}\n`, small: 'a'.repeat(30_000) });
  for (let index = 1; index < 45; index++) fs.linkSync(box.path('0'), box.path(`${index}`));
  const patch = `*** Begin Patch\n${times(45, (index) => `*** Delete File: ${index}\n`)}*** End Patch`;
  const edit = { path: 'small', old_string: 'a', new_string: '\x01'.repeat(8000), replace_all: true };
  const cases = (expected) => [
    ['apply_patch', { patch }, expected],
    ['edit_file', edit, expected],
  ];
  const preview = 'api.previewToolCall(name, input, context)';
  check(box.with({ maxResponseBytes: 50_000 }), cases({ truncated: true }), preview);
  check(box, cases(TOO_LARGE), preview);
});

test('braces cannot multiply a long glob', linuxOnly, (t) => {
  const braces = '{a,b}'.repeat(10);
  check(sandbox(t, { 'ababababab/src/main.ts': '' }), [
    ['glob_files', { pattern: braces + '/?'.repeat(4000) }, 'invalid_glob'],
    ['glob_files', { pattern: '?'.repeat(1500) + braces }, 'invalid_glob'],
    [
      'glob_files',
      { pattern: '*', exclude: Array.from({ length: 80 }, (_, at) => `${at}${braces}${'?'.repeat(45)}`) },
      'invalid_glob',
    ],
    ['glob_files', { pattern: `${braces}/src/**/*.ts` }, { totalMatches: 1 }],
  ]);
});

test('the context of a search cannot repeat a file, or pile up before the page', linuxOnly, (t) => {
  const box = sandbox(t, { large: SIXTY_MEGABYTES, blank: `${'\n'.repeat(9999)}z`.repeat(1e4) });
  check(box, [
    ['grep_files', { path: 'large', pattern: 'x', context: 1e4 }, TOO_LARGE],
    ['grep_files', { path: 'blank', pattern: 'z', context: 1e4, offset: 9999 }, TOO_LARGE],
    ['grep_files', { path: 'blank', pattern: 'z', context: 1e9 }, 'invalid_input'],
  ]);
});

test('thousands of groups are searched for, and refused in a replacement', linuxOnly, (t) => {
  const pattern = `${'(a?)'.repeat(1e4)}(?<one>b)(?P<other>c|(d))()`;
  check(sandbox(t, { f: 'aabd\nab\n' }), [
    ['grep_files', { pattern }, { totalMatches: 1 }],
    ['replace_in_files', { pattern, replacement: '', regex: true }, 'invalid_pattern'],
  ]);
});
