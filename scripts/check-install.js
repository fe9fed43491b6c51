// Installs the package from a tarball, beside each kind of Zod, and from the committed source as a git dependency.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { checkConsumer, checkProgram, compile, PACKAGE, printedBy, temporaryFolder, typeCheck } from './consumer.js';
import { npm, repository } from './run.js';

/** What Makaio's registry does with its own Zod. */
const ZOD_HOST = `
import { filesystemToolset } from '${PACKAGE}';
import { z } from 'zod';

const described = Object.values(filesystemToolset.tools).map(({ metadata, inputSchema, outputSchema }) => {
  const [input, output]: z.ZodType[] = [inputSchema, outputSchema];
  if (Object.getPrototypeOf(input) !== z.ZodObject.prototype) throw new Error('The package loaded a second Zod.');
  return [metadata.name, { annotations: metadata.annotations, input: z.toJSONSchema(input), output: z.toJSONSchema(output) }];
});
console.log(JSON.stringify(Object.fromEntries(described), (key, value) => (['$schema', 'description'].includes(key) ? undefined : value)));
`;

/** @param {string} path */
const readJson = (path) => JSON.parse(fs.readFileSync(join(repository, path), 'utf8'));
/** @param {string} cwd */
const installedIn = (cwd) => join(cwd, 'node_modules', PACKAGE);

/** @param {string} cwd */
function checkSharedZod(cwd) {
  for (const program of compile(cwd, 'host', ZOD_HOST)) {
    const described = printedBy(cwd, program);
    for (const [name, original] of Object.entries(readJson('__test__/support/original-schemas.json')))
      assert.deepEqual(described[name], original);
  }
}

/**
 * Bundles each of the consumer's programs to each format, far from any node_modules.
 * @param {string} cwd
 */
function checkBundles(cwd) {
  const binary = `tools-filesystem.${process.platform}-${process.arch}.node`;
  for (const entry of ['main.js', 'main.cjs']) {
    for (const [format, program] of Object.entries({ esm: 'bundle.mjs', cjs: 'bundle.cjs' })) {
      const options = { entryPoints: [join(cwd, entry)], bundle: true, platform: 'node', format };
      const away = temporaryFolder();
      assert.deepEqual(buildSync({ ...options, outfile: join(away, program) }).warnings, []);
      const { stderr } = spawnSync(process.execPath, [program], { cwd: away, encoding: 'utf8' });
      assert.match(stderr, /^Error: .* bundled without its binary\. Mark the package as external/m);
      fs.copyFileSync(join(installedIn(cwd), 'dist', binary), join(away, binary));
      checkProgram(away, program);
      // esbuild cannot keep a `require` in an ES module.
      if (entry === 'main.cjs' && format === 'esm') continue;
      buildSync({ ...options, external: [PACKAGE], outfile: join(cwd, program) });
      checkProgram(cwd, program);
    }
  }
}

/** @param {string} folder */
function checkLinks(folder) {
  const pages = fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith('.md') && !name.startsWith('node_modules'));
  assert.ok(pages.includes('README.md'));
  const broken = pages.flatMap((page) =>
    [...fs.readFileSync(join(folder, page), 'utf8').matchAll(/\]\(([^)#:]+)[)#]/g)]
      .filter(([, target]) => !fs.existsSync(join(folder, dirname(page), target)))
      .map(([, target]) => `${page} links to ${target}`),
  );
  assert.deepEqual(broken, [], `The tarball lacks files that its pages link to:\n${broken.join('\n')}`);
}

const packed = temporaryFolder();
npm(['pack', '--loglevel=error', '--pack-destination', packed]);
const tarball = join(packed, fs.readdirSync(packed)[0]);

checkConsumer([tarball, 'zod@3.23.8']);
checkSharedZod(checkConsumer([tarball, `zod@${readJson('package.json').dependencies.zod.replace('^', '')}`]));
const likeMakaio = checkConsumer([tarball, 'zod@4.4.3']);
checkSharedZod(likeMakaio);
checkBundles(likeMakaio);
// `--module commonjs` resolves without the exports map.
typeCheck(likeMakaio, ['--module', 'commonjs', '--esModuleInterop', '--noEmit', 'main.ts']);

// Sharing the build folder spares compiling every dependency again.
const env = { CARGO_TARGET_DIR: join(repository, 'target'), ...process.env };
checkBundles(checkConsumer([`git+${pathToFileURL(repository)}`], env));
checkLinks(installedIn(likeMakaio));
console.log('The package installs from a tarball and from git.');
