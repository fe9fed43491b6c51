// Short inputs that ask for gigabytes. Each runs in a process that the system stops at 2.5 GB.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { inChild } from './support/child.js';
import { linuxOnly, sandbox } from './support/sandbox.js';

const TOO_LARGE = 'result_too_large';
const SIXTY_MEGABYTES = `${'x'.repeat(99)}\n`.repeat(6e5);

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
    inChild(box.context, body, { shell: 'ulimit -d 2500000' }),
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
