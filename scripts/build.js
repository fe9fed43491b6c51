// Installs the build tools if they are missing, then builds the release addon, its TS types, the shim and index.d.ts.

import { copyFileSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { npm, output, repository, run } from './run.js';

const at = (path) => join(repository, path);
const modified = (path) => statSync(at(path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function buildAddon() {
  const messages = output('cargo', ['build', '--release', '--locked', '--message-format=json-render-diagnostics']);
  const artifacts = messages.trim().split('\n').map(JSON.parse);
  const [library] = artifacts.findLast(({ target }) => target?.kind.includes('cdylib')).filenames;
  const addon = at(`dist/tools-filesystem.${process.platform}-${process.arch}.node`);
  // Writing over a library in place would crash any process that has it loaded.
  copyFileSync(library, `${addon}.new`);
  renameSync(`${addon}.new`, addon);
  run(process.execPath, [at('scripts/types.js'), addon, at('js/generated.ts')]);
}

const isInstalling = process.env.npm_lifecycle_event === 'prepare' && modified('node_modules/rollup') > 0;
if (!isInstalling && modified('node_modules/.package-lock.json') < modified('package-lock.json') - 1000) {
  npm(['ci', '--ignore-scripts', '--include=dev']);
}
mkdirSync(at('dist'), { recursive: true });
if (!process.argv.includes('--shim-only')) buildAddon();
// It imports the build tools, which may only just have been installed.
await (await import('./shim.js')).buildShim();
