// Runs the JS tests. Listing the files here works on every supported Node and shell.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { repository, run } from './run.js';

const files = readdirSync(join(repository, '__test__')).filter((name) => name.endsWith('.test.js'));
try {
  run(process.execPath, ['--test', '--test-reporter=spec', ...files.map((name) => join('__test__', name))]);
} catch {
  process.exitCode = 1;
}
