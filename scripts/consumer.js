// A project outside the checkout that uses the installed package.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { npm, output, repository, run } from './run.js';

export const PACKAGE = '@makaio/tools-filesystem';

const SOURCE = `
import { createAgentTools, createMakaioIgnoreProvider, filesystemToolset, formatToolResult, openWorkspace } from '${PACKAGE}';
import { aiSdkTools } from '${PACKAGE}/ai-sdk';
import { anthropicTools } from '${PACKAGE}/anthropic';
import { openAiTools } from '${PACKAGE}/openai';

async function main() {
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
  const agent = await createAgentTools({ directories: [cwd], tools: ['read_page'] });
  const adapted = [Object.keys(aiSdkTools(agent))[0], anthropicTools(agent)[0].name, openAiTools(agent)[0].name];
  // @ts-expect-error An adapter whose own import had failed would take anything.
  const misuse = () => [aiSdkTools({})];
  console.log(JSON.stringify([content, refused.success, found.type === 'text' && found.text.endsWith('1:new'), (await workspace.capture('note.txt')).kind, ...adapted]));
}
main();
`;

/** It holds a Node that can require an ES module to what an older one can do. */
const STRICT_REQUIRE = process.features.require_module ? ['--no-experimental-require-module'] : [];

export function temporaryFolder() {
  const folder = fs.mkdtempSync(join(tmpdir(), 'makaio-fs-install-'));
  process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * @param {string} cwd
 * @param {string[]} args
 */
export function typeCheck(cwd, args) {
  const tsc = join(repository, 'node_modules/typescript/bin/tsc');
  run(process.execPath, [tsc, '--strict', '--target', 'es2022', ...args], { cwd });
}

/**
 * Compiles strict TypeScript as an ES module and as CommonJS, and returns the two programs' names.
 * @param {string} cwd
 * @param {string} name
 * @param {string} source
 */
export function compile(cwd, name, source) {
  const files = [`${name}.ts`, `${name}.cts`];
  for (const file of files) fs.writeFileSync(join(cwd, file), source);
  // Unlike nodenext, node16 refuses the types of an ES module in CommonJS.
  typeCheck(cwd, ['--module', 'node16', ...files]);
  return [`${name}.js`, `${name}.cjs`];
}

/**
 * Runs a program that prints JSON.
 * @param {string} cwd
 * @param {string} program
 */
export function printedBy(cwd, program, env = process.env) {
  return JSON.parse(output(process.execPath, [...STRICT_REQUIRE, program], { cwd, env }));
}

/**
 * Runs the consumer's program, or a bundle of it.
 * @param {string} cwd
 * @param {string} program
 */
export function checkProgram(cwd, program, env = process.env) {
  assert.deepEqual(printedBy(cwd, program, env), ['new', false, true, 'text', 'read_page', 'read_page', 'read_page']);
}

/**
 * Installs the package, type-checks a program that uses every subpath, and runs that in both formats, and the command.
 * @param {string[]} installArguments
 */
export function checkConsumer(installArguments, env = process.env) {
  const cwd = temporaryFolder();
  fs.writeFileSync(join(cwd, 'package.json'), '{ "type": "module", "private": true }');
  npm(['install', '--no-audit', '--no-fund', '@types/node@20', ...installArguments], { cwd, env });
  for (const program of compile(cwd, 'main', SOURCE)) checkProgram(cwd, program, env);
  assert.match(output(join(cwd, 'node_modules/.bin/makaio-fs'), ['--version'], { cwd, env }), /^\d+\.\d+/);
  return cwd;
}
