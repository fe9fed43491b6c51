// Usage: node scripts/publish.js STAGED [NPM FLAGS]
// Publishes what stage-release.js laid out, and skips what is published, so a release that stopped can be run again.

import fs from 'node:fs';
import { join } from 'node:path';
import { npm } from './run.js';

const [staged, ...flags] = process.argv.slice(2);

/** @param {string} release A name and a version. */
function isPublished(release) {
  try {
    const options = { stdio: 'pipe', encoding: 'utf8' };
    return npm(['view', release, 'version', '--json', '--prefer-online', ...flags], options).trim() !== '';
  } catch (error) {
    if (error.stdout?.includes('"E404"')) return false;
    throw error;
  }
}

const platforms = fs.readdirSync(join(staged, 'platforms')).map((name) => join('platforms', name));
// The main package goes last, so that nobody can install it before its binaries.
for (const folder of [...platforms, 'main']) {
  const cwd = join(staged, folder);
  const { name, version } = JSON.parse(fs.readFileSync(join(cwd, 'package.json'), 'utf8'));
  if (isPublished(`${name}@${version}`)) console.log(`${name}@${version} is already published.`);
  else npm(['publish', '--access', 'public', ...flags], { cwd });
}
